"""The array API standard's linear algebra, with SciPy's triangular and LU solves and NumPy's least squares."""

import math
from typing import NamedTuple

from pycleat import _core
from pycleat._composed import tensordot as tensordot
from pycleat._composed import vecdot as vecdot
from pycleat._core import Array, DType
from pycleat._core import cross as cross
from pycleat._core import matmul as matmul
from pycleat._core import matrix_transpose as matrix_transpose
from pycleat._core import outer as outer
from pycleat._dtypes import finfo, isdtype
from pycleat._formulas import widened
from pycleat._host import asarray


class EigResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class QRResult(NamedTuple):
    Q: Array
    R: Array


class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


class SVDResult(NamedTuple):
    U: Array
    S: Array
    Vh: Array


class LUFactors(NamedTuple):
    lu: Array
    pivots: Array


class LstsqResult(NamedTuple):
    x: Array
    residuals: Array
    rank: Array
    s: Array


def solve(x1: Array, x2: Array, /) -> Array:
    return _core._solve(x1, x2)


def solve_triangular(a: Array, b: Array, /, *, lower: bool = False, unit_diagonal: bool = False) -> Array:
    return _core._solve_triangular(a, b, lower, unit_diagonal)


def lu_factor(x: Array, /) -> LUFactors:
    return LUFactors(*_core._lu_factor(x))


def lu_solve(factors: tuple[Array, Array], b: Array, /) -> Array:
    return _core._lu_solve(*factors, b)


def inv(x: Array, /) -> Array:
    return _core._inv(x)


def cholesky(x: Array, /, *, upper: bool = False) -> Array:
    return _core._cholesky(x, upper)


def det(x: Array, /) -> Array:
    return _core._det(x)


def slogdet(x: Array, /) -> SlogdetResult:
    return SlogdetResult(*_core._slogdet(x))


def matrix_power(x: Array, n: int, /) -> Array:
    return _core._matrix_power(x, n)


def qr(x: Array, /, *, mode: str = "reduced") -> QRResult:
    if mode not in ("reduced", "complete"):
        raise ValueError(f"cleat: mode must be 'reduced' or 'complete', and is {mode!r}")
    return QRResult(*_core._qr(x, mode == "complete", True))


def eig(x: Array, /) -> EigResult:
    return EigResult(*_core._eig(x))


def eigvals(x: Array, /) -> Array:
    return eig(x).eigenvalues


def eigh(x: Array, /) -> EigResult:
    return EigResult(*_core._eigh(x, False))


def eigvalsh(x: Array, /) -> Array:
    return eigh(x).eigenvalues


def svd(x: Array, /, *, full_matrices: bool = True) -> SVDResult:
    return SVDResult(*_core._svd(x, full_matrices))


def svdvals(x: Array, /) -> Array:
    return svd(x, full_matrices=False).S


def _tolerance(x: Array, rtol: float | Array | None) -> Array | None:
    if rtol is None or isinstance(rtol, Array):
        return rtol
    return asarray(rtol, dtype=finfo(_floats(x)).dtype, device=x.device)


def _floats(x: Array) -> Array:
    return widened(x if isdtype(x.dtype, ("real floating", "complex floating")) else x * 1.0)


def pinv(x: Array, /, *, rtol: float | Array | None = None) -> Array:
    return _core._pinv(x, _tolerance(x, rtol))


def matrix_rank(x: Array, /, *, rtol: float | Array | None = None) -> Array:
    return _core._matrix_rank(x, _tolerance(x, rtol))


def lstsq(a: Array, b: Array, /, *, rtol: float | Array | None = None) -> LstsqResult:
    return LstsqResult(*_core._lstsq(a, b, _tolerance(a, rtol)))


def diagonal(x: Array, /, *, offset: int = 0) -> Array:
    return _core.diagonal(x, offset, -2, -1)


def trace(x: Array, /, *, offset: int = 0, dtype: DType | None = None) -> Array:
    return _core.sum(diagonal(x, offset=offset), axis=-1, dtype=dtype)


def matrix_norm(x: Array, /, *, keepdims: bool = False, ord: float | str | None = "fro") -> Array:
    found = _core._matrix_norm(x, "fro" if ord is None else ord if isinstance(ord, str) else f"{ord:.17g}")
    return found[..., None, None] if keepdims else found


def vector_norm(
    x: Array, /, *, axis: int | tuple[int, ...] | None = None, keepdims: bool = False, ord: float = 2
) -> Array:
    if ord == 2:
        return _core.norm(x, axis=axis, keepdims=keepdims)
    sizes = _core.abs(_floats(x))
    if ord in (0, 1) or (x.size == 0 and ord > 0):
        return _core.sum(_core.sign(sizes) if ord == 0 else sizes, axis=axis, keepdims=keepdims)
    extreme = _core.max if ord > 0 else _core.min
    if math.isinf(ord):
        return extreme(sizes, axis=axis, keepdims=keepdims)
    unit = extreme(sizes, axis=axis, keepdims=True)  # keeps the powers in range
    unit = _core.where(_core.isfinite(unit) & (unit > 0), unit, 1.0)
    powers = _core.sum((sizes / unit) ** float(ord), axis=axis, keepdims=keepdims)
    return powers ** (1 / ord) * _core.reshape(unit, powers.shape)
