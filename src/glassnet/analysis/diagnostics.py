"""Why a layer learns slowly. By BP4 its weights move as δ does, and by BP2 δ shrinks with σ′."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from glassnet import examples
from glassnet.losses import loss_for
from glassnet.network import Network
from glassnet.trace import backpropagate

# A unit is saturated where σ′ is below this share of its steepest: a sigmoid past 0.013 or 0.987.
FLAT = 0.05
# Rows go through in blocks of about this many activations, so memory does not grow with the data.
_BLOCK = 1 << 20


class LayerHealth(NamedTuple):
    activation: str
    units: int
    delta: float
    """The length of δ, averaged over the rows."""
    speed: float
    """The length of the averaged δ, which is ∂C/∂b: Nielsen's "speed of learning" (chapter 5)."""
    saturated: float
    """The share of units that are on a flat part of σ, averaged over the rows."""
    dead: float
    """The share of units that are on a flat part of σ for every row."""


class Diagnosis(list[LayerHealth]):
    """One entry for each layer that has weights."""

    def __repr__(self) -> str:
        lines = ["layer  activation  units    size of δ  size of ∂C/∂b  saturated   dead"]
        lines += [
            f"{l:>5}  {h.activation:<10} {h.units:>6} {h.delta:>12.3g} {h.speed:>14.3g} "
            f"{h.saturated:>10.0%} {h.dead:>6.0%}"
            for l, h in enumerate(self)
        ]
        return "\n".join(lines)


class HealthLog(list[Diagnosis]):
    """A callback for `train` that keeps a diagnosis on these examples after each epoch."""

    def __init__(self, x: ArrayLike, y: ArrayLike, loss: str | None = None) -> None:
        super().__init__()
        self._examples = (x, y, loss)

    def __call__(self, net: Network, history: object = None) -> None:
        self.append(diagnose(net, *self._examples))


def diagnose(net: Network, x: ArrayLike, y: ArrayLike, loss: str | None = None) -> Diagnosis:
    """Each layer's size of δ, and its shares of saturated and of dead units, on these examples.

    A ReLU counts as saturated while it is off, so about half is healthy there.
    """
    architecture, layers = net.architecture, net.layers
    cost = loss_for(architecture.activations[-1], loss)
    x = examples.as_finite_inputs(architecture, x)
    y = examples.as_targets(architecture, y, len(x), cost)
    lengths = np.zeros(len(layers))
    delta_sums = [np.zeros(len(b)) for b in net.biases]
    flat_rows = [np.zeros(len(b), np.int64) for b in net.biases]
    rows = max(256, _BLOCK // sum(net.sizes))
    for start in range(0, len(x), rows):
        targets = examples.spell_out(architecture, y[start : start + rows])
        gradients = backpropagate(layers, x[start : start + rows], targets, cost)
        for l, (_, _, sigma) in enumerate(layers):
            delta = gradients.delta[l].astype(np.float64)  # A vanishing δ has no float32 square.
            lengths[l] += np.linalg.norm(delta, axis=1).sum()
            delta_sums[l] += delta.sum(axis=0)
            slope = sigma.slope(gradients.trace.z[l], gradients.trace.a[l])
            flat_rows[l] += (np.abs(slope) < FLAT * sigma.steepest).sum(axis=0)
    return Diagnosis(
        LayerHealth(
            sigma.name,
            units=len(b),
            delta=float(lengths[l]) / len(x),
            speed=float(np.linalg.norm(delta_sums[l])) / len(x),
            saturated=float(flat_rows[l].mean()) / len(x),
            dead=float((flat_rows[l] == len(x)).mean()),
        )
        for l, (_, b, sigma) in enumerate(layers)
    )
