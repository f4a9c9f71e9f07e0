"""The scatter of Keras and of ONNX, which may combine the values that go to one place."""

import copy
import math
from collections.abc import Callable

from pycleat import _core
from pycleat._core import Array

_COMBINERS = {"max": _core.maximum, "min": _core.minimum, "mul": _core.multiply}


def _combined_runs(rows: Array, values: Array, combine: Callable[[Array, Array], Array]) -> Array:
    """Leaves the last value of each run of equal rows with the whole run's result."""
    for distance in (1 << k for k in range(max(len(rows) - 1, 0).bit_length())):
        is_same = (rows[distance:] == rows[:-distance])[:, None]
        later = _core.where(is_same, combine(values[:-distance], values[distance:]), values[distance:])
        values = _core.concat([values[:distance], later])
    return values


def _updated_rows(table: Array, rows: Array, values: Array, reduction: str | None) -> Array:
    if reduction == "add":
        return _core.add_at(table, rows, values)
    if reduction is not None:
        if reduction not in _COMBINERS:
            raise ValueError(f"Unsupported reduction: {reduction}")
        order = _core.argsort(rows)
        rows = _core.take(rows, order)
        runs = _combined_runs(rows, _core.take(values, order, axis=0), _COMBINERS[reduction])
        values = _COMBINERS[reduction](_core.take(table, rows, axis=0), runs)
    result = copy.copy(table)
    result[rows] = values  # among equal rows the last is kept
    return result


def scattered(x: Array, places: Array, updates: Array, reduction: str | None = None) -> Array:
    """A changed copy. The last axis of `places` indexes the first axes of `x`."""
    leading, rest = x.shape[: places.shape[-1]], x.shape[places.shape[-1] :]
    rows, is_inside = (_core.full(places.shape[:-1], start, device=x.device) for start in (0, True))
    for axis, extent in enumerate(leading):
        own = places[..., axis]
        rows, is_inside = rows * extent + own % max(extent, 1), is_inside & (own >= -extent) & (own < extent)
    rows = _core.reshape(_core.where(is_inside, rows, math.prod(leading)), -1)  # which is reported as out of range
    values = _core.broadcast_to(updates, places.shape[:-1] + rest)
    table = _core.reshape(x, (math.prod(leading), math.prod(rest)))
    return _core.reshape(
        _updated_rows(table, rows, _core.reshape(values, (len(rows), table.shape[1])), reduction), x.shape
    )
