"""The functions that only arrange the arguments of those in _core."""

import functools
import math
from collections.abc import Sequence
from typing import Literal

import numpy

from pycleat import _core
from pycleat._core import Array, DType, astype, concat, full, moveaxis, reshape
from pycleat._dtypes import iinfo, isdtype, result_type
from pycleat._host import asarray

__all__ = [
    "allclose", "broadcast_arrays", "broadcast_shapes", "clip", "cumulative_prod", "cumulative_sum", "diff", "einsum",
    "isclose", "nonzero", "searchsorted", "tensordot", "unstack", "vecdot",
]  # fmt: skip


def as_arrays(x1: Array | complex, x2: Array | complex) -> tuple[Array, Array]:
    """A number becomes an array beside the other operand."""
    beside = x1 if isinstance(x1, Array) else x2
    if not isinstance(beside, Array):
        raise TypeError("cleat: at least one operand must be an array")
    first, second = (
        x if isinstance(x, Array) else asarray(x, dtype=result_type(beside, x), device=beside.device) for x in (x1, x2)
    )
    return first, second


def broadcast_shapes(*shapes: tuple[int, ...]) -> tuple[int, ...]:
    return functools.reduce(_core._broadcast_shapes, shapes, ())


def broadcast_arrays(*arrays: Array) -> tuple[Array, ...]:
    shape = broadcast_shapes(*(x.shape for x in arrays))
    return tuple(_core.broadcast_to(x, shape) for x in arrays)


def unstack(x: Array, /, *, axis: int = 0) -> tuple[Array, ...]:
    return tuple(moveaxis(x, axis, 0))


def clip(x: Array, /, min: Array | float | None = None, max: Array | float | None = None) -> Array:
    if isdtype(x.dtype, "integral"):
        min = None if isinstance(min, int) and min < iinfo(x).min else min
        max = None if isinstance(max, int) and max > iinfo(x).max else max
    raised = x if min is None else _core.maximum(x, min)
    result = raised if max is None else _core.minimum(raised, max)
    keeps_type = isdtype(result.dtype, "integral") or not isdtype(x.dtype, "integral")
    return astype(result, x.dtype if keeps_type else result.dtype)


def _cumulative(x: Array, axis: int | None, dtype: DType | None, include_initial: bool, neutral: int) -> Array:
    if axis is None and x.ndim > 1:
        raise ValueError(f"cleat: a running total of the shape {x.shape} needs an axis")
    axis = axis or 0
    terms = astype(x[None] if x.ndim == 0 else x, dtype or x.dtype, copy=False)
    totals = _core._cumulative(terms, axis, neutral == 1)
    totals = astype(totals, dtype or totals.dtype, copy=False)
    if not include_initial:
        return totals
    shape = list(totals.shape)
    shape[axis] = 1
    return concat([full(shape, neutral, dtype=totals.dtype, device=x.device), totals], axis=axis)


def cumulative_sum(
    x: Array, /, *, axis: int | None = None, dtype: DType | None = None, include_initial: bool = False
) -> Array:
    return _cumulative(x, axis, dtype, include_initial, 0)


def cumulative_prod(
    x: Array, /, *, axis: int | None = None, dtype: DType | None = None, include_initial: bool = False
) -> Array:
    return _cumulative(x, axis, dtype, include_initial, 1)


def diff(
    x: Array, /, *, axis: int = -1, n: int = 1, prepend: Array | None = None, append: Array | None = None
) -> Array:
    parts = [part for part in (prepend, x, append) if part is not None]
    return _core._diff(x if len(parts) == 1 else concat(parts, axis=axis), n, axis)


def nonzero(x: Array, /) -> tuple[Array, ...]:
    return tuple(_core._nonzero(x))


def searchsorted(
    x1: Array, x2: Array | float, /, *, side: Literal["left", "right"] = "left", sorter: Array | None = None
) -> Array:
    ordered = x1 if sorter is None else _core.take(x1, sorter)
    if not isinstance(x2, Array):
        exact = x1.device.has_fp64 and isinstance(x2, float) and isdtype(x1.dtype, "integral")
        x2 = asarray(numpy.asarray(x2), device=x1.device) if exact or isinstance(x2, int) else as_arrays(x1, x2)[1]
    return _core._searchsorted(ordered, x2, side)


def isclose(
    a: Array | complex, b: Array | complex, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Array:
    return _core._isclose(*as_arrays(a, b), rtol, atol, equal_nan)


def allclose(
    a: Array | complex, b: Array | complex, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> bool:
    return bool(_core.all(isclose(a, b, rtol, atol, equal_nan)))


def einsum(subscripts: str, /, *operands: Array) -> Array:
    return _core._einsum(subscripts, operands)


def tensordot(x1: Array, x2: Array, /, *, axes: int | tuple[Sequence[int], Sequence[int]] = 2) -> Array:
    if isinstance(axes, int):
        if not 0 <= axes <= min(x1.ndim, x2.ndim):
            raise ValueError(f"cleat: tensordot of {x1.shape} and {x2.shape} cannot sum over {axes} axes")
        axes = range(-axes, 0), range(axes)
    count = len(axes[0])
    left, right = moveaxis(x1, axes[0], range(-count, 0)), moveaxis(x2, axes[1], range(count))
    rows, inner, columns = left.shape[: x1.ndim - count], right.shape[:count], right.shape[count:]
    if left.shape[len(rows) :] != inner:
        raise ValueError(f"cleat: tensordot of {x1.shape} and {x2.shape}: the axes {axes} differ in size")
    sizes = [math.prod(shape) for shape in (rows, inner, columns)]
    return reshape(reshape(left, sizes[:2]) @ reshape(right, sizes[1:]), rows + columns)


def vecdot(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    left, right = moveaxis(x1, axis, -1), moveaxis(x2, axis, -1)
    if left.shape[-1] != right.shape[-1]:
        raise ValueError(f"cleat: vecdot of {x1.shape} and {x2.shape}: axis {axis} differs in size")
    return astype(_core.sum(_core.conj(left) * right, axis=-1), result_type(x1, x2), copy=False)
