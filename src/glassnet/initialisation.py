"""Starting weights. Each scheme returns one layer's weights (out, in) and biases (out,)."""

from collections.abc import Callable

import numpy as np

from glassnet.activations import Activation
from glassnet.arrays import Array

Scheme = Callable[[np.random.Generator, int, int, Activation], tuple[Array, Array]]


def normal(rng: np.random.Generator, inputs: int, units: int, _: Activation) -> tuple[Array, Array]:
    """N(0, 1) for everything, as in Nielsen's chapter 1."""
    return rng.normal(size=(units, inputs)), rng.normal(size=units)


def scaled(rng: np.random.Generator, inputs: int, units: int, _: Activation) -> tuple[Array, Array]:
    """Weights of variance 1 / inputs and N(0, 1) biases, as in Nielsen's chapter 3."""
    return rng.normal(0, inputs**-0.5, (units, inputs)), rng.normal(size=units)


def he(rng: np.random.Generator, inputs: int, units: int, _: Activation) -> tuple[Array, Array]:
    """Variance 2 / inputs, which keeps the size of z through rectifiers (He et al., 2015)."""
    return rng.normal(0, (2 / inputs) ** 0.5, (units, inputs)), np.zeros(units)


def glorot(rng: np.random.Generator, inputs: int, units: int, _: Activation) -> tuple[Array, Array]:
    """Variance 2 / (inputs + units) (Glorot and Bengio, 2010)."""
    return rng.normal(0, (2 / (inputs + units)) ** 0.5, (units, inputs)), np.zeros(units)


def auto(
    rng: np.random.Generator, inputs: int, units: int, activation: Activation
) -> tuple[Array, Array]:
    """He for ReLU and its relatives, and Glorot for the rest."""
    return (he if activation.rectifies else glorot)(rng, inputs, units, activation)


SCHEMES: dict[str, Scheme] = {
    scheme.__name__: scheme for scheme in (auto, he, glorot, normal, scaled)
}
