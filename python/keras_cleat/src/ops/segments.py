"""Keras's `math`, but for the special functions and the transforms."""

import math
from collections.abc import Callable
from typing import Any

import pycleat as xp
from keras_cleat.src.ops.matrices import _slogdet
from keras_cleat.src.ops.scattering import scatter_update
from keras_cleat.src.tensor import arrays, as_array, cast, floats, whole_numbers
from pycleat import Array
from pycleat._formulas import widened


def _neutral(reduction: str, x: Array) -> float:
    if reduction in ("add", "mul"):
        return reduction == "mul"
    if xp.isdtype(x.dtype, "integral"):
        return xp.iinfo(x).min if reduction == "max" else xp.iinfo(x).max
    return -math.inf if reduction == "max" else math.inf


def _by_segments(reduction: str) -> Callable[..., Array]:
    def reduced(data: Any, segment_ids: Any, num_segments: int | None = None, sorted: bool = False) -> Array:
        x, ids = as_array(data), as_array(segment_ids, xp.int32)
        count = int(xp.max(ids)) + 1 if num_segments is None else int(num_segments)
        start = xp.full((count + 1, *x.shape[ids.ndim :]), _neutral(reduction, x), dtype=x.dtype, device=x.device)
        rows = xp.where((ids >= 0) & (ids < count), ids, count)  # as Keras has it, the others are dropped
        return scatter_update(start, rows[..., None], x, reduction)[:count]

    return reduced


_REDUCTIONS = {"sum": "add", "prod": "mul", "max": "max", "min": "min"}
TABLE = {f"segment_{name}": _by_segments(reduction) for name, reduction in _REDUCTIONS.items()}


def logdet(x: Any) -> Any:
    return _slogdet(x)[1]


def top_k(x: Any, k: int, sorted: bool = True, is_stable: bool = True) -> tuple[Array, Array]:
    values, indices = xp.topk(as_array(x), int(k))
    return values, as_array(indices)


def in_top_k(targets: Any, predictions: Any, k: int) -> Array:
    scores = as_array(predictions)
    own = xp.take_along_axis(scores, as_array(targets, xp.int32)[..., None])
    return (xp.count_nonzero(scores > own, axis=-1) < k) & ~xp.isnan(own[..., 0])


def logsumexp(x: Any, axis: Any = None, keepdims: bool = False) -> Array:
    x = floats(x)
    return cast(xp.logsumexp(x, axis=None if axis is None else whole_numbers(axis), keepdims=keepdims), x.dtype)


def cdist(x: Any, y: Any) -> Array:
    a, b = arrays(x, y, at_least=float)
    if a.ndim < 2 or b.ndim < 2:
        raise ValueError("`cdist` inputs must have rank >= 2")
    if a.shape[-1] != b.shape[-1]:
        raise ValueError("Last dimension of inputs to `cdist` must match")
    distances = xp.compile(lambda p, q: xp.norm(p[..., None, :] - q[..., None, :, :], axis=-1))  # stores no pairs
    return cast(distances(widened(a), b), a.dtype)


def extract_sequences(x: Any, sequence_length: int, sequence_stride: int) -> Array:
    return xp.sliding_window_view(as_array(x), sequence_length, -1)[..., ::sequence_stride, :]
