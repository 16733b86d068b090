"""Fetching memory before it is needed, while the multiply-add units are busy.

A long burst of prefetches stalls the core as surely as the misses would. So an instruction may
instead put stretches of memory on the engine's wish list, and each tile of a product then asks for
a few lines from the top of it. All this is only a hint: a wish that does not fit is dropped.
"""

from glassnet.kernels import target
from glassnet.kernels.copying import read_copy
from glassnet.kernels.operands import MAX_WISHES, Kernel, Operands
from glassnet.kernels.staging import I64, Int, Pointer, Variable, builder, loop, subroutine, when
from glassnet.kernels.vector import full_width

# One line in this many multiply-adds is about what memory can give one core.
PACE = 24
MOST_AT_ONCE = 72


def line_of(pointer: Pointer) -> int:
    """How many of the numbers at `pointer` fill a cache line."""
    return full_width(pointer) * target.CACHE_LINE // target.VECTOR_BYTES


def prefetch_line(start: Pointer, length: int) -> None:
    """Start a short run of numbers towards the cache."""
    for offset in [*range(0, length, line_of(start)), length - 1]:
        (start + offset).prefetch()


def prefetch(operands: Operands) -> None:
    """Start the source's contiguous rows towards the cache now."""
    for _, _, source_row, rows, columns in read_copy(operands):
        for i in loop(rows):
            row = source_row(i)
            _prefetch_bytes(row.address(), (row + columns).address())


def wish(operands: Operands) -> None:
    """Put the source's contiguous rows on the wish list, the first on top."""
    wishes = operands.wishes()
    for _, _, source_row, rows, columns in read_copy(operands):
        count = wishes.integer()
        taken = rows.at_most(Int.of(MAX_WISHES) - count)
        for i in loop(taken):
            row, entry = source_row(i), _entry(wishes, count + taken - 1 - i)
            entry.write(row.address() & -target.CACHE_LINE)
            (entry + 1).write((row + columns).address())
        wishes.write(count + taken)


def grant_wishes(wishes: Pointer, multiply_adds: Int) -> None:
    """Prefetch as much of the wish list as will arrive during this much arithmetic."""
    with when(Int.of(0) < wishes.integer()):
        _grant(wishes, (multiply_adds // PACE + 1).at_most(MOST_AT_ONCE) * target.CACHE_LINE)


@subroutine
def _grant(wishes: Pointer, allowance: Int) -> None:
    left = Variable(allowance)
    for _ in loop(2):  # The end of one stretch, and the start of the next.
        count = wishes.integer()
        with when(Int.of(0) < count):
            entry = _entry(wishes, count - 1)
            start, end = entry.integer(), (entry + 1).integer()
            stop = end.at_most(start + left.get())
            _prefetch_bytes(start, stop)
            entry.write(stop)
            left.set((left.get() - (stop - start)) & -target.CACHE_LINE)
            with when(end < stop + 1):
                wishes.write(count - 1)


def _entry(wishes: Pointer, index: Int) -> Pointer:
    return wishes + 1 + 2 * index


def _prefetch_bytes(start: Int, stop: Int) -> None:
    for line in loop(stop, target.CACHE_LINE, start & -target.CACHE_LINE):
        Pointer(builder().inttoptr(line.value, I64.as_pointer())).prefetch()


KERNELS: dict[str, Kernel] = {"prefetch": prefetch, "wish": wish}
