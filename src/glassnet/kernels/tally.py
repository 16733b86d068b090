"""The kernel that adds a matrix to a step's running total."""

from functools import reduce
from operator import add

from llvmlite import ir

from glassnet.kernels.operands import Operands
from glassnet.kernels.staging import Variable, builder, loop
from glassnet.kernels.vector import Vector, constant, full_width, load, store, sweep, totals


def tally(operands: Operands) -> None:
    """total += sum(source). The total is float64, and the source has contiguous rows."""
    total, source = operands.matrix(ir.DoubleType()), operands.matrix()
    rows, columns = operands.numbers(2)
    lanes = full_width(source.start)
    # Several sums, so that an addition need not wait for the one before.
    sums = [Variable(constant(source.start.element, lanes, 0.0)) for _ in range(4)]
    whole = columns & -len(sums) * lanes
    for i in loop(rows):
        for j in loop(whole, len(sums) * lanes):
            for k, partial in enumerate(sums):
                partial.set(partial.get() + load(source.row(i) + j + k * lanes))
        rest = Variable(sums[0].get().full(0.0))
        for j, count in sweep(columns - whole, lanes):
            rest.set(rest.get() + load(source.row(i) + whole + j, count))
        sums[0].set(sums[0].get() + rest.get())
    single = totals([reduce(add, (partial.get() for partial in sums))]).pick([0])
    double = Vector(builder().fpext(single.value, ir.VectorType(ir.DoubleType(), 1)))
    store(total.start, load(total.start, lanes=1) + double)
