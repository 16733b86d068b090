"""All that a network is, apart from the values of its weights."""

from functools import lru_cache
from itertools import accumulate, pairwise

import numpy as np

from glassnet.activations import Activation
from glassnet.arrays import Array, FloatType

ALIGNMENT = 64


class Architecture:
    """Sizes, activations and number type, and where each parameter lies in one flat array.

    The array has every layer's weights, then every layer's biases, each on a fresh cache line.
    The gaps hold zeros. Get instances from `architecture`, so that equal ones share their plans.
    """

    def __init__(
        self, sizes: tuple[int, ...], activations: tuple[Activation, ...], dtype: FloatType
    ) -> None:
        self.sizes = sizes
        self.activations = activations
        self.dtype = dtype
        self.layers = len(activations)
        line = ALIGNMENT // dtype.itemsize
        counts = [inputs * units for inputs, units in pairwise(sizes)] + list(sizes[1:])
        starts = [0, *accumulate(-(-count // line) * line for count in counts)]
        self.weight_starts = starts[: self.layers]
        self.bias_starts = starts[self.layers : -1]
        self.length = starts[-1]
        self.parameter_count = sum(counts)

    def zeros(self, copies: int = 1) -> Array:
        """Aligned room for the parameters, with some to spare for a vector read at the end."""
        spare = ALIGNMENT // self.dtype.itemsize
        room = np.zeros(copies * self.length + 2 * spare, self.dtype)
        start = -room.ctypes.data % ALIGNMENT // self.dtype.itemsize
        return room[start : start + copies * self.length]

    def weights(self, flat: Array) -> list[Array]:
        return [
            flat[start : start + units * inputs].reshape(units, inputs)
            for start, (inputs, units) in zip(self.weight_starts, pairwise(self.sizes), strict=True)
        ]

    def biases(self, flat: Array) -> list[Array]:
        return [
            flat[start : start + units]
            for start, units in zip(self.bias_starts, self.sizes[1:], strict=True)
        ]


architecture = lru_cache(maxsize=256)(Architecture)
