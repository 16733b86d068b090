"""Dealing out a network's weights among threads, for `by_weights.py`.

Each share owns some units of each layer, and a layer's weights follow them in one of two ways:

    by units    A share has the weights into its units. Forward it needs all the inputs; backward
                it gives a part of Wᵀδ, which is added to the other shares' parts.
    by inputs   A share has the weights out of its units. Forward it gives a part of z; backward
                it needs all of δ. This moves less data where a layer narrows.

Units too few to be worth dealing out all belong to share 0.
"""

import os
from typing import NamedTuple

from glassnet.compiled.forward import weights_of
from glassnet.kernels.matrix import Matrix, split
from glassnet.kernels.tape import Tape
from glassnet.training.backward import Job
from glassnet.training.updates import state_of

# The fewest multiply-adds of a forward pass that are worth a meeting of the threads.
WORTH_DEALING = 100_000


class Hand(NamedTuple):
    """The weights of one layer that one share is dealt."""

    share: int
    units: range
    inputs: range
    state: list[Matrix]
    """The weights, then each of their moments."""


class Deal:
    def __init__(self, tape: Tape, job: Job, batch: int) -> None:
        self._tape, self._job, self._batch = tape, job, batch
        self._sizes = sizes = job.architecture.sizes
        layers = range(job.architecture.layers)
        self.by_inputs = [tape.shares > 1 and sizes[l] >= float(os.environ.get("NARROW",2)) * sizes[l + 1] for l in layers]
        self.owners = [self._owners(l) for l in range(len(sizes))]
        """For x and each layer's output, the columns that each share owns."""
        self._borrowed: list[tuple[int, Matrix, Matrix]] = []
        self.hands = [self._hands(l) for l in layers]

    def _owners(self, layer: int) -> dict[int, range]:
        sizes, by_inputs = self._sizes, self.by_inputs
        per_unit = sizes[layer - 1] if layer > 0 and not by_inputs[layer - 1] else 0
        per_unit += sizes[layer + 1] if layer < len(by_inputs) and by_inputs[layer] else 0
        if layer > 0 and self._batch >= 64:
            per_unit += 16  # The activation.
        # Reading and updating a weight costs about as much as eight more rows would.
        is_worthwhile = sizes[layer] * per_unit * (self._batch + 8) >= int(os.environ.get("LEAST", WORTH_DEALING))
        parts = split(sizes[layer], self._tape.shares if is_worthwhile else 1, self._tape.line)
        return {share: part for share, part in enumerate(parts) if part}

    def _hands(self, layer: int) -> list[Hand]:
        architecture, tape = self._job.architecture, self._tape
        w, hands = weights_of(architecture, layer), []
        for share, own in self.owners[layer if self.by_inputs[layer] else layer + 1].items():
            units, inputs = (range(w.rows), own) if self.by_inputs[layer] else (own, range(w.columns))
            state = state_of(architecture, self._job.rule, w.part(units, inputs))
            if len(inputs) < w.columns:
                # Cores that wrote to the same rows of W would fight over them. Each takes a copy.
                tape.keep_apart()
                copies = [tape.matrix(len(units), len(inputs)) for _ in state]
                self._borrowed += [(share, *pair) for pair in zip(state, copies, strict=True)]
                state = copies
            hands.append(Hand(share, units, inputs, state))
        return hands

    def write_copies(self, back: bool) -> None:
        """A phase that makes the shares' own copies, or writes them back."""
        self._tape.new_phase()
        for share, original, copy in self._borrowed:
            self._tape.resume(share)
            self._tape.copy(*((original, copy) if back else (copy, original)))
