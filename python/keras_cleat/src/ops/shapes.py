"""NumPy's functions that rearrange elements."""

from collections.abc import Sequence
from typing import Any

from keras.src.backend.common.backend_utils import canonicalize_axis, normalize_shift_and_axis

import pycleat as xp
from keras_cleat.src.tensor import arrays, as_array, element_type, whole_numbers
from pycleat import Array


def ndim(x: Any) -> int:
    return as_array(x).ndim


def size(x: Any) -> int:
    return as_array(x).size


def reshape(x: Any, newshape: Any) -> Array:
    return xp.reshape(as_array(x), whole_numbers(newshape))


def ravel(x: Any) -> Array:
    x = as_array(x)
    return xp.reshape(x, x.size)


def expand_dims(x: Any, axis: Any) -> Array:
    x, axes = as_array(x), whole_numbers(axis)
    return xp.expand_dims(x, [canonicalize_axis(k, x.ndim + len(axes)) for k in axes])


def squeeze(x: Any, axis: Any = None) -> Array:
    return xp.squeeze(as_array(x), None if axis is None else whole_numbers(axis))


def transpose(x: Any, axes: Any = None) -> Array:
    return as_array(x).T if axes is None else xp.permute_dims(as_array(x), whole_numbers(axes))


def moveaxis(x: Any, source: Any, destination: Any) -> Array:
    return xp.moveaxis(as_array(x), whole_numbers(source), whole_numbers(destination))


def swapaxes(x: Any, axis1: int, axis2: int) -> Array:
    x = as_array(x)
    order, a, b = list(range(x.ndim)), canonicalize_axis(axis1, x.ndim), canonicalize_axis(axis2, x.ndim)
    order[a], order[b] = b, a
    return xp.permute_dims(x, order)


def broadcast_to(x: Any, shape: Any) -> Array:
    return xp.broadcast_to(as_array(x), whole_numbers(shape))


def flip(x: Any, axis: Any = None) -> Array:
    return xp.flip(as_array(x), axis=None if axis is None else whole_numbers(axis))


def rot90(array: Any, k: int = 1, axes: Sequence[int] = (0, 1)) -> Array:
    x = as_array(array)
    if x.ndim < 2:
        raise ValueError(f"Input array must have at least 2 dimensions. Received: array.ndim={x.ndim}")
    if len(axes) != 2 or axes[0] % x.ndim == axes[1] % x.ndim:
        raise ValueError(f"Invalid axes: {axes}. Axes must be a tuple of two different dimensions.")
    for _ in range(k % 4):
        x = swapaxes(xp.flip(x, axis=axes[1]), *axes)
    return x


def roll(x: Any, shift: Any, axis: Any = None) -> Array:
    x = as_array(x)
    if axis is None:
        return xp.reshape(roll(ravel(x), shift, 0), x.shape)
    if isinstance(shift, int | list | tuple) or not xp._core._is_traced(as_array(shift)):
        shifts, axes = normalize_shift_and_axis(whole_numbers(shift), whole_numbers(axis))
        return xp.roll(x, shifts, axis=axes)
    for own, along in zip(*normalize_shift_and_axis(list(ravel(shift)), whole_numbers(axis)), strict=True):
        x = xp.take(x, (xp.arange(x.shape[along], device=x.device) - own) % x.shape[along], axis=along)
    return as_array(x)


def view(x: Any, dtype: Any = None) -> Array:
    return as_array(x) if dtype is None else xp.bitcast(as_array(x), element_type(dtype))


def diag(x: Any, k: int = 0) -> Array:
    return xp.diag(as_array(x), k)


def diagonal(x: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    return xp.diagonal(as_array(x), offset, axis1, axis2)


def _as_matrices(x: Any) -> Array:
    x = as_array(x)
    return xp.broadcast_to(x, (len(x), len(x))) if x.ndim == 1 else x


def tril(x: Any, k: int = 0) -> Array:
    return xp.tril(_as_matrices(x), k=int(k))


def triu(x: Any, k: int = 0) -> Array:
    return xp.triu(_as_matrices(x), k=int(k))


def concatenate(xs: Any, axis: int | None = 0) -> Array:
    return xp.concat(arrays(*xs), axis=axis)


def append(x1: Any, x2: Any, axis: int | None = None) -> Array:
    return concatenate([x1, x2], axis)


def stack(x: Any, axis: int = 0) -> Array:
    return xp.stack(arrays(*x), axis=axis)


def hstack(xs: Any) -> Array:
    parts = [x[None] if x.ndim == 0 else x for x in arrays(*xs)]
    return xp.concat(parts, axis=min(parts[0].ndim - 1, 1))


def vstack(xs: Any) -> Array:
    return xp.concat([xp.reshape(x, (1, x.size)) if x.ndim < 2 else x for x in arrays(*xs)])


def column_stack(xs: Any) -> Array:
    return xp.concat([xp.reshape(x, (x.size, 1)) if x.ndim < 2 else x for x in arrays(*xs)], axis=1)


def split(x: Any, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    is_count = isinstance(indices_or_sections, int) or getattr(indices_or_sections, "ndim", 1) == 0
    return xp.split(as_array(x), int(indices_or_sections) if is_count else whole_numbers(indices_or_sections), axis)


def repeat(x: Any, repeats: Any, axis: int | None = None) -> Array:
    counts = whole_numbers(repeats)
    return xp.repeat(as_array(x), counts[0] if len(counts) == 1 else as_array(counts), axis=axis)


def tile(x: Any, repeats: Any) -> Array:
    return xp.tile(as_array(x), whole_numbers(repeats))


def pad(x: Any, pad_width: Any, mode: str = "constant", constant_values: Any = None) -> Array:
    if constant_values is not None and mode != "constant":
        raise ValueError(f"Argument `constant_values` can only be provided when `mode == 'constant'`. Received: {mode}")
    x = as_array(x)
    if isinstance(pad_width, int) or not hasattr(pad_width[0], "__len__"):
        pad_width = [pad_width]
    widths = [(pair[0], pair[-1]) for pair in map(whole_numbers, pad_width)]
    if constant_values is None or isinstance(constant_values, int | float):
        return xp.pad(x, widths, mode, constant_values=constant_values or 0)
    is_inside = xp.pad(xp.ones_like(x, dtype=xp.bool), widths)
    return xp.where(is_inside, xp.pad(x, widths), as_array(constant_values, x.dtype))
