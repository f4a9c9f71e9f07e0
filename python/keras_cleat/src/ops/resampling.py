"""Resizing and warping images."""

import functools
import itertools
import math
from collections.abc import Callable, Collection, Sequence
from typing import Any

import pycleat as xp
from keras_cleat.src.ops import draws
from keras_cleat.src.ops.elementwise import _sinc
from keras_cleat.src.ops.pixels import _checked, _on_batch, gaussian_blur
from keras_cleat.src.tensor import as_array, cast, counting, floats, whole_numbers
from pycleat import Array, _core
from pycleat._formulas import widened


def _require_one_of(choices: Collection[Any], name: str, given: Any) -> None:
    if given not in choices:
        raise ValueError(
            f"Invalid value for argument `{name}`. Expected one of {list(choices)}. Received: {name}={given}"
        )


def _cubic(x: Array) -> Array:
    """Keys's, with a = -0.5."""
    return xp.where(x < 1, (1.5 * x - 2.5) * x * x + 1, ((2.5 - 0.5 * x) * x - 4) * x + 2)


# Each filter's radius, and its weight at a distance within that.
_FILTERS: dict[str, tuple[int, Callable[[Array], Array]]] = {
    **dict.fromkeys(("linear", "bilinear", "trilinear", "triangle"), (1, lambda x: 1 - x)),
    **dict.fromkeys(("cubic", "bicubic", "tricubic"), (2, _cubic)),
    "lanczos3": (3, lambda x: _sinc(x) * _sinc(x / 3)),
    "lanczos5": (5, lambda x: _sinc(x) * _sinc(x / 5)),
}


def _resampled(x: Array, axis: int, size: int, scale: Any, shift: Any, method: str, antialias: bool) -> Array:
    radius, weight_at = _FILTERS[method]
    extent, step = x.shape[axis], 1 / as_array(scale, xp.float32)
    centres = ((counting(size) + 0.5 - as_array(shift, xp.float32)) * step - 0.5)[:, None]
    width = xp.maximum(step, 1) if antialias else xp.ones_like(step)
    is_known = not _core._is_traced(width)
    taps = min(extent, math.ceil(2 * radius * float(xp.stop_gradient(width))) + 1) if is_known else extent
    first = xp.clip(xp.ceil(xp.stop_gradient(centres - radius * width)), 0, extent - taps)
    cells = cast(first, xp.int32) + counting(taps)
    distances = xp.abs(centres - cells) / width
    weights = xp.where((distances < radius) & (centres >= -0.5) & (centres <= extent - 0.5), weight_at(distances), 0)
    totals = xp.sum(weights, axis=1, keepdims=True)
    weights = xp.reshape(
        xp.where(xp.abs(totals) > 1e-4, weights / totals, 0), (size, taps) + (1,) * (x.ndim - 1 - axis)
    )
    return xp.sum(xp.take(x, cells, axis=axis) * weights, axis=axis + 1)


def scale_and_translate(
    images: Any,
    output_shape: Any,
    scale: Any,
    translation: Any,
    spatial_dims: Sequence[int],
    method: str,
    antialias: bool = True,
) -> Array:
    _require_one_of(_FILTERS, "method", method)
    x = floats(images)
    y = widened(x)
    for k, axis in enumerate(spatial_dims):
        y = _resampled(y, axis % x.ndim, int(output_shape[axis]), scale[k], translation[k], method, antialias)
    return cast(y, x.dtype)


def resize(
    images: Any,
    size: Any,
    interpolation: str = "bilinear",
    antialias: bool = False,
    crop_to_aspect_ratio: bool = False,
    pad_to_aspect_ratio: bool = False,
    fill_mode: str = "constant",
    fill_value: float = 0.0,
    data_format: str | None = None,
) -> Array:
    _require_one_of(("bilinear", "nearest", "lanczos3", "lanczos5", "bicubic"), "interpolation", interpolation)
    _require_one_of(("constant",), "fill_mode", fill_mode)
    if pad_to_aspect_ratio and crop_to_aspect_ratio:
        raise ValueError("Only one of `pad_to_aspect_ratio` & `crop_to_aspect_ratio` can be `True`.")
    if len(size := whole_numbers(size)) != 2:
        raise ValueError(f"Argument `size` must be a tuple of two elements (height, width). Received: size={size}")

    def resized(x: Array) -> Array:
        height, width = x.shape[1:3]
        fitting = width * size[0] // size[1], height * size[1] // size[0]
        if crop_to_aspect_ratio:
            rows, columns = (max(min(own, fit), 1) for own, fit in zip((height, width), fitting, strict=True))
            x = x[:, (height - rows) // 2 :, (width - columns) // 2 :][:, :rows, :columns]
        if pad_to_aspect_ratio:
            above, beside = (max(fit - own, 0) // 2 for own, fit in zip((height, width), fitting, strict=True))
            x = xp.pad(x, [(0, 0), (above, above), (beside, beside), (0, 0)], constant_values=fill_value)
        y = x if interpolation == "nearest" else widened(floats(x))
        for axis, (old, new) in enumerate(zip(x.shape[1:3], size, strict=True), 1):
            if old != new and interpolation == "nearest":
                y = xp.take(y, (2 * xp.arange(new, device=x.device) + 1) * old // (2 * new), axis=axis)
            elif old != new:
                y = _resampled(y, axis, new, new / old, 0, interpolation, antialias)
        return y if interpolation == "nearest" else cast(y, floats(x).dtype)

    return _on_batch(resized, images, data_format)


def _mirrored(index: Array, extent: int) -> Array:
    return xp.abs((index + extent - 1) % max(2 * extent - 2, 1) - (extent - 1))


_FILLS: dict[str, Callable[[Array, int], Array]] = {
    "constant": lambda index, extent: xp.clip(index, 0, extent - 1),
    "nearest": lambda index, extent: xp.clip(index, 0, extent - 1),
    "wrap": lambda index, extent: index % extent,
    "mirror": _mirrored,
    "reflect": lambda index, extent: extent - 1 - (xp.abs(2 * (index % (2 * extent) - extent) + 1) - 1) // 2,
}


def _sampled(x: Array, leading: list[Array], points: list[Array], order: int, fill_mode: str, fill: Any) -> Array:
    """`leading` are whole indices along the first axes, and `points` lie along the next. Any others are kept."""

    def neighbours(at: Array) -> list[tuple[Array, Any]]:
        if order == 0:
            return [(cast(xp.trunc(at + xp.copysign(xp.full_like(at, 0.5), at)), xp.int32), 1.0)]
        low, part = cast(xp.floor(at), xp.int32), at - xp.floor(at)
        return [(low, 1 - part), (low + 1, part)]

    extents, kept = x.shape[len(leading) : len(leading) + len(points)], (None,) * (x.ndim - len(leading) - len(points))
    terms = []
    for corner in itertools.product(*map(neighbours, points)):
        pairs = [(index, extent) for (index, _), extent in zip(corner, extents, strict=True)]
        values = x[(*leading, *(_FILLS[fill_mode](*pair) for pair in pairs))]
        if fill_mode == "constant":
            is_inside = functools.reduce(xp.logical_and, [(index >= 0) & (index < extent) for index, extent in pairs])
            values = xp.where(is_inside[(..., *kept)], values, as_array(fill, x.dtype))
        if order == 0:
            return values
        weights = functools.reduce(xp.multiply, [weight for _, weight in corner])
        terms.append(widened(floats(values)) * weights[(..., *kept)])
    total = functools.reduce(xp.add, terms)
    return cast(xp.floor(total + 0.5) if xp.isdtype(x.dtype, "integral") else total, x.dtype)


def map_coordinates(
    inputs: Any, coordinates: Any, order: int, fill_mode: str = "constant", fill_value: Any = 0.0
) -> Array:
    x, points = as_array(inputs), widened(floats(coordinates))
    if points.ndim < 2:
        raise ValueError(
            f"Invalid coordinates rank: expected at least rank 2. Received input with shape: {points.shape}"
        )
    if len(points) != x.ndim:
        raise ValueError(
            "First dim of `coordinates` must be the same as the rank of `inputs`. "
            f"Received inputs with shape: {x.shape} and coordinate leading dim of {len(points)}"
        )
    _require_one_of(_FILLS, "fill_mode", fill_mode)
    _require_one_of((0, 1), "order", order)
    return _sampled(x, [], list(points), order, fill_mode, fill_value)


def _warped(
    sources: Callable[[Array, Array, Array], list[Array]],
    images: Any,
    interpolation: str,
    fill_mode: str,
    fill_value: Any,
    data_format: str | None,
) -> Array:
    """`sources(batch, rows, columns)` gives the row and the column that each pixel comes from."""
    _require_one_of(("nearest", "bilinear"), "interpolation", interpolation)
    _require_one_of(_FILLS, "fill_mode", fill_mode)

    def warp(x: Array) -> Array:
        points = sources(x, cast(counting(x.shape[1]), xp.float32)[:, None], cast(counting(x.shape[2]), xp.float32))
        order = int(interpolation == "bilinear")
        return _sampled(x, [counting(len(x))[:, None, None]], points, order, fill_mode, fill_value)

    return _on_batch(warp, images, data_format)


def _projected(matrices: Array, _: Array, rows: Array, columns: Array) -> list[Array]:
    x, y, k = (m[:, 0] * columns + m[:, 1] * rows + m[:, 2] for m in xp.unstack(matrices[..., None, None], axis=1))
    return [y / k, x / k]


def affine_transform(
    images: Any,
    transform: Any,
    interpolation: str = "bilinear",
    fill_mode: str = "constant",
    fill_value: Any = 0,
    data_format: str | None = None,
) -> Array:
    images, eight = _checked(images), as_array(transform, xp.float32)
    if eight.ndim not in (1, 2):
        raise ValueError(
            "Invalid transform rank: expected rank 1 (single transform) or rank 2 (batch of transforms). "
            f"Received input with shape: transform.shape={eight.shape}"
        )
    matrices = xp.reshape(xp.pad(xp.reshape(eight, (-1, 8)), [(0, 0), (0, 1)], constant_values=1), (-1, 3, 3))
    return _warped(functools.partial(_projected, matrices), images, interpolation, fill_mode, fill_value, data_format)


def _from_basis(points: Array) -> Array:
    """The columns of the homography that takes the three axes and (1, 1, 1) to four points, up to a factor."""
    corners = xp.pad(points, [(0, 0), (0, 0), (0, 1)], constant_values=1)
    columns = corners[:, :3] * xp.sum(_adjugate(corners[:, :3]) * corners[:, 3:], axis=-1, keepdims=True)
    return columns / xp.max(xp.abs(columns), axis=(1, 2), keepdims=True)


def _adjugate(columns: Array) -> Array:
    return xp.cross(xp.roll(columns, -1, axis=1), xp.roll(columns, -2, axis=1))


def compute_homography_matrix(start_points: Any, end_points: Any) -> Array:
    """The eight numbers of each transform that takes four end points to their start points."""
    starts, ends = (_from_basis(xp.reshape(as_array(x, xp.float32), (-1, 4, 2))) for x in (start_points, end_points))
    nine = xp.reshape(starts.mT @ _adjugate(ends), (-1, 9))
    return nine[:, :8] / nine[:, 8:]


def perspective_transform(
    images: Any,
    start_points: Any,
    end_points: Any,
    interpolation: str = "bilinear",
    fill_value: Any = 0,
    data_format: str | None = None,
) -> Array:
    images, starts, ends = _checked(images), as_array(start_points, xp.float32), as_array(end_points, xp.float32)
    for name, points in (("start_points", starts), ("end_points", ends)):
        if points.ndim not in (2, 3) or points.shape[-2:] != (4, 2):
            raise ValueError(
                f"Invalid {name} shape: expected (4,2) for a single image or (N,4,2) for a batch. "
                f"Received shape: {points.shape}"
            )
    if starts.shape != ends.shape:
        raise ValueError(f"start_points and end_points must have the same shape. Received {starts.shape}, {ends.shape}")
    transform = compute_homography_matrix(starts, ends)
    return affine_transform(images, transform, interpolation, "constant", fill_value, data_format)


def elastic_transform(
    images: Any,
    alpha: Any = 20.0,
    sigma: Any = 5.0,
    interpolation: str = "bilinear",
    fill_mode: str = "reflect",
    fill_value: Any = 0.0,
    seed: Any = None,
    data_format: str | None = None,
) -> Array:
    def sources(x: Array, rows: Array, columns: Array) -> list[Array]:
        noise, size = draws.normal((*x.shape[:3], 2), stddev=sigma, dtype="float32", seed=seed), int(6 * sigma) | 1
        shifts = gaussian_blur(noise, (size, size), (sigma, sigma), "channels_last") * floats(alpha)
        return [rows + shifts[..., 0], columns + shifts[..., 1]]

    return _warped(sources, images, interpolation, fill_mode, fill_value, data_format)
