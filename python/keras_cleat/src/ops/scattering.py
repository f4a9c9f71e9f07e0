"""Reading and writing at places that tensors name."""

from typing import Any

import pycleat as xp
from keras_cleat.src.tensor import as_array, cast, counting, whole_numbers
from pycleat import Array, _core
from pycleat._scattering import scattered


def scatter_update(inputs: Any, indices: Any, updates: Any, reduction: str | None = None) -> Array:
    x = as_array(inputs)
    return scattered(x, as_array(indices, xp.int32), as_array(updates, x.dtype), reduction)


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
