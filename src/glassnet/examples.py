"""Checks of inputs, targets and sample weights against a network. None changes its argument."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from glassnet.architecture import Architecture
from glassnet.arrays import Array, FloatType
from glassnet.losses import Loss

_CHECK_BLOCK = 1 << 16


def as_numbers(name: str, values: Any, dtype: FloatType) -> Array:
    """An array of this type: the same array, if it is one already."""
    if type(values) is np.ndarray and values.dtype == dtype and values.flags.aligned:
        return values
    if np.ma.is_masked(values):
        raise ValueError(f"{name} has masked entries; fill them in or drop their rows")
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"its type is {array.dtype}")
        with np.errstate(over="ignore"):  # What is too large turns infinite, and is named later.
            return np.require(array, dtype, "A")
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must be a rectangular array of real numbers: {error}") from None


def require_finite(name: str, values: Array) -> None:
    rows = max(1, _CHECK_BLOCK * len(values) // max(1, values.size))
    for start in range(0, len(values), rows):
        finite = np.isfinite(values[start : start + rows])
        if not finite.all():
            first, *rest = np.argwhere(~finite)[0].tolist()
            place = (start + first, *rest)
            kind = (
                "NaN" if np.isnan(values[place]) else f"infinite, or too large for {values.dtype}"
            )
            raise ValueError(f"{name}{list(place)} is {kind}; every value must be a finite number")


def as_inputs(architecture: Architecture, x: ArrayLike, name: str = "x") -> Array:
    """Inputs as (rows, inputs). Whether they are finite is left to the caller."""
    array = as_numbers(name, x, architecture.dtype)
    inputs = architecture.sizes[0]
    if array.ndim == 2 and array.shape[1] == inputs:
        return array
    if array.ndim < 2 and (inputs == 1 or array.size in (0, inputs)):
        return array.reshape(-1, inputs)
    advice = ""
    if array.ndim > 2 and array[:1].size == inputs:
        advice = f"; flatten each example with {name}.reshape(len({name}), -1)"
    elif array.ndim == 2 and len(array) == inputs:
        advice = f"; rows are examples, so you may want {name}.T"
    raise ValueError(
        f"{name} has shape {array.shape}, but this network takes (rows, {inputs}){advice}"
    )


def as_finite_inputs(architecture: Architecture, x: ArrayLike, name: str = "x") -> Array:
    array = as_inputs(architecture, x, name)
    require_finite(name, array)
    return array


def as_targets(
    architecture: Architecture, y: ArrayLike, rows: int, loss: Loss, name: str = "y"
) -> Array:
    """Targets as (rows, outputs), or as (rows, 1) where they are class indices."""
    if rows == 0:
        raise ValueError(f"the data for {name} has no rows; at least one example is needed")
    array = np.atleast_1d(as_numbers(name, y, architecture.dtype))
    outputs = architecture.sizes[-1]
    if array.shape not in [(rows,), (rows, outputs)]:
        flat = "class indices" if outputs > 1 else "values"
        raise ValueError(
            f"{name} has shape {array.shape}, but for {rows} rows of input it must have shape "
            f"({rows}, {outputs}), or ({rows},) for {flat}"
        )
    least, most = array.min(), array.max()
    if not np.isfinite(least) or not np.isfinite(most):
        require_finite(name, array)
    if array.ndim == 1 and outputs > 1:
        if least < 0 or most >= outputs or (array != np.floor(array)).any():
            wrong = (array < 0) | (array >= outputs) | (array != np.floor(array))
            rule = f"a network with {outputs} outputs takes class indices 0 to {outputs - 1}"
            raise _refusal(name, array, wrong, rule)
    else:
        low, high = loss.target_range
        if least < low or most > high:
            allowed = f"of at least {low}" if high == np.inf else f"from {low} to {high}"
            rule = f"the {loss.name} loss takes targets {allowed}"
            raise _refusal(name, array, (array < low) | (array > high), rule)
    return array.reshape(rows, -1)


def spell_out(architecture: Architecture, targets: Array) -> Array:
    """Targets in the output's shape: class indices become rows with a single 1."""
    outputs = architecture.sizes[-1]
    if targets.shape[1] == outputs:
        return targets
    return np.asarray(targets == np.arange(outputs), architecture.dtype)


def as_row_weights(
    architecture: Architecture, sample_weight: ArrayLike, rows: int, name: str = "sample_weight"
) -> Array:
    """Sample weights as (rows, 1), scaled to average 1."""
    array = as_numbers(name, sample_weight, np.dtype(np.float64))
    if array.shape != (rows,):
        raise ValueError(f"{name} has shape {array.shape}, but it must have shape ({rows},)")
    require_finite(name, array)
    if array.min() < 0:
        raise _refusal(name, array, array < 0, "weights cannot be negative")
    if array.max() == 0:
        raise ValueError(f"{name} is zero everywhere; at least one row must have weight")
    relative = array / array.max()
    return np.asarray(relative / relative.mean(), architecture.dtype).reshape(rows, 1)


def _refusal(name: str, array: Array, wrong: Array, rule: str) -> ValueError:
    place = np.argwhere(wrong)[0].tolist()
    return ValueError(f"{name}{place} is {array[tuple(place)]:g}, but {rule}")
