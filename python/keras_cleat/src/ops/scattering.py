"""Reading and writing at places that tensors name."""

import copy
import math
from collections.abc import Callable
from typing import Any

import pycleat as xp
from keras_cleat.src.tensor import as_array, cast, counting, whole_numbers
from pycleat import Array, _core

_COMBINERS = {"max": xp.maximum, "min": xp.minimum, "mul": xp.multiply}


def _combined_runs(rows: Array, values: Array, combine: Callable[[Array, Array], Array]) -> Array:
    """Leaves the last value of each run of equal rows with the whole run's result."""
    for distance in (1 << k for k in range(max(len(rows) - 1, 0).bit_length())):
        is_same = (rows[distance:] == rows[:-distance])[:, None]
        later = xp.where(is_same, combine(values[:-distance], values[distance:]), values[distance:])
        values = xp.concat([values[:distance], later])
    return values


def _updated_rows(table: Array, rows: Array, values: Array, reduction: str | None) -> Array:
    if reduction == "add":
        return xp.add_at(table, rows, values)
    if reduction is not None:
        if reduction not in _COMBINERS:
            raise ValueError(f"Unsupported reduction: {reduction}")
        order = xp.argsort(rows)
        rows = xp.take(rows, order)
        runs = _combined_runs(rows, xp.take(values, order, axis=0), _COMBINERS[reduction])
        values = _COMBINERS[reduction](xp.take(table, rows, axis=0), runs)
    result = copy.copy(table)
    result[rows] = values  # among equal rows the last is kept
    return result


def scatter_update(inputs: Any, indices: Any, updates: Any, reduction: str | None = None) -> Array:
    x, places = as_array(inputs), as_array(indices, xp.int32)
    leading, rest = x.shape[: places.shape[-1]], x.shape[places.shape[-1] :]
    rows, is_inside = xp.zeros(places.shape[:-1], dtype=xp.int32, device=x.device), as_array(True)
    for axis, extent in enumerate(leading):
        own = places[..., axis]
        rows, is_inside = rows * extent + own % max(extent, 1), is_inside & (own >= -extent) & (own < extent)
    rows = xp.reshape(xp.where(is_inside, rows, math.prod(leading)), -1)  # which is reported as out of range
    values = xp.broadcast_to(as_array(updates, x.dtype), places.shape[:-1] + rest)
    table = xp.reshape(x, (math.prod(leading), math.prod(rest)))
    return xp.reshape(_updated_rows(table, rows, xp.reshape(values, (len(rows), table.shape[1])), reduction), x.shape)


def scatter(indices: Any, values: Any, shape: Any) -> Array:
    values = as_array(values)
    zeros = xp.zeros(whole_numbers(shape), dtype=values.dtype, device=values.device)
    return cast(scatter_update(zeros, indices, values, "add"), values.dtype)


def _window(x: Array, start_indices: Any, sizes: tuple[int, ...]) -> list[slice | Array]:
    """As in JAX, a window that would stick out is moved inside."""
    starts = list(start_indices)
    if not len(starts) == len(sizes) == x.ndim:
        raise ValueError(
            f"Length of `start_indices` must match the length of `shape`. Received: start_indices={start_indices} and "
            f"shape={sizes}, for a tensor of shape {x.shape}"
        )
    window: list[slice | Array] = []
    for start, size, extent in zip(starts, sizes, x.shape, strict=True):
        if size > extent:
            raise ValueError(f"cleat: a window of shape {sizes} does not fit in {x.shape}")
        if size in (-1, extent) or not _core._is_traced(first := as_array(start)):
            at = 0 if size == extent else int(start)
            at = max(min(at + extent * (at < 0), extent - max(size, 0)), 0)
            window.append(slice(at, None if size < 0 else at + size))
        else:
            window.append(xp.clip(xp.where(first < 0, first + extent, first), 0, extent - size) + counting(size))
    return window


def slice_(inputs: Any, start_indices: Any, shape: Any) -> Array:
    x = as_array(inputs)
    for axis, part in enumerate(_window(x, start_indices, whole_numbers(shape))):
        x = x[(slice(None),) * axis + (part,)]
    return x


def slice_update(inputs: Any, start_indices: Any, updates: Any) -> Array:
    x = as_array(inputs)
    spread, is_inside = as_array(updates, x.dtype), as_array(True)
    if spread.size == 0:
        return x
    for axis, part in enumerate(_window(x, start_indices, spread.shape)):
        size, extent = spread.shape[axis], x.shape[axis]
        if size != extent:
            offsets = counting(extent) - (part.start if isinstance(part, slice) else part[0])
            spread = spread if size == 1 else xp.take(spread, xp.clip(offsets, 0, size - 1), axis=axis)
            is_inside = is_inside & xp.reshape((offsets >= 0) & (offsets < size), (-1,) + (1,) * (x.ndim - 1 - axis))
    return xp.where(is_inside, spread, x)
