"""Running epochs of a plan on a network, its optimiser and the data."""

from collections.abc import Callable

import numpy as np

from glassnet.arrays import Array
from glassnet.kernels.program import NO_ORDER, Data
from glassnet.kernels.shuffling import fill_order
from glassnet.kernels.team import available_threads
from glassnet.network import Network
from glassnet.training.backward import Job
from glassnet.training.optimizers import Optimizer, State
from glassnet.training.plan import CYCLES_PER_THREAD, Pieces, plan_for, step_cycles
from glassnet.training.schedules import rates_at
from glassnet.training.updates import coefficient_table

_GOLDEN = 0x9E3779B97F4A7C15


class Stepper:
    """Takes the steps, a few hundredths of a second's worth to each compiled call."""

    def __init__(
        self,
        net: Network,
        optimizer: Optimizer,
        state: State,
        job: Job,
        data: Data,
        batch: int,
        seed: int,
        threads: int | None,
    ) -> None:
        self._net, self._optimizer, self._state = net, optimizer, state
        self._job, self._data, self._seed = job, data, seed
        self._rows = rows = len(data.x)
        if threads is None:
            worthwhile = int(step_cycles(job, batch) / CYCLES_PER_THREAD)
            threads = 1 if worthwhile < 2 else min(worthwhile, available_threads())
        self._plan = plan_for(job, batch, rows % batch or batch, threads)
        self._batches = -(-rows // batch)
        self._pieces_per_epoch = self._plan.pieces_per_epoch(rows)
        self._workspace = np.zeros(self._plan.program.workspace, net.dtype)
        self.epochs_per_call = max(1, self._plan.pieces_per_call // self._pieces_per_epoch)

    def run(self, epochs: int, after_call: Callable[[float], None]) -> Array:
        """Train, and return each epoch's mean cost. Stops early at a cost that is not finite.

        `after_call` is told how many of the epochs are done.
        """
        state, plan = self._state, self._plan
        first_epoch, first_step = state.epochs, state.steps
        totals = np.zeros(epochs)
        count = epochs * self._pieces_per_epoch
        calls = -(-count // plan.pieces_per_call)
        for call in range(calls):
            stop = count * (call + 1) // calls
            pieces = plan.pieces(self._rows, count * call // calls, stop)
            t = pieces.epoch * self._batches + pieces.batch + (first_step + 1)
            costs = self._call(pieces, first_epoch, t)
            totals += np.bincount(pieces.epoch, costs, epochs)
            state.epochs = first_epoch + stop // self._pieces_per_epoch
            state.steps = int(t[-1])
            if not np.isfinite(totals).all():
                break
            after_call(stop / self._pieces_per_epoch)
        return totals / self._rows

    def _call(self, pieces: Pieces, first_epoch: int, t: Array) -> Array:
        epoch = pieces.epoch + first_epoch
        eta = rates_at(self._optimizer.rate, epoch + pieces.batch / self._batches)
        numbers = self._optimizer.numbers(eta, pieces.batch_rows, t)
        coefficients = coefficient_table(self._job.rule, numbers, len(t), self._net.dtype)

        position = epoch * self._rows + pieces.first_row
        table = np.zeros((len(t) + 2, 4), np.int64)
        table[0, :2], table[-1, :2], steps = self._plan.opening, self._plan.closing, table[1:-1]
        steps[:, :2] = pieces.phases
        steps[:, 2] = position - position[0] if self._job.shuffled else pieces.first_row
        steps[:, 3] = position + (self._seed * _GOLDEN >> 2) % 2**62
        order = NO_ORDER
        if self._job.shuffled:
            # The last piece prefetches the rows of one that is not there.
            length = steps[-1, 2] + pieces.rows[-1]
            order = np.zeros(length + 2 * self._plan.piece_rows, np.uint32)
            fill_order(order[:length], self._rows, self._seed, position[0])

        arrays = (self._net.storage, self._state.moments, self._workspace)
        costs = self._plan.program.run(table, coefficients, *arrays, self._data, order)
        return costs.sum(axis=0)[1:-1]
