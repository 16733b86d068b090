"""How many regions a ReLU network can have (Prince, chapters 3 and 4)."""

from math import comb

from glassnet.checks import whole_number


def max_shallow_regions(inputs: int, units: int) -> int:
    """The most regions that one hidden layer can make: Σ C(units, j) for j up to inputs.

    This is Zaslavsky's count for planes in general position, so almost every network reaches it,
    over the whole input space.
    """
    inputs, units = whole_number("inputs", inputs), whole_number("units", units, least=0)
    return sum(comb(units, j) for j in range(min(inputs, units) + 1))


def folded_regions(inputs: int, units: int, layers: int) -> int:
    """The regions that `layers` hidden layers of `units` make by folding the input space.

    Each layer but the last folds each input into ⌊units / inputs⌋ + 1 parts, and the last cuts them
    all as a shallow network would. Some network has this many; with several inputs, others may
    have more.
    """
    last = max_shallow_regions(inputs, units)
    folds = int(inputs) * (whole_number("layers", layers) - 1)
    return int((int(units) // int(inputs) + 1) ** folds * last)
