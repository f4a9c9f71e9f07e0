"""The operators that make, rearrange and index tensors."""

import itertools
import math
from typing import Any

import numpy

import pycleat as xp
from pycleat import Array
from pycleat._scattering import scattered
from pycleat.onnx._values import (
    MOST_ON_HOST,
    converted,
    counting,
    element_type,
    integers,
    is_integer,
    namespace,
    operator,
)


@operator("Constant")
def _constant(
    value: Any = None, value_float: Any = None, value_floats: Any = None, value_int: Any = None, value_ints: Any = None
) -> Any:
    if value is not None:
        return value
    if value_float is not None or value_floats is not None:
        return numpy.array(value_floats if value_float is None else value_float, numpy.float32)
    return numpy.array(value_ints if value_int is None else value_int, numpy.int64)


@operator("ConstantOfShape", known=(0,))
def _constant_of_shape(shape: Any, value: Any = None) -> Any:
    return numpy.broadcast_to(numpy.float32(0) if value is None else value.reshape(()), integers(shape))


@operator("Shape", takes="types")
def _shape(x: Any, start: int = 0, end: int | None = None) -> Any:
    return numpy.array(x.shape[start:end], numpy.int64)


@operator("Size", takes="types")
def _size(x: Any) -> Any:
    return numpy.array(x.size, numpy.int64)


@operator("Range", known=(0, 1, 2))
def _range(start: Any, limit: Any, delta: Any, stash_type: int = 1) -> Any:
    count = max(math.ceil((limit.item() - start.item()) / delta.item()), 0)
    return (start.item() + numpy.arange(count) * delta.item()).astype(start.dtype)


@operator("EyeLike", takes="types")
def _eye_like(x: Any, dtype: int | None = None, k: int = 0) -> Any:
    return converted(numpy.eye(x.shape[0], x.shape[1], k, bool), x.dtype if dtype is None else element_type(dtype))


@operator("Reshape", known=(1,))
def _reshape(x: Any, shape: Any, allowzero: int = 0) -> Any:
    return namespace(x).reshape(x, [n if n or allowzero else x.shape[k] for k, n in enumerate(integers(shape))])


@operator("Flatten")
def _flatten(x: Any, axis: int = 1) -> Any:
    return namespace(x).reshape(x, (math.prod(x.shape[:axis]), math.prod(x.shape[axis:])))


@operator("Squeeze", known=(1,))
def _squeeze(x: Any, axes: Any = None) -> Any:
    return namespace(x).squeeze(x, None if axes is None else tuple(integers(axes)))


@operator("Unsqueeze", known=(1,))
def _unsqueeze(x: Any, axes: Any) -> Any:
    return namespace(x).expand_dims(x, tuple(integers(axes)))


@operator("Transpose")
def _transpose(x: Any, perm: Any = None) -> Any:
    return x.T if perm is None else namespace(x).permute_dims(x, perm)


@operator("Expand", known=(1,))
def _expand(x: Any, shape: Any) -> Any:
    return namespace(x).broadcast_to(x, numpy.broadcast_shapes(x.shape, integers(shape)))


@operator("Tile", known=(1,))
def _tile(x: Any, repeats: Any) -> Any:
    return namespace(x).tile(x, integers(repeats))


@operator("Concat")
def _concat(*parts: Any, axis: int) -> Any:
    return namespace(*parts).concat(parts, axis=axis)


def _along(x: Any, axis: int, part: slice) -> Any:
    return x[(slice(None),) * range(x.ndim)[axis] + (part,)]


@operator("Split", known=(1,))
def _split(x: Any, split: Any = None, axis: int = 0, num_outputs: int = 1) -> tuple[Any, ...]:
    sizes = [-(-x.shape[axis] // num_outputs)] * num_outputs if split is None else integers(split)
    return tuple(
        _along(x, axis, slice(end - n, end)) for n, end in zip(sizes, itertools.accumulate(sizes), strict=True)
    )


@operator("Slice", known=(1, 2, 3, 4))
def _slice(x: Any, starts: Any, ends: Any, axes: Any = None, steps: Any = None) -> Any:
    axes = range(len(starts)) if axes is None else axes
    steps = [1] * len(starts) if steps is None else steps
    for start, end, axis, step in zip(*map(integers, (starts, ends, axes, steps)), strict=True):
        x = _along(x, axis, slice(max(start, -x.shape[axis]), end, step))
    return x


@operator("Pad", takes="device", known=(1, 2, 3))
def _pad(x: Array, pads: Any, value: Any = None, axes: Any = None, mode: str = "constant") -> Array:
    widths, amounts = [(0, 0)] * x.ndim, integers(pads)
    for k, axis in enumerate(range(x.ndim) if axes is None else integers(axes)):
        widths[axis] = amounts[k], amounts[k + len(amounts) // 2]

    def cropped(y: Array) -> Array:
        return y[(*(slice(max(-before, 0), after if after < 0 else None) for before, after in widths), ...)]

    added = [(max(before, 0), max(after, 0)) for before, after in widths]
    if mode != "constant":
        return xp.pad(cropped(x), added, mode)
    return cropped(xp.pad(x, added, constant_values=0 if value is None or value.size == 0 else value.item()))


@operator("Trilu", takes="device", known=(1,))
def _triangle(x: Array, k: Any = None, upper: int = 1) -> Array:
    return (xp.triu if upper else xp.tril)(x, k=0 if k is None else k.item())


@operator("Gather", takes="types")
def _gather(x: Any, indices: Any, axis: int = 0) -> Any:
    if isinstance(x, Array) and not isinstance(indices, Array) and indices.ndim == 0:
        return x[(slice(None),) * range(x.ndim)[axis] + (int(indices), ...)]
    if namespace(x, indices) is numpy and indices.size <= MOST_ON_HOST:
        return numpy.take(x, indices, axis)
    device = next((each.device for each in (x, indices) if isinstance(each, Array)), None)
    return xp.take(xp.asarray(x, device=device), xp.asarray(indices, device=device), axis=axis)


def _places(indices: Array, axis: int) -> list[Array]:
    """The whole index of each element that `indices` names along one axis."""
    places = [
        xp.reshape(counting(n, indices), (n,) + (1,) * (indices.ndim - 1 - k)) for k, n in enumerate(indices.shape)
    ]
    places[axis] = indices
    return places


@operator("GatherElements", takes="device")
def _gather_elements(x: Array, indices: Array, axis: int = 0) -> Array:
    return x[tuple(_places(indices, axis))]


@operator("GatherND", takes="device")
def _gather_nd(x: Array, indices: Array, batch_dims: int = 0) -> Array:
    batch = _places(indices, -1)[:batch_dims]
    return x[tuple(each[..., 0] for each in batch) + xp.unstack(indices, axis=-1)]


@operator("ScatterND", takes="device")
def _scatter_nd(x: Array, indices: Array, updates: Array, reduction: str = "none") -> Array:
    if reduction != "mean":
        return scattered(x, indices, updates, None if reduction == "none" else reduction)
    wide = xp.int64 if is_integer(x) else xp.result_type(x, xp.float32)
    sums = scattered(xp.astype(x, wide), indices, xp.astype(updates, wide), "add")
    counts = scattered(xp.ones_like(sums), indices, xp.ones_like(updates, dtype=wide), "add")
    return xp.astype(sums // counts if is_integer(x) else sums / counts, x.dtype)


@operator("ScatterElements", takes="device")
def _scatter_elements(x: Array, indices: Array, updates: Array, axis: int = 0, reduction: str = "none") -> Any:
    return _scatter_nd(x, xp.stack(xp.broadcast_arrays(*_places(indices, axis)), axis=-1), updates, reduction)


@operator("OneHot", takes="device", known=(1,))
def _one_hot(indices: Array, depth: Any, values: Array, axis: int = -1) -> Array:
    own, count = xp.astype(indices, xp.int64)[..., None], int(depth.item())
    is_on = xp.where(own < 0, own + count, own) == counting(count, indices)
    return xp.moveaxis(xp.where(is_on, values[1], values[0]), -1, axis)


@operator("NonZero", known=(0,))
def _nonzero(x: Any) -> Any:
    return numpy.argwhere(x).T.astype(numpy.int64)
