"""The kernel that adds a matrix to a step's running total."""

from llvmlite import ir

from glassnet.kernels.operands import Operands
from glassnet.kernels.staging import Variable, builder, loop
from glassnet.kernels.vector import Vector, constant, full_width, load, store, sweep, totals


def tally(operands: Operands) -> None:
    """total += sum(source). The total is float64, and the source has contiguous rows."""
    total, source = operands.matrix(ir.DoubleType()), operands.matrix()
    rows, columns = operands.numbers(2)
    lanes = full_width(source.start)
    sums = Variable(constant(source.start.element, lanes, 0.0))
    for i in loop(rows):
        # A sum for each row, so that one row's additions need not wait for the last row's.
        row_sums = Variable(sums.get().full(0.0))
        for j, count in sweep(columns, lanes):
            row_sums.set(row_sums.get() + load(source.row(i) + j, count))
        sums.set(sums.get() + row_sums.get())
    single = totals([sums.get()]).pick([0])
    double = Vector(builder().fpext(single.value, ir.VectorType(ir.DoubleType(), 1)))
    store(total.start, load(total.start, lanes=1) + double)
