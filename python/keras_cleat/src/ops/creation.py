"""NumPy's functions that make tensors."""

from typing import Any

import numpy

import pycleat as xp
from keras_cleat.src import devices
from keras_cleat.src.tensor import (
    arrays,
    as_array,
    cast,
    counting,
    element_type,
    result_type,
    whole_numbers,
)
from pycleat import Array
from pycleat._formulas import widened


def array(x: Any, dtype: Any = None) -> Array:
    return as_array(x, dtype)


def copy(x: Any) -> Array:
    return as_array(x)


def full(shape: Any, fill_value: Any, dtype: Any = None) -> Array:
    return xp.broadcast_to(as_array(fill_value, element_type(dtype)), whole_numbers(shape))


def zeros(shape: Any, dtype: Any = None) -> Array:
    return xp.zeros(whole_numbers(shape), dtype=element_type(dtype), device=devices.current())


def ones(shape: Any, dtype: Any = None) -> Array:
    return xp.ones(whole_numbers(shape), dtype=element_type(dtype), device=devices.current())


def full_like(x: Any, fill_value: Any, dtype: Any = None) -> Array:
    x = as_array(x)
    return full(x.shape, fill_value, dtype or x.dtype)


def zeros_like(x: Any, dtype: Any = None) -> Array:
    x = as_array(x)
    return zeros(x.shape, dtype or x.dtype)


def ones_like(x: Any, dtype: Any = None) -> Array:
    x = as_array(x)
    return ones(x.shape, dtype or x.dtype)


TABLE = {"empty": zeros}


def arange(start: Any, stop: Any = None, step: Any = None, dtype: Any = None) -> Array:
    bounds = [x if type(x) in (int, float) else as_array(x) for x in (start, stop, step) if x is not None]
    own = element_type(dtype) if dtype else result_type(*bounds, int)
    start, stop, step = (x if x is None or type(x) in (int, float) else as_array(x).item() for x in (start, stop, step))
    is_whole = all(not isinstance(x, float) for x in (start, stop, step))
    values = xp.arange(
        start, stop, 1 if step is None else step, dtype=xp.int64 if is_whole else xp.float32, device=devices.current()
    )
    return cast(values, own)


def _diagonals(rows: int, columns: int | None) -> Array:
    """The diagonal that each element of a matrix is on."""
    if any(isinstance(x, float) or "float" in str(getattr(x, "dtype", "")) for x in (rows, columns)):
        raise TypeError(f"cleat: a matrix has a whole number of rows and columns. Received: N={rows}, M={columns}")
    return counting(int(rows if columns is None else columns)) - counting(int(rows))[:, None]


def eye(N: int, M: int | None = None, k: Any = 0, dtype: Any = None) -> Array:
    return cast(_diagonals(N, M) == as_array(k), element_type(dtype))


def identity(n: int, dtype: Any = None) -> Array:
    return eye(n, dtype=dtype)


def tri(N: int, M: int | None = None, k: Any = 0, dtype: Any = None) -> Array:
    return cast(_diagonals(N, M) <= as_array(k), element_type(dtype))


def linspace(
    start: Any, stop: Any, num: int = 50, endpoint: bool = True, retstep: bool = False, dtype: Any = None, axis: int = 0
) -> Any:
    if (num := int(num)) < 0:
        raise ValueError(f"`num` must be a non-negative integer. Received: num={num}")
    first, last = xp.broadcast_arrays(*arrays(start, stop, at_least=float))
    own, parts = element_type(dtype) if dtype else first.dtype, num - 1 if endpoint else num
    first, last = widened(first), widened(last)
    step = (last - first) / parts if parts > 0 else xp.full_like(first, xp.nan)
    index = xp.reshape(counting(num), (num,) + (1,) * first.ndim)
    values = xp.where(index == 0, first, xp.where(index == parts, last, first + index * step))
    values = cast(xp.moveaxis(xp.floor(values) if xp.isdtype(own, "integral") else values, 0, axis), own)
    return (values, step) if retstep else values


def logspace(
    start: Any, stop: Any, num: int = 50, endpoint: bool = True, base: Any = 10, dtype: Any = None, axis: int = 0
) -> Array:
    exponents = linspace(start, stop, num, endpoint, axis=axis)
    return as_array(xp.pow(as_array(base, exponents.dtype), exponents), dtype)


def bartlett(x: Any) -> Array:
    return as_array(numpy.bartlett(int(x)), element_type(None))


def kaiser(x: Any, beta: Any) -> Array:
    return as_array(numpy.kaiser(int(x), float(beta)), element_type(None))


def meshgrid(*x: Any, indexing: Any = "xy") -> list[Array]:
    return list(xp.meshgrid(*(xp.reshape(as_array(each), -1) for each in x), indexing=indexing))


def vander(x: Any, N: int | None = None, increasing: bool = False) -> Array:
    (x,) = arrays(x, at_least=int)
    powers = counting(len(x) if N is None else N)
    return xp.pow(x[:, None], cast(powers if increasing else xp.flip(powers), x.dtype))
