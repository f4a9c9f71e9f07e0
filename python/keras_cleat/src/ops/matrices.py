"""The part of `linalg` that layers, initializers and optimizers use."""

import math
from collections.abc import Callable
from typing import Any, NoReturn

from keras.src.backend.common.backend_utils import canonicalize_axis

import pycleat as xp
from keras_cleat.src.gradients import differentiated
from keras_cleat.src.tensor import Leaves, as_array, cast, counting, floats, whole_numbers
from pycleat import Array
from pycleat._formulas import widened


def _missing(name: str) -> Callable[..., NoReturn]:
    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError(f"cleat: {name} is not available, since cleat has no factorisations and no FFT yet")

    return refuse


_FACTORISING = "cholesky cholesky_inverse det eig eigh inv lstsq lu_factor matrix_rank pinv solve solve_triangular svd"
TABLE = {name: _missing(name) for name in _FACTORISING.split()}


def _vector_norm(x: Array, order: Any, axes: Any) -> Array:
    if order in (None, 2):
        return xp.norm(x, axis=axes, keepdims=True)
    if order in (math.inf, -math.inf):
        return (xp.max if order > 0 else xp.min)(xp.abs(x), axis=axes, keepdims=True)
    if order == 0:
        return xp.count_nonzero(x, axis=axes, keepdims=True)
    return xp.pow(xp.sum(xp.abs(x) ** order, axis=axes, keepdims=True), 1 / order)


def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Array:
    x = floats(x)
    axes = [canonicalize_axis(k, x.ndim) for k in (range(x.ndim) if axis is None else whole_numbers(axis))]
    if len(axes) == 1 and isinstance(ord, str):
        raise ValueError(f"Invalid `ord` argument for vector norm. Received: ord={ord}")
    if len(axes) == 1 or ord is None or (len(axes) == 2 and ord == "fro"):
        found = _vector_norm(widened(x), None if ord == "fro" else ord, axes)
    elif len(axes) == 2 and ord in (1, -1, math.inf, -math.inf):
        summed, other = axes if abs(ord) == 1 else reversed(axes)
        found = _vector_norm(_vector_norm(widened(x), 1, summed), math.copysign(math.inf, ord), other)
    elif len(axes) == 2 and ord in (2, -2, "nuc"):
        _missing(f"the matrix norm {ord!r}")()
    else:
        raise ValueError(f"Invalid `ord` argument for a norm over the axes {axes}. Received: ord={ord}")
    return cast(found if keepdims else xp.squeeze(found, axes), xp.finfo(x.dtype).dtype)


def matrix_power(a: Any, n: int) -> Array:
    a = as_array(a)
    if n < 0:
        _missing("a negative matrix_power")()
    if n == 0:
        return xp.broadcast_to(xp.eye(a.shape[-1], dtype=a.dtype, device=a.device), a.shape)
    half = a if n == 1 else matrix_power(a @ a, n // 2)
    return half @ a if n > 1 and n % 2 else half


def qr(x: Any, mode: str = "reduced") -> tuple[Array, Array]:
    """By Householder's reflections, a column at a time, with LAPACK's signs."""
    if mode not in ("reduced", "complete"):
        raise ValueError(
            f"`mode` argument value not supported. Expected one of {{'reduced', 'complete'}}. Received: mode={mode}"
        )
    x = floats(x)
    *batch, height, width = x.shape
    rows, columns = counting(height)[:, None], counting(width)

    def reflected(matrix: Array, v: Array) -> Array:
        return matrix - v * xp.sum(v * matrix, axis=-2, keepdims=True)

    def eliminate(r: Array, k: Array) -> tuple[Array, Array]:
        column = xp.where(rows >= k, xp.take(r, k[None], axis=-1), 0)
        v = column + xp.where(rows == k, xp.copysign(xp.norm(column, axis=-2, keepdims=True), column), 0)
        is_done = xp.all((rows == k) | (column == 0), axis=-2, keepdims=True)
        v = xp.where(is_done, 0, v * (math.sqrt(2) / xp.norm(v, axis=-2, keepdims=True)))
        return reflected(r, v), v

    r, vectors = xp.scan(eliminate, widened(x), columns[: min(height, width)])
    kept = height if mode == "complete" else min(height, width)
    identity = xp.broadcast_to(cast(rows == counting(kept), r.dtype), (*batch, height, kept))
    q, _ = xp.scan(lambda q, v: (reflected(q, v), None), identity, vectors, reverse=True)
    return cast(q, x.dtype), cast(xp.triu(r[..., :kept, :]), x.dtype)


def jvp(fun: Callable[..., Any], primals: Any, tangents: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """A gradient is linear in its cotangent, and so its own gradient by that is the product with the Jacobian."""
    given, directions = Leaves(primals), Leaves(tangents).arrays
    result = fun(*given.rebuilt(given.arrays))
    outputs = Leaves(result[0] if has_aux else result)

    def inner(first: list[Array], second: list[Array]) -> Array:
        return xp.sum(xp.stack([xp.sum(a * b) for a, b in zip(first, second, strict=True)]))

    def along(cotangents: list[Array]) -> tuple[Array, None]:
        def weighted(own: list[Array]) -> tuple[Array, None]:
            found = fun(*given.rebuilt(own))
            return inner(Leaves(found[0] if has_aux else found).arrays, cotangents), None

        return inner(differentiated(weighted, given.arrays)[2], directions), None

    slopes = outputs.rebuilt(differentiated(along, [xp.zeros_like(y) for y in outputs.arrays])[2])
    return (result[0], slopes, result[1]) if has_aux else (result, slopes)
