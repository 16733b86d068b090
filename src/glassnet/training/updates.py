"""The update rules as kernels, and the table of numbers that they read at each step."""

import inspect
from functools import cache

import numpy as np

from glassnet.architecture import Architecture
from glassnet.arrays import Array, FloatType
from glassnet.kernels.formulas import Elementwise
from glassnet.kernels.library import compile_library
from glassnet.kernels.matrix import Matrix
from glassnet.kernels.operands import Buffer
from glassnet.kernels.tape import Tape
from glassnet.training.optimizers import Numbers, Rule
from glassnet.training.rules import FOR_BIASES, MOMENTS

_KERNELS = {rule: Elementwise(rule, outputs=1 + moments) for rule, moments in MOMENTS.items()}


@cache
def addresses(dtype: FloatType) -> dict[Elementwise, int]:
    return compile_library("rules", {kernel: kernel for kernel in _KERNELS.values()}, dtype)


@cache
def _names(rule: Rule) -> list[str]:
    parameters = inspect.signature(rule).parameters.values()
    return [parameter.name for parameter in parameters if parameter.kind is parameter.KEYWORD_ONLY]


def coefficient_table(rule: Rule, numbers: Numbers, steps: int, dtype: FloatType) -> Array:
    """A row for each step: the rule's numbers for the weights, then for the biases."""
    names = _names(rule)
    table = np.empty((steps, 2 * len(names)), dtype)
    for column, name in enumerate(names):
        table[:, column] = numbers[name]
        table[:, len(names) + column] = FOR_BIASES.get(name, numbers[name])
    return table


def coefficients(rule: Rule, for_biases: bool) -> list[Matrix]:
    count = len(_names(rule))
    return [Matrix.line(Buffer.COEFFICIENTS, for_biases * count + i) for i in range(count)]


def update(tape: Tape, architecture: Architecture, rule: Rule, start: int, g: Matrix) -> None:
    """Step the parameters from `start` on, which are all weights or all biases, by the line g."""
    state = [Matrix.line(Buffer.PARAMETERS, start, g.columns)] + [
        Matrix.line(Buffer.MOMENTS, start + moment * architecture.length, g.columns)
        for moment in range(MOMENTS[rule])
    ]
    numbers = coefficients(rule, for_biases=start >= architecture.bias_starts[0])
    tape.apply(_KERNELS[rule], [state[0], g, *state[1:]], state, numbers)
