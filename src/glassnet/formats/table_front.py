"""What both exporters need to know to encode a table model's raw columns."""

from typing import NamedTuple

from glassnet.arrays import Array
from glassnet.tabular.encoding import Encoding
from glassnet.tabular.features import DATE_PARTS, Categories, Quantity


class Curve(NamedTuple):
    """A quantity is raw / unit + shift, modulo the period if that is not 0."""

    unit: float
    shift: float
    period: float
    shape: Array
    """Its inputs at each knot."""


def curve_of(quantity: Quantity) -> Curve:
    unit, shift, period = DATE_PARTS.get(quantity.part, (1, 0, None))
    return Curve(unit, shift, period or 0, Encoding.shape_of(quantity))


def spellings(categories: Categories) -> dict[str, int]:
    """Each label as it was seen and in the usual letter cases, since a runtime cannot fold them."""
    styles = (str.title, str.capitalize, str.upper, str.lower, str)
    known = categories.spellings.items()
    return {style(label): i for style in styles for label, i in known}
