"""NumPy's gathers, sorts and searches."""

import math
from collections.abc import Callable
from typing import Any

from keras.src.backend.common.backend_utils import vectorize_impl

import pycleat as xp
from keras_cleat.src.ops import control
from keras_cleat.src.ops.shapes import ravel
from keras_cleat.src.tensor import Tensor, arrays, as_array, cast, counting, whole_numbers
from pycleat import Array


def _indices(given: Any) -> Array:
    indices = as_array(given)
    return indices if xp.isdtype(indices.dtype, "integral") else cast(indices, xp.int32)


def take(x: Any, indices: Any, axis: int | None = None) -> Array:
    return xp.take(as_array(x), _indices(indices), axis=axis)


def take_along_axis(x: Any, indices: Any, axis: int | None = None) -> Array:
    if axis is None:
        return xp.take(as_array(x), ravel(_indices(indices)))
    return xp.take_along_axis(as_array(x), _indices(indices), axis=axis)


def sort(x: Any, axis: int | None = -1) -> Array:
    return xp.sort(ravel(x)) if axis is None else xp.sort(as_array(x), axis=axis)


def argsort(x: Any, axis: int | None = -1) -> Array:
    x = as_array(x)
    return as_array(xp.argsort(ravel(x)) if axis is None or x.ndim == 0 else xp.argsort(x, axis=axis))


def searchsorted(sorted_sequence: Any, values: Any, side: Any = "left") -> Array:
    ordered, wanted = arrays(sorted_sequence, values)
    if ordered.ndim != 1:
        raise ValueError(
            "`searchsorted` only supports 1-D sorted sequences. You can use `keras.ops.vectorized_map` to extend it to "
            f"N-D sequences. Received: sorted_sequence.shape={ordered.shape}"
        )
    return as_array(xp.searchsorted(ordered, wanted, side=side))


def digitize(x: Any, bins: Any) -> Array:
    x, bins = arrays(x, bins)
    if len(bins) == 0:
        return xp.zeros_like(x, dtype=xp.int32)
    falling = len(bins) - searchsorted(xp.flip(bins), x, "right")
    return xp.where(bins[-1] >= bins[0], searchsorted(bins, x, "right"), falling)


def nonzero(x: Any) -> tuple[Array, ...]:
    return tuple(map(as_array, xp.nonzero(as_array(x))))


def isin(x1: Any, x2: Any, assume_unique: bool = False, invert: bool = False) -> Array:
    wanted, among = arrays(x1, x2)
    return xp.isin(wanted, among, invert=invert)


def unravel_index(indices: Any, shape: Any) -> tuple[Array, ...]:
    if None in shape:
        raise ValueError(f"`shape` argument cannot contain `None`. Received: shape={shape}")
    flat, extents = as_array(indices), whole_numbers(shape)
    wide = cast(flat, xp.int32)
    return tuple(cast(wide // math.prod(extents[k + 1 :]) % n, flat.dtype) for k, n in enumerate(extents))


def unique(
    x: Any,
    sorted: bool = True,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    size: int | None = None,
    fill_value: Any = None,
) -> Any:
    """With `size`, no shape depends on a value, and so it can be traced. Each NaN is distinct."""
    x = as_array(x)
    items = ravel(x) if axis is None else xp.moveaxis(x, axis, 0)
    count = len(items)
    rows, order = xp.reshape(items, (count, math.prod(items.shape[1:]))), counting(count)
    for column in reversed(range(rows.shape[1])):
        order = xp.take(order, xp.argsort(xp.take(rows[:, column], order)))
    rows = xp.take(rows, order, axis=0)
    differs = rows[1:] != rows[:-1]
    is_first = xp.concat([xp.ones(min(count, 1), dtype=xp.bool, device=x.device), xp.any(differs, axis=1)])
    groups = xp.cumulative_sum(is_first, dtype=xp.int32) - 1
    bounds = searchsorted(groups, counting((int(xp.sum(is_first)) if size is None else size) + 1))
    counts = xp.diff(bounds)
    firsts = xp.take(xp.pad(order, (0, 1)), bounds[:-1])
    values = xp.take(items, firsts, axis=0) if count else xp.zeros((len(firsts), *items.shape[1:]), dtype=x.dtype)
    if size is not None:
        filler = values[:1] if fill_value is None else as_array(fill_value, x.dtype)
        values = xp.where(xp.reshape(counts > 0, (size,) + (1,) * (items.ndim - 1)), values, filler)
    inverse = xp.take(groups, xp.argsort(order))
    results = [values if axis is None else xp.moveaxis(values, 0, axis)]
    results += [xp.where(counts > 0, firsts, firsts[:1])] * return_index
    results += [xp.reshape(inverse, x.shape) if axis is None else inverse] * return_inverse + [counts] * return_counts
    return tuple(results) if len(results) > 1 else results[0]


def _mapped(function: Callable[..., Any], in_axes: Any = 0) -> Callable[..., Any]:
    def each(*args: Any) -> Any:
        axes = [in_axes] * len(args) if isinstance(in_axes, int) else in_axes
        taken = {at: Tensor(xp.moveaxis(as_array(args[at]), k, 0)) for at, k in enumerate(axes) if k is not None}
        return control.map_(lambda own: function(*(own.get(at, given) for at, given in enumerate(args))), taken)

    return each


def vectorize(pyfunc: Callable[..., Any], *, excluded: Any = None, signature: str | None = None) -> Any:
    return vectorize_impl(pyfunc, _mapped, excluded=excluded, signature=signature)
