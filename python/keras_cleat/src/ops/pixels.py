"""Colours and filters of images."""

from collections.abc import Callable
from typing import Any

from keras.src.backend.common.standardization import standardize_data_format

import pycleat as xp
from keras_cleat.src.tensor import as_array, cast, counting, floats
from pycleat import Array
from pycleat._formulas import widened


def _checked(images: Any) -> Array:
    x = as_array(images)
    if x.ndim not in (3, 4):
        raise ValueError(
            "Invalid images rank: expected rank 3 (single image) or rank 4 (batch of images). "
            f"Received input with shape: images.shape={x.shape}"
        )
    return x


def _on_batch(function: Callable[[Array], Array], images: Any, data_format: str | None) -> Array:
    """The function takes and gives (batch, height, width, channels)."""
    x = _checked(images)
    channels = 3 if standardize_data_format(data_format) == "channels_last" else 1
    y = xp.moveaxis(function(xp.moveaxis(x if x.ndim == 4 else x[None], channels, 3)), 3, channels)
    return y if x.ndim == 4 else y[0]


def _on_colours(function: Callable[..., list[Array]], images: Any, data_format: str | None) -> Array:
    def converted(x: Array) -> Array:
        if not xp.isdtype(x.dtype, "real floating"):
            raise ValueError(f"Invalid images dtype: expected float dtype. Received: images.dtype={x.dtype.name}")
        if x.shape[-1] != 3:
            raise ValueError(f"Input images must have 3 channels, but received images with {x.shape[-1]} channels.")
        return cast(xp.stack(function(*xp.unstack(widened(x), axis=-1)), axis=-1), x.dtype)

    return _on_batch(converted, images, data_format)


def rgb_to_grayscale(images: Any, data_format: str | None = None) -> Array:
    def grey(x: Array) -> Array:
        if x.shape[-1] not in (1, 3):
            raise ValueError(f"Invalid channel size: expected 3 (RGB) or 1 (Grayscale). Received: {x.shape[-1]}")
        if x.shape[-1] == 1:
            return x
        r, g, b = xp.split(widened(floats(x)), 3, -1)
        return cast(0.2989 * r + 0.5870 * g + 0.1140 * b, x.dtype)

    return _on_batch(grey, images, data_format)


def rgb_to_hsv(images: Any, data_format: str | None = None) -> Array:
    def hsv(r: Array, g: Array, b: Array) -> list[Array]:
        value = xp.maximum(xp.maximum(r, g), b)
        chroma = value - xp.minimum(xp.minimum(r, g), b)
        sixths = xp.where(
            value == r, (g - b) / chroma, xp.where(value == g, 2 + (b - r) / chroma, 4 + (r - g) / chroma)
        )
        hue = xp.where(chroma > 0, xp.where(sixths < 0, sixths + 6, sixths) / 6, 0)
        return [hue, xp.where(value > 0, chroma / value, 0), value]

    return _on_colours(hsv, images, data_format)


def hsv_to_rgb(images: Any, data_format: str | None = None) -> Array:
    def rgb(hue: Array, saturation: Array, value: Array) -> list[Array]:
        turns = [(start + 6 * hue) % 6 for start in (5, 3, 1)]
        return [value * (1 - saturation * xp.clip(xp.minimum(k, 4 - k), 0, 1)) for k in turns]

    return _on_colours(rgb, images, data_format)


def _filtered(x: Array, taps: Array, axis: int, padding: str) -> Array:
    """Each channel of a batch, along its height or its width."""
    window = (len(taps), 1) if axis == 1 else (1, len(taps))
    weights = xp.broadcast_to(xp.reshape(taps, (*window, 1, 1)), (*window, 1, x.shape[-1]))
    return xp.nn.conv(x, weights, padding=padding, groups=x.shape[-1])


def gaussian_blur(images: Any, kernel_size: Any = (3, 3), sigma: Any = (1.0, 1.0), data_format: Any = None) -> Array:
    def blurred(x: Array) -> Array:
        y = widened(floats(x))
        for axis in (1, 2):
            size = int(kernel_size[axis - 1])
            offsets = (counting(size) - (size - 1) / 2) / as_array(sigma[axis - 1], y.dtype)
            y = _filtered(y, xp.softmax(-xp.square(offsets) / 2), axis, "same")
        return cast(y, x.dtype)

    return _on_batch(blurred, images, data_format)


def sobel_edges(images: Any, data_format: str | None = None) -> Array:
    def edges(x: Array) -> Array:
        y = xp.pad(widened(floats(x)), [(0, 0), (1, 1), (1, 1), (0, 0)], "reflect")
        slope, smooth = as_array([-1, 0, 1], y.dtype), as_array([1, 2, 1], y.dtype)
        both = [_filtered(_filtered(y, slope, axis, "valid"), smooth, 3 - axis, "valid") for axis in (1, 2)]
        return cast(xp.stack(both, axis=-1), floats(x).dtype)

    return _on_batch(edges, images, data_format)
