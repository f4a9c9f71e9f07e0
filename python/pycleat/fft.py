"""The array API standard's Fourier transforms."""

from collections.abc import Callable, Sequence

from pycleat import _core
from pycleat._core import Array, Device, DType
from pycleat._creation import arange

Sizes = Sequence[int] | None


def _along_one(name: str) -> Callable[..., Array]:
    def transform(x: Array, /, *, n: int | None = None, axis: int = -1, norm: str = "backward") -> Array:
        if n is not None and n < 1:
            raise ValueError(f"cleat: {name} needs at least one point, and was given {n}")
        return _core._fourier(x, name, None if n is None else [n], [axis], norm)

    transform.__name__ = transform.__qualname__ = name
    return transform


def _along_many(name: str, usual_axes: Sizes) -> Callable[..., Array]:
    def transform(x: Array, /, *, s: Sizes = None, axes: Sizes = usual_axes, norm: str = "backward") -> Array:
        return _core._fourier(x, name, s, axes, norm)

    transform.__name__ = transform.__qualname__ = name
    return transform


_KINDS = ("fft", "ifft", "rfft", "irfft")
fft, ifft, rfft, irfft, hfft, ihfft = map(_along_one, (*_KINDS, "hfft", "ihfft"))
fft2, ifft2, rfft2, irfft2 = (_along_many(kind + "2", (-2, -1)) for kind in _KINDS)
fftn, ifftn, rfftn, irfftn = (_along_many(kind + "n", None) for kind in _KINDS)


def _frequencies(first: int, end: int, n: int, d: float, dtype: DType | None, device: Device | None) -> Array:
    if n < 1:
        raise ValueError(f"cleat: fftfreq needs at least one point, and was given {n}")
    return arange(float(first), float(end), dtype=dtype, device=device) / (n * d)


def fftfreq(n: int, /, *, d: float = 1.0, dtype: DType | None = None, device: Device | None = None) -> Array:
    return ifftshift(_frequencies(-(n // 2), n - n // 2, n, d, dtype, device))


def rfftfreq(n: int, /, *, d: float = 1.0, dtype: DType | None = None, device: Device | None = None) -> Array:
    return _frequencies(0, n // 2 + 1, n, d, dtype, device)


def _shifted(x: Array, axes: int | Sizes, direction: int) -> Array:
    axes = tuple(range(x.ndim) if axes is None else [axes] if isinstance(axes, int) else axes)
    return _core.roll(x, tuple(x.shape[k] // 2 * direction for k in axes), axis=axes) if axes else x


def fftshift(x: Array, /, *, axes: int | Sizes = None) -> Array:
    return _shifted(x, axes, 1)


def ifftshift(x: Array, /, *, axes: int | Sizes = None) -> Array:
    return _shifted(x, axes, -1)
