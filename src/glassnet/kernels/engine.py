"""The compiled loop that runs a program's steps, alone or as one member of a team of threads.

A step is a run of phases, and a phase has one task for each share of the work. A task is a list
of blocks (repeats, first row, rows, length, instructions…) that ends in a zero. No phase starts
until every task of the one before has finished.

Member m normally does share m. But any member may claim a task that nobody has started, so a
thread that is late or off its core holds nobody up. The shares fix the arithmetic and the members
do not, so the result is the same bit for bit whoever does what.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numba
import numpy as np

from glassnet.kernels import target
from glassnet.kernels.compiling import compiled, inlined
from glassnet.kernels.machine import (
    advance_shared,
    call_kernel,
    flush_denormals,
    new_bases,
    pause,
    read_shared,
    restore_denormals,
    write_shared,
)
from glassnet.kernels.operands import NOISE_KEY, WISHES, Buffer

# A step has this many running totals.
TALLIES = 2

# Each share has two counters, of tasks claimed and tasks finished, in cache lines far apart.
BOARD_WORDS = 64
_FINISHED = 256

# In turns of a waiting loop: about 2 µs before taking over a task, and 200 µs before sleeping.
_PATIENCE = 100 if target.IS_X86 else 4_000
_SPIN_LIMIT = 100 * _PATIENCE

_MINE, _DONE, _STALLED = range(3)


@inlined
def _settle(counters: int, ticket: int, patience: int, limit: int) -> int:
    """Wait for a task to be finished, claiming it if nobody has after `patience` turns."""
    for turn in range(limit):
        if read_shared(counters + _FINISHED) > ticket:
            return _DONE
        if turn == patience and advance_shared(counters, ticket):
            return _MINE
        pause()
    return _STALLED


def _run(
    code: Any,
    tasks: Any,
    steps: Any,
    coefficients: Any,
    costs: Any,
    parameters: Any,
    moments: Any,
    workspace: Any,
    ones: Any,
    x: Any,
    sparse_columns: Any,
    sparse_starts: Any,
    y: Any,
    row_weights: Any,
    order: Any,
    board: Any,
    member: int,
    has_napped: bool,
) -> bool:
    """True when all is done. False after a long wait: sleep, then call again."""
    bases = new_bases()
    bases[Buffer.PARAMETERS.value] = parameters.ctypes.data
    bases[Buffer.MOMENTS.value] = moments.ctypes.data
    bases[Buffer.WORKSPACE.value] = (np.int64(workspace.ctypes.data) + 63) & -64
    bases[Buffer.ONES.value] = ones.ctypes.data
    bases[Buffer.SPARSE_COLUMNS.value] = sparse_columns.ctypes.data
    bases[WISHES] = 0
    shares = tasks.shape[1]
    mode = flush_denormals()
    ticket, patience = 0, 0
    limit = 2 * _PATIENCE if has_napped else _SPIN_LIMIT
    for step in range(len(steps)):
        first_phase, last_phase = steps[step, 0], steps[step, 1]
        step_row, noise_key = steps[step, 2], steps[step, 3]
        bases[Buffer.COEFFICIENTS.value] = _row(coefficients, step)
        for phase in range(first_phase, last_phase):
            for turn in range(shares):
                share = member + turn - (shares if member + turn >= shares else 0)
                counters = _row(board, share)
                if shares > 1:
                    state = _settle(counters, ticket, patience if turn else 0, limit)
                    if state == _STALLED:
                        restore_denormals(mode)
                        return False
                    if turn:
                        # Do not wait again for a member that was missing this time.
                        patience = 0 if state == _MINE else _PATIENCE
                    if state == _DONE:
                        continue
                    limit = _SPIN_LIMIT
                bases[Buffer.COST.value] = _row(costs, share) + 8 * TALLIES * step
                block = tasks[phase, share]
                while code[block]:
                    end = block + code[block + 3]
                    for repeat in range(code[block]):
                        row = code[block + 1] + repeat * code[block + 2]
                        data_row = 0 if len(order) else step_row + row
                        bases[Buffer.X.value] = _row(x, data_row)
                        bases[Buffer.SPARSE_X.value] = _row(sparse_starts, data_row)
                        bases[Buffer.Y.value] = _row(y, data_row)
                        bases[Buffer.ROW_WEIGHTS.value] = _row(row_weights, data_row)
                        bases[Buffer.ORDER.value] = _row(order, step_row + row)
                        bases[NOISE_KEY] = noise_key + row
                        if code[block + 2]:
                            bases[WISHES] = 0  # What was wished for these rows is too late now.
                        word = block + 4
                        while word < end:
                            call_kernel(code[word + 1], _row(code, word + 2), bases)
                            word += code[word]
                    block = end
                if shares > 1:
                    write_shared(counters + _FINISHED, ticket + 1)
            ticket += 1
    restore_denormals(mode)
    return True


@inlined
def _row(array: Any, index: int) -> Any:
    return np.int64(array.ctypes.data) + index * array.strides[0]


@cache
def engine(dtype: np.dtype[np.floating]) -> Callable[..., bool]:
    """`_run`, compiled. It trusts its arguments completely."""
    real, word = numba.from_dtype(dtype), numba.int64
    signature = numba.boolean(
        *(word[::1], word[:, ::1], word[:, ::1], real[:, ::1], numba.float64[:, ::1]),
        *(real[::1], real[::1], real[::1], real[::1]),
        *(real[:, :], numba.int32[::1], word[::1], real[:, :], real[:, :]),
        *(numba.uint32[::1], word[:, ::1], word),
        numba.boolean,
    )
    return compiled(_run, signature, str(dtype))
