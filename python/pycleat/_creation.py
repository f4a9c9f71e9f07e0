"""The standard's constants, and its functions that make arrays."""

import math
from collections.abc import Sequence
from typing import Literal

from pycleat import _core
from pycleat._core import Array, Device, DType, astype, full
from pycleat._dtypes import complex64, finfo, float32, int64, isdtype

__all__ = [
    "arange", "e", "empty", "empty_like", "eye", "full_like", "inf", "linspace", "meshgrid", "nan", "newaxis", "ones",
    "ones_like", "pi", "zeros", "zeros_like",
]  # fmt: skip

e, inf, nan, pi, newaxis = math.e, math.inf, math.nan, math.pi, None
Shape = int | Sequence[int]


def zeros(shape: Shape, *, dtype: DType | None = None, device: Device | None = None) -> Array:
    return full(shape, 0.0, dtype=dtype, device=device)


def ones(shape: Shape, *, dtype: DType | None = None, device: Device | None = None) -> Array:
    return full(shape, 1.0, dtype=dtype, device=device)


def full_like(x: Array, /, fill_value: complex, *, dtype: DType | None = None, device: Device | None = None) -> Array:
    return full(x.shape, fill_value, dtype=dtype or x.dtype, device=device or x.device)


def zeros_like(x: Array, /, *, dtype: DType | None = None, device: Device | None = None) -> Array:
    return full_like(x, 0, dtype=dtype, device=device)


def ones_like(x: Array, /, *, dtype: DType | None = None, device: Device | None = None) -> Array:
    return full_like(x, 1, dtype=dtype, device=device)


# A constant takes no memory until it is written.
empty, empty_like = zeros, zeros_like


def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    *,
    dtype: DType | None = None,
    device: Device | None = None,
) -> Array:
    if stop is None:
        start, stop = 0, start
    is_whole = all(hasattr(number, "__index__") for number in (start, stop, step))
    return _core._arange(start, stop, step, dtype or (int64 if is_whole else float32), device)


def linspace(
    start: complex,
    stop: complex,
    /,
    num: int,
    *,
    dtype: DType | None = None,
    device: Device | None = None,
    endpoint: bool = True,
) -> Array:
    dtype = dtype or (complex64 if isinstance(start + stop, complex) else float32)
    if num < 0:
        raise ValueError(f"cleat: linspace cannot give {num} values")

    def part(first: float, last: float, real: DType) -> Array:
        return _core._linspace(first, last, num if endpoint else num + 1, real, device)[:num]

    if not isdtype(dtype, "complex floating"):
        if isinstance(start, complex) or isinstance(stop, complex):
            raise TypeError("cleat: linspace would drop an imaginary part")
        return part(start, stop, dtype)
    parts = [part(start.real, stop.real, finfo(dtype).dtype), part(start.imag, stop.imag, finfo(dtype).dtype)]
    return _core.bitcast(_core.stack(parts, axis=-1), dtype)[:, 0]


def eye(
    n_rows: int, n_cols: int | None = None, /, *, k: int = 0, dtype: DType | None = None, device: Device | None = None
) -> Array:
    shape = zeros((n_rows, n_rows if n_cols is None else n_cols), device=device).shape
    return astype(arange(shape[1], device=device) - arange(shape[0], device=device)[:, None] == k, dtype or float32)


def meshgrid(*arrays: Array, indexing: Literal["xy", "ij"] = "xy") -> tuple[Array, ...]:
    return tuple(_core._meshgrid(arrays, indexing))
