"""Backpropagation through one block of rows, as instructions.

These are the equations of `trace.py`, one layer and one range of its units at a time, so that
`steps.py` can deal them out to threads.
"""

from collections.abc import Iterator
from typing import NamedTuple

from glassnet.architecture import Architecture
from glassnet.compiled import formulas
from glassnet.compiled.forward import Objective, Source, output_error, weigh, weights_of
from glassnet.compiled.layout import choose_layout, gradient_wants_turning
from glassnet.kernels.matrix import Matrix, split
from glassnet.kernels.operands import Buffer
from glassnet.kernels.product import Finish
from glassnet.kernels.tape import ONES, Tape
from glassnet.training.optimizers import Rule


class Job(NamedTuple):
    """All that decides the instructions of a training step, apart from its rows and threads."""

    architecture: Architecture
    x: Source
    objective: Objective
    rule: Rule
    dropout: tuple[float, ...]
    shuffled: bool


class Block:
    """The workspace of a block of rows, and the operations on it.

    `a[l]` is layer l's input, and `a[-1]` the last z. `delta[l]` holds σ′(z) after the forward
    pass, and BP2 multiplies it into δ where it lies. A block made `beside` another shares that
    one's layers but fetches its own copy of the data.
    """

    def __init__(self, tape: Tape, job: Job, rows: int, beside: "Block | None" = None) -> None:
        self.tape, self.job, self.rows = tape, job, rows
        self.sizes = sizes = job.architecture.sizes
        self.turn, _ = choose_layout(sizes, rows, tape.lanes, training=True)
        last = len(sizes) - 1
        self.a: list[Matrix] = [self.new_like(0)]
        self.a += beside.a[1:] if beside else map(self.new_like, range(1, last + 1))
        self.delta: list[Matrix] = (
            beside.delta[: last - 1] if beside else [self.new_like(l) for l in range(1, last)]
        )
        self.a_for_gradient: list[Matrix] = [self._for_gradient(0)]
        self.a_for_gradient += (
            beside.a_for_gradient[1:] if beside else map(self._for_gradient, range(1, last))
        )

    def new_like(self, layer: int) -> Matrix:
        """A matrix laid out as a layer's input is."""
        return self.tape.matrix(self.rows, self.sizes[layer], by_columns=layer >= self.turn)

    def _for_gradient(self, layer: int) -> Matrix:
        inputs, units = self.sizes[layer : layer + 2]
        if layer >= self.turn and gradient_wants_turning(inputs, units, self.rows, self.tape.lanes):
            return self.tape.matrix(self.rows, inputs)
        return self.a[layer]

    def fetch(self) -> None:
        x, first, second = self.job.x.rows(Buffer.X, self.rows), self.a_for_gradient[0], self.a[0]
        self.tape.copy(first, x, self.job.shuffled)
        if second != first:
            self.tape.copy(second, first)

    def prefetches(self, rows: range, parts: int) -> Iterator[None]:
        """Each `next` starts some of these later rows towards the cache."""
        x, y = self.job.x.rows(Buffer.X, 0), self.job.objective.y.rows(Buffer.Y, 0)
        for part in split(len(rows), parts):
            for source in (x, y):
                self.tape.prefetch(source, rows[part.start : part.stop], self.job.shuffled)
            yield

    def forward(self, layer: int, units: range) -> None:
        architecture = self.job.architecture
        weigh(self.tape, architecture, layer, self.a[layer + 1], self.a[layer], units)
        if layer == architecture.layers - 1:
            return
        a, slope = self.a[layer + 1].part(columns=units), self.delta[layer].part(columns=units)
        self.tape.apply(formulas.VALUE_AND_SLOPE[architecture.activations[layer]], [a], [a, slope])
        if rate := self.job.dropout[layer]:
            self.tape.dropout(a, slope, rate, salt=layer << 32 | units.start)
        if self.a_for_gradient[layer + 1] != self.a[layer + 1]:
            self.tape.copy(self.a_for_gradient[layer + 1].part(columns=units), a)

    def output_error(self, tally: bool = True) -> None:
        """BP1."""
        job = self.job
        self.delta.append(
            output_error(self.tape, job.architecture, job.objective, self.a[-1], job.shuffled, tally)
        )

    def send_back(self, layer: int, units: range, into: Matrix, finish: Finish) -> None:
        """BP2's Wᵀδ, over some of a layer's units."""
        w = weights_of(self.job.architecture, layer).part(rows=units)
        self.tape.product(into, self.delta[layer].part(columns=units), w, finish)

    def bias_gradient(
        self, layer: int, units: range, into: Matrix, finish: Finish, blend: Matrix = ONES
    ) -> None:
        """BP3, summed over the rows."""
        ones = ONES.part(columns=range(self.rows))
        self.tape.product(into, ones, self.delta[layer].part(columns=units), finish, blend)

    def weight_gradient(
        self, layer: int, units: range, into: Matrix, finish: Finish, blend: Matrix = ONES
    ) -> None:
        """BP4, summed over the rows."""
        delta = self.delta[layer].part(columns=units)
        self.tape.product(into, delta.T, self.a_for_gradient[layer], finish, blend)
