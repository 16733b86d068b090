"""The optimisers: their settings, and what they remember between calls of `train`."""

from __future__ import annotations

import weakref
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np

from glassnet.arrays import Array
from glassnet.checks import non_negative, positive
from glassnet.network import Network
from glassnet.training import rules
from glassnet.training.rules import Rule
from glassnet.training.schedules import Rate

Numbers = dict[str, Array | float]


@dataclass
class State:
    """How far an optimiser has got with one network."""

    moments: Array
    seed: int
    """For calls that give none. It comes from the starting weights."""
    epochs: int = 0
    steps: int = 0
    signature: tuple[Any, ...] = ()
    """Recognises the network when it comes back as another object, such as from a file."""
    network: Callable[[], Network | None] | None = None

    def leave(self, net: Network) -> None:
        self.signature, self.network = fingerprint(net), weakref.ref(net)

    def belongs_to(self, net: Network) -> bool:
        is_same = self.network is not None and self.network() is net
        return is_same or self.signature == fingerprint(net)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"network": None}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        # joblib may hand over a read-only map of a file.
        vars(self).update(saved, moments=np.array(saved["moments"]))


def fingerprint(net: Network) -> tuple[Any, ...]:
    """Tells apart networks, and states of one network that training made differ."""
    sample = net.storage[:: 1 + len(net.storage) // 1024]
    return net.sizes, zlib.crc32(sample.tobytes() + net.biases[-1].tobytes())


@dataclass(eq=False)
class Optimizer(ABC):
    """What SGD and Adam share.

    Args:
        rate: η: a number, a schedule from `glassnet.schedules`, or a function of the epoch.
        l2: Adds (l2 / 2) ΣW² to the cost that is minimised. Nielsen's λ/n.
        weight_decay: Shrinks W by η × weight_decay each step, apart from the gradient (AdamW).

    Neither kind of decay touches the biases. An optimiser carries on where it left off when it is
    given the same network again, and starts afresh when it is given another.
    """

    rate: Rate
    _: KW_ONLY
    l2: float = 0.0
    weight_decay: float = 0.0
    state: State | None = field(default=None, init=False, repr=False)
    alpha: float | None = field(default=None, init=False, repr=False)
    """If set, a batch's cost is scikit-learn's, (Σ s C_x + ½ α ΣW²) / Σ s for sample weights s,
    and the history includes the penalty."""

    def __post_init__(self) -> None:
        self.check()

    def check(self) -> None:
        if not callable(self.rate):
            non_negative("rate", self.rate)
        non_negative("l2", self.l2)
        non_negative("weight_decay", self.weight_decay)

    def state_for(self, net: Network) -> State:
        if self.state is None or not self.state.belongs_to(net):
            self.state = State(net.architecture.zeros(0), seed=fingerprint(net)[1])
            self.state.leave(net)
        copies = rules.MOMENTS[self.rule]
        if len(self.state.moments) != copies * net.architecture.length:
            self.state.moments = net.architecture.zeros(copies)
        return self.state

    def penalty(self, rows: Array) -> Array | float:
        """What multiplies w in the gradient."""
        return self.l2 + self.alpha / rows if self.alpha else self.l2

    @property
    @abstractmethod
    def rule(self) -> Rule:
        """One of the formulas in `rules.py`."""

    @abstractmethod
    def numbers(self, eta: Array | float, rows: Array, t: Array) -> Numbers:
        """The rule's keyword arguments, for steps t = 1, 2, … of these rates and batch sizes."""


@dataclass(eq=False)
class SGD(Optimizer):
    """Stochastic gradient descent: w ← w − η ∇C, where C is the mean cost of the batch.

    With momentum μ: v ← μ v − η ∇C, then w ← w + v; or for Nesterov's, w ← w + μ v − η ∇C. That is
    Nielsen's and scikit-learn's form. It equals PyTorch's while the rate is constant.
    """

    rate: Rate = 0.01
    momentum: float = 0.0
    nesterov: bool = False

    def check(self) -> None:
        super().check()
        if not non_negative("momentum", self.momentum, below=1) and self.nesterov:
            raise ValueError("nesterov=True needs a momentum above 0, such as momentum=0.9")

    @property
    def rule(self) -> Rule:
        if not self.momentum:
            return rules.descend
        return rules.nesterov if self.nesterov else rules.momentum

    def numbers(self, eta: Array | float, rows: Array, t: Array) -> Numbers:
        keep, scale, l2 = 1 - eta * self.weight_decay, -eta / rows, self.penalty(rows)
        if self.rule is rules.descend:
            return {"keep": keep - eta * l2, "scale": scale}
        return {"keep": keep, "scale": scale, "l2": -eta * l2, "mu": self.momentum}


@dataclass(eq=False)
class Adam(Optimizer):
    """Adam (Kingma and Ba, 2015), as in the paper's Algorithm 1 and in PyTorch.

    m ← β₁ m + (1 − β₁) g and v ← β₂ v + (1 − β₂) g², then w ← w − η m̂ / (√v̂ + ε), where
    m̂ = m / (1 − β₁ᵗ) and v̂ = v / (1 − β₂ᵗ).
    """

    rate: Rate = 1e-3
    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-8

    def check(self) -> None:
        super().check()
        non_negative("beta1", self.beta1, below=1)
        non_negative("beta2", self.beta2, below=1)
        positive("epsilon", self.epsilon)

    @property
    def rule(self) -> Rule:
        return rules.adam

    def numbers(self, eta: Array | float, rows: Array, t: Array) -> Numbers:
        v_correction = np.sqrt(_one_minus_power(self.beta2, t))
        return {
            "keep": 1 - eta * self.weight_decay,
            "scale": 1 / rows,
            "l2": self.penalty(rows),
            "m_blend": 1 - self.beta1,
            "v_blend": 1 - self.beta2,
            "size": eta * v_correction / _one_minus_power(self.beta1, t),
            "epsilon": self.epsilon * v_correction,
        }


def _one_minus_power(beta: float, t: Array) -> Array | float:
    """1 − βᵗ, which soon stops changing."""
    return 1.0 if 1 - beta ** float(t[0]) == 1 else 1 - beta**t
