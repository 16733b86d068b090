"""The matrix product C = finish(A B), one register tile at a time.

There are two forms, and between them they take every layout that training meets, so the weights
are never packed or transposed:

    outer   B's rows are contiguous. Numbers of A are broadcast against vectors of B.
    inner   A's rows and B's columns are contiguous. Vectors run along the depth, and each sum's
            lanes are added together at the end.

C's rows are contiguous in both. An instruction covers a whole number of equal tiles; `tiling.py`
cuts a product into such regions. No kernel writes outside C. `outer` reads each row of B up to a
whole vector, so B must be in a buffer with room to spare; `inner` reads exactly its operands.
"""

from collections.abc import Iterator, Sequence
from enum import IntEnum
from functools import partial
from typing import NamedTuple

from glassnet.kernels import target
from glassnet.kernels.operands import Grid, Kernel, Operands
from glassnet.kernels.prefetching import grant_wishes
from glassnet.kernels.staging import Int, Variable, loop, when
from glassnet.kernels.vector import (
    Vector,
    broadcast,
    constant,
    full_width,
    load,
    store,
    sweep,
    totals,
)


class Finish(IntEnum):
    """What becomes of a tile's sums S. `extra` is the instruction's fourth matrix."""

    SET = 0  # C = S
    ROW_BIAS = 1  # C[i, j] = S[i, j] + extra[i]
    COLUMN_BIAS = 2  # C[i, j] = S[i, j] + extra[j]
    BLEND = 3  # C = extra[0] C + extra[1] S
    TIMES = 4  # C = C ⊙ S


# The most rows for each tile width that leave registers over for the operands.
if target.REGISTERS == 32:
    OUTER_TILES = {4: 6, 3: 8, 2: 8, 1: 8}  # by vectors across
    INNER_TILES = {4: 6, 2: 8, 1: 8}  # by columns across
else:
    OUTER_TILES = {2: 6, 1: 8}
    INNER_TILES = {4: 3, 2: 4, 1: 8}


class Piece(NamedTuple):
    """Finished sums that belong side by side in C, of which the first `count` are wanted."""

    row: Int
    column: Int
    sums: Vector
    count: Int | None


def outer(height: int, vectors: int, operands: Operands) -> None:
    c, a, b, extra = operands.matrices(4)
    rows, columns, depth, finish = operands.numbers(4)
    lanes = full_width(c.start)
    for left in loop(columns, vectors * lanes):
        for top in loop(rows, height):
            grant_wishes(operands.wishes(), depth * (height * vectors))
            sums = _zeros(c, height, vectors)
            for k in loop(depth):
                b_row = [load(b.row(k) + left + j * lanes) for j in range(vectors)]
                for i in range(height):
                    a_ik = broadcast(a.at(top, k) + a.row_step * i)
                    for j in range(vectors):
                        sums[i][j].set(sums[i][j].get() + a_ik * b_row[j])
            edge = columns - left - (vectors - 1) * lanes
            pieces = [
                Piece(top + i, left + j * lanes, sums[i][j].get(), edge if last else None)
                for i in range(height)
                for j, last in enumerate([False] * (vectors - 1) + [True])
            ]
            _finish(c, pieces, extra, finish)


def inner(height: int, width: int, operands: Operands) -> None:
    c, a, b, extra = operands.matrices(4)
    rows, columns, depth, finish = operands.numbers(4)
    for left in loop(columns, width):
        for top in loop(rows, height):
            grant_wishes(operands.wishes(), depth * (height * width) // full_width(c.start))
            sums = _zeros(c, height, width)
            for k, count in sweep(depth, full_width(c.start)):
                b_columns = [load(b.at(0, left + j) + k, count) for j in range(width)]
                for i in range(height):
                    a_row = load(a.row(top + i) + k, count)
                    for j in range(width):
                        sums[i][j].set(sums[i][j].get() + a_row * b_columns[j])
            pieces = [
                Piece(top + i, left + j, vector, None) for i, j, vector in _add_lanes(sums)
            ]
            _finish(c, pieces, extra, finish)


def _zeros(c: Grid, height: int, width: int) -> list[list[Variable[Vector]]]:
    zero = constant(c.start.element, full_width(c.start), 0.0)
    return [[Variable(zero) for _ in range(width)] for _ in range(height)]


def _add_lanes(sums: list[list[Variable[Vector]]]) -> Iterator[tuple[int, int, Vector]]:
    """Each vector's total, as short vectors that start at (row, column) of the tile."""
    flat = [variable.get() for row in sums for variable in row]
    width, lanes = len(sums[0]), flat[0].lanes
    run = min(width, lanes)
    for first in range(0, len(flat), lanes):
        group = flat[first : first + lanes]
        added = totals(group)
        for lane in range(0, len(group), run):
            yield *divmod(first + lane, width), added.pick(range(lane, lane + run))


def _finish(c: Grid, pieces: Sequence[Piece], extra: Grid, finish: Int) -> None:
    lanes = pieces[0].sums.lanes
    for kind in Finish:
        with when(finish.equals(kind)):
            if kind is Finish.BLEND:
                keep, scale = broadcast(extra.start, lanes), broadcast(extra.start + 1, lanes)
            results = []
            for i, j, sums, count in pieces:
                if kind is Finish.ROW_BIAS:
                    sums = sums + broadcast(extra.start + i, lanes)
                elif kind is Finish.COLUMN_BIAS:
                    sums = sums + load(extra.start + j, count, lanes)
                elif kind is Finish.BLEND:
                    sums = keep * load(c.row(i) + j, count, lanes) + scale * sums
                elif kind is Finish.TIMES:
                    sums = sums * load(c.row(i) + j, count, lanes)
                results.append(sums)
            # All loads come first: a load that overlaps a masked store has to wait for it.
            for (i, j, _, count), result in zip(pieces, results, strict=True):
                store(c.row(i) + j, result, count)


KERNELS: dict[str, Kernel] = {
    f"{form.__name__}_{height}_{width}": partial(form, height, width)
    for form, tiles in [(outer, OUTER_TILES), (inner, INNER_TILES)]
    for width, most in tiles.items()
    for height in range(1, most + 1)
}
