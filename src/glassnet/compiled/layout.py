"""Which way round each layer's activations lie in memory.

*By example*, a row of the batch is contiguous and vectors run along the units. *By unit*, a unit's
values are contiguous and vectors run along the examples: no lane is wasted on a narrow layer, but
many are on a small batch. The products allow any first few layers to lie by example and the rest
by unit. The outputs always lie by unit, where a softmax needs no sums across lanes.
"""

from itertools import pairwise

from glassnet.kernels.tiling import inner_cost, outer_cost, turning_cost

_ACTIVATION_COST = 3


def gradient_wants_turning(inputs: int, units: int, rows: int, lanes: int) -> bool:
    """Whether a by-example copy of a layer's by-unit inputs pays for itself in BP4."""
    turned = turning_cost(rows, inputs, lanes) + outer_cost(units, inputs, rows, lanes)
    return turned < inner_cost(units, inputs, rows, lanes)


def first_layer_wants_packing(sizes: tuple[int, ...], rows: int, lanes: int) -> bool:
    """Whether prediction should turn the first weights once, and then read x where it lies."""
    packed = (
        outer_cost(rows, sizes[1], sizes[0], lanes)
        + choose_layout(sizes[1:], rows, lanes, False)[1]
    )
    return len(sizes) > 2 and packed < choose_layout(sizes, rows, lanes, training=False)[1]


def choose_layout(
    sizes: tuple[int, ...], rows: int, lanes: int, training: bool
) -> tuple[int, float]:
    """How many layers should take their inputs by example, and the cycles that the pass takes."""
    by_example, by_unit = [], []
    for layer, (inputs, units) in enumerate(pairwise(sizes)):
        example = inner_cost(rows, units, inputs, lanes)
        unit = outer_cost(units, rows, inputs, lanes)
        if layer == 0:
            example += rows * -(-inputs // lanes) * training
            unit += turning_cost(rows, inputs, lanes)
        else:
            example += _ACTIVATION_COST * rows * -(-inputs // lanes)
            unit += _ACTIVATION_COST * inputs * -(-rows // lanes)
        if training:
            gradient = outer_cost(units, inputs, rows, lanes)
            example += gradient
            turning = turning_cost(rows, inputs, lanes)
            unit += min(gradient + turning, inner_cost(units, inputs, rows, lanes))
            if layer > 0:
                example += outer_cost(rows, inputs, units, lanes)
                unit += outer_cost(inputs, rows, units, lanes)
        by_example.append(example)
        by_unit.append(unit)
    costs = [sum(by_example[:turn]) + sum(by_unit[turn:]) for turn in range(len(sizes))]
    return costs.index(min(costs)), min(costs) + 40 * len(sizes) + rows * sizes[-1]
