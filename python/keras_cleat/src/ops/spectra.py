"""Keras's Fourier transforms, whose complex numbers are pairs of real tensors."""

import math
from collections.abc import Callable
from typing import Any

import pycleat as xp
from keras_cleat.src.ops.segments import TABLE as _SEGMENTS
from keras_cleat.src.ops.segments import extract_sequences
from keras_cleat.src.tensor import as_array, counting, floats
from pycleat import Array
from pycleat._formulas import widened

Pair = tuple[Array, Array]


def _joined(x: Any) -> Array:
    if not isinstance(x, tuple | list) or len(x) != 2:
        raise ValueError(f"Input `x` should be a tuple of two tensors - real and imaginary. Received: x={x}")
    real, imaginary = map(as_array, x)
    if real.shape != imaginary.shape:
        raise ValueError(
            f"Both the real and imaginary parts should have the same shape. Received: {real.shape}, {imaginary.shape}"
        )
    if not all(xp.isdtype(part.dtype, "real floating") for part in (real, imaginary)):
        raise ValueError(
            f"At least one tensor in input `x` is not of type float. Received: {real.dtype}, {imaginary.dtype}"
        )
    return widened(real) + widened(imaginary) * 1j


def _parted(z: Array) -> Pair:
    return xp.real(z), xp.imag(z)


def _of_pairs(transform: Callable[[Array], Array]) -> Callable[[Any], Pair]:
    return lambda x: _parted(transform(_joined(x)))


TABLE = {name: _of_pairs(getattr(xp.fft, name)) for name in ("fft", "fft2", "ifft2")}


def rfft(x: Any, fft_length: int | None = None) -> Pair:
    return _parted(xp.fft.rfft(floats(x), n=fft_length))


def irfft(x: Any, fft_length: int | None = None) -> Array:
    return xp.fft.irfft(_joined(x), n=fft_length)


def _window(window: Any, size: int, fft_length: int, like: Array) -> Array:
    """In the middle of `fft_length` points."""
    if fft_length < size:
        raise ValueError(f"`fft_length` must equal or larger than `sequence_length`. Received: {fft_length} and {size}")
    if window is None:
        return xp.ones(fft_length, dtype=like.dtype, device=like.device)
    if isinstance(window, str):
        if window not in ("hann", "hamming"):
            raise ValueError(
                f'If a string is passed to `window`, it must be one of `"hann"`, `"hamming"`. Received: window={window}'
            )
        level = 0.5 if window == "hann" else 0.54
        window = [level - (1 - level) * math.cos(2 * math.pi * k / size) if size > 1 else 1.0 for k in range(size)]
    window = as_array(window, like.dtype)
    if window.shape != (size,):
        raise ValueError(
            f"The shape of `window` must be equal to [sequence_length]. Received: window shape={window.shape}"
        )
    before = (fft_length - size) // 2
    return xp.pad(window, [(before, fft_length - size - before)])


def stft(
    x: Any, sequence_length: int, sequence_stride: int, fft_length: int, window: Any = "hann", center: bool = True
) -> Pair:
    x = as_array(x)
    if x.dtype not in (xp.float32, xp.float64):
        raise TypeError(f"Invalid input type. Expected `float32` or `float64`. Received: input type={x.dtype}")
    weights = _window(window, sequence_length, fft_length, x)
    if center:
        x = xp.pad(x, [(0, 0)] * (x.ndim - 1) + [(fft_length // 2, fft_length // 2)], mode="reflect")
    return _parted(xp.fft.rfft(extract_sequences(x, fft_length, sequence_stride) * weights))


def istft(
    x: Any,
    sequence_length: int,
    sequence_stride: int,
    fft_length: int,
    length: int | None = None,
    window: Any = "hann",
    center: bool = True,
) -> Array:
    frames = irfft(x, fft_length)
    weights, count = _window(window, sequence_length, fft_length, frames), frames.shape[-2]
    total = fft_length + sequence_stride * (count - 1)
    places = counting(count)[:, None] * sequence_stride + counting(fft_length)

    def overlapped(parts: Array) -> Array:
        return xp.moveaxis(_SEGMENTS["segment_sum"](xp.moveaxis(parts, (-2, -1), (0, 1)), places, total), 0, -1)

    cover = overlapped(xp.broadcast_to(weights * weights, places.shape))
    signal = overlapped(frames * weights) / xp.where(cover > 1e-10, cover, 1.0)
    if window is None:  # the scale of Keras's other backends
        signal = signal * (fft_length / sequence_stride)
    start = fft_length // 2 if center else 0
    return signal[..., start : total - start if length is None else start + length]
