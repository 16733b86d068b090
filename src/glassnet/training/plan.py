"""An epoch as a list of pieces for the engine, and the choice of how to share them out.

A piece is a batch, unless the batch is so large that Ctrl-C could not wait for it. Then it is cut
into several, which add up their gradients, and the last one updates.
"""

import os
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from glassnet.arrays import Array
from glassnet.compiled import formulas
from glassnet.compiled.layout import choose_layout
from glassnet.compiled.sharing import CALL_CYCLES, block_rows, row_cycles
from glassnet.kernels import target
from glassnet.kernels.matrix import round_up
from glassnet.kernels.program import MAX_BLOCK_ROWS
from glassnet.kernels.tape import Tape
from glassnet.training import rules, updates
from glassnet.training.backward import Job
from glassnet.training.by_rows import step_by_rows
from glassnet.training.dealing import Deal
from glassnet.training.by_weights import step_by_weights

# These bound the tables made for one call, and with them the memory that training needs.
MAX_CALL_PIECES = 4096
MAX_CALL_ROWS = 1 << 17

# A step must have this much work for each thread: about 2 µs.
CYCLES_PER_THREAD = 8_000


class Pieces(NamedTuple):
    """Consecutive pieces. Each field has a value for each."""

    phases: Array
    epoch: Array
    first_row: Array
    batch: Array
    """Which batch of its epoch the piece belongs to."""
    batch_rows: Array
    rows: Array


@lru_cache(maxsize=256)
def step_cycles(job: Job, batch: int) -> float:
    """Roughly what one step costs on one core."""
    architecture = job.architecture
    lanes = target.lanes_of(architecture.dtype)
    updating = architecture.length / lanes * (1 + 4 * rules.MOMENTS[job.rule])
    if batch > block_rows(architecture, training=True):
        return updating + batch * row_cycles(architecture, training=True)
    return updating + choose_layout(architecture.sizes, batch, lanes, training=True)[1]


class Plan:
    """The program for epochs of `rows` rows in batches of `batch`."""

    def __init__(self, job: Job, batch: int, last_batch: int, shares: int) -> None:
        architecture = job.architecture
        self.batch = batch
        block = shares * block_rows(architecture, training=True)
        longest = int(CALL_CYCLES * shares / row_cycles(architecture, training=True))
        self.piece_rows = min(batch, round_up(min(longest + 1, MAX_CALL_ROWS), block))
        self._pieces_per_batch = -(-batch // self.piece_rows)
        piece_cycles = step_cycles(job, self.piece_rows) / shares
        self.pieces_per_call = max(
            1,
            min(MAX_CALL_PIECES, MAX_CALL_ROWS // self.piece_rows, int(CALL_CYCLES / piece_cycles)),
        )

        dtype = architecture.dtype
        tape = Tape(dtype, shares, {**formulas.addresses(dtype), **updates.addresses(dtype)})
        deal, sums = None, []
        if batch == self.piece_rows and _suits_weights(job, batch, shares):
            deal = Deal(tape, job, batch)
            deal.write_copies(back=False)
            deal.write_copies(back=True)
        else:
            sums = tape.reserve_for_each_share(architecture.length)
        self.opening, self.closing = ((0, 1), (1, 2)) if deal else ((0, 0), (0, 0))
        """The phases that begin and end every call."""
        start = tape.allocated

        @lru_cache
        def phases(rows: int, is_first: bool, is_last: bool) -> tuple[int, int]:
            first_phase, tape.allocated = tape.phases, start
            if deal:
                step_by_weights(tape, job, deal, rows)
            else:
                step_by_rows(tape, job, rows, sums, is_first, is_last)
            return first_phase, tape.phases

        # By whether the piece is in the epoch's last batch, begins its batch, and ends it.
        self._phases = np.zeros((2, 2, 2, 2), np.int64)
        for is_last_batch, rows in enumerate([batch, last_batch]):
            for first in {0, self.piece_rows, (rows - 1) // self.piece_rows * self.piece_rows}:
                if first < rows:
                    count = min(self.piece_rows, rows - first)
                    kind = (int(first == 0), int(first + count == rows))
                    self._phases[is_last_batch, *kind] = phases(count, *map(bool, kind))
        self.program = tape.program()

    def pieces_per_epoch(self, rows: int) -> int:
        batches, rest = divmod(rows, self.batch)
        return batches * self._pieces_per_batch + -(-rest // self.piece_rows)

    def pieces(self, rows: int, start: int, stop: int) -> Pieces:
        """Pieces `start` to `stop`, counted on through epoch after epoch of `rows` rows."""
        per_epoch = self.pieces_per_epoch(rows)
        index = np.arange(start, stop)
        epoch = index // per_epoch
        index -= epoch * per_epoch
        batch = index // self._pieces_per_batch
        within = (index - batch * self._pieces_per_batch) * self.piece_rows
        batch_start = batch * self.batch
        batch_rows = np.minimum(rows - batch_start, self.batch)
        count = np.minimum(batch_rows - within, self.piece_rows)
        kind = 4 * (batch_rows < self.batch) + 2 * (within == 0) + (within + count == batch_rows)
        phases = self._phases.reshape(8, 2).take(kind, axis=0)
        return Pieces(phases, epoch, batch_start + within, batch, batch_rows, count)


plan_for = lru_cache(maxsize=64)(Plan)


def _suits_weights(job: Job, batch: int, shares: int) -> bool:
    architecture = job.architecture
    if "UNITS" in os.environ:
        return os.environ["UNITS"] == "1" and batch <= MAX_BLOCK_ROWS
    if shares == 1 and batch <= block_rows(architecture, training=True):
        return True
    return batch <= 256 and batch * sum(architecture.sizes) < architecture.length
