"""Keras's `linalg`."""

import math
from collections.abc import Callable
from typing import Any

from keras.src.backend.common.backend_utils import canonicalize_axis

import pycleat as xp
from keras_cleat.src.gradients import differentiated
from keras_cleat.src.tensor import Leaves, arrays, as_array, cast, floats, whole_numbers
from pycleat import Array, linalg


def _in_own_type(function: Callable[..., Any]) -> Callable[..., Any]:
    """cleat factors numbers of 16 bits as float32, and Keras expects their type back."""

    def called(*operands: Any) -> Any:
        given = arrays(*operands, at_least=float)
        found = function(*given)

        def narrowed(x: Array) -> Array:
            return cast(x, given[0].dtype) if x.dtype == xp.float32 and given[0].dtype != xp.complex64 else x

        return tuple(map(narrowed, found)) if isinstance(found, tuple) else narrowed(found)

    return called


TABLE = {name: _in_own_type(getattr(linalg, name)) for name in ("det", "eig", "inv", "lu_factor")}
TABLE["eigh"] = _in_own_type(lambda x: linalg.eigh((x + xp.conj(x.mT)) / 2))
_slogdet = _in_own_type(linalg.slogdet)


def cholesky(a: Any, upper: bool = False) -> Any:
    return _in_own_type(lambda x: linalg.cholesky(x, upper=upper))(a)


def cholesky_inverse(a: Any, upper: bool = False) -> Array:
    a = floats(a)
    identity = xp.broadcast_to(xp.eye(a.shape[-1], dtype=a.dtype, device=a.device), a.shape)
    inverse = solve_triangular(a, identity, lower=not upper)
    return xp.matmul(inverse, xp.conj(inverse.mT)) if upper else xp.matmul(xp.conj(inverse.mT), inverse)


def _for_vectors_too(solver: Callable[[Array, Array], Array]) -> Callable[..., Any]:
    return _in_own_type(lambda a, b: solver(a, b[..., None])[..., 0] if b.ndim == a.ndim - 1 else solver(a, b))


def solve(a: Any, b: Any) -> Any:
    return _for_vectors_too(linalg.solve)(a, b)


def solve_triangular(a: Any, b: Any, lower: bool = False) -> Any:
    return _for_vectors_too(lambda x, y: linalg.solve_triangular(x, y, lower=lower))(a, b)


def lstsq(a: Any, b: Any, rcond: float | None = None) -> Any:
    return _in_own_type(lambda x, y: linalg.lstsq(x, y, rtol=rcond).x)(a, b)


def pinv(x: Any, rcond: float | None = None) -> Any:
    return _in_own_type(lambda a: linalg.pinv(a, rtol=rcond))(x)


def matrix_rank(x: Any, tol: float | None = None) -> Array:
    x = floats(x)
    return xp.astype(linalg.matrix_rank(x) if tol is None else xp.sum(linalg.svdvals(x) > tol, axis=-1), xp.int32)


def svd(x: Any, full_matrices: bool = True, compute_uv: bool = True) -> Any:
    return _in_own_type(lambda a: linalg.svd(a, full_matrices=full_matrices) if compute_uv else linalg.svdvals(a))(x)


def qr(x: Any, mode: str = "reduced") -> Any:
    if mode not in ("reduced", "complete"):
        raise ValueError(
            f"`mode` argument value not supported. Expected one of {{'reduced', 'complete'}}. Received: mode={mode}"
        )
    return _in_own_type(lambda a: linalg.qr(a, mode=mode))(x)


def matrix_power(a: Any, n: int) -> Array:
    return linalg.matrix_power(floats(a) if n < 0 else as_array(a), n)


def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Array:
    x = floats(x)
    axes = tuple(canonicalize_axis(k, x.ndim) for k in (range(x.ndim) if axis is None else whole_numbers(axis)))
    if len(axes) == 1 and isinstance(ord, str):
        raise ValueError(f"Invalid `ord` argument for vector norm. Received: ord={ord}")
    if len(axes) == 1 or ord is None:
        found = linalg.vector_norm(x, axis=axes, ord=2 if ord is None else ord)
    elif len(axes) == 2 and ord in ("fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf):
        found = linalg.matrix_norm(xp.moveaxis(x, axes, (-2, -1)), ord=ord)
    else:
        raise ValueError(f"Invalid `ord` argument for a norm over the axes {axes}. Received: ord={ord}")
    return cast(xp.expand_dims(found, axes) if keepdims else found, xp.finfo(x.dtype).dtype)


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
