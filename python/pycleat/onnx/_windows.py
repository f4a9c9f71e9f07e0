"""Convolution, pooling, normalisation and resizing."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy

import pycleat as xp
from pycleat import Array
from pycleat._formulas import widened
from pycleat.onnx._values import integers, is_integer, operator

Numbers = Sequence[int] | None
Widths = list[tuple[int, int]]


def _halves(total: int, auto_pad: str) -> tuple[int, int]:
    return (total // 2, total - total // 2) if auto_pad == "SAME_UPPER" else (total - total // 2, total // 2)


def _pairs(pads: Numbers, count: int) -> Widths:
    return list(zip(pads[:count], pads[count:], strict=True)) if pads else [(0, 0)] * count


def _spans(window: Sequence[int], dilations: Numbers) -> list[int]:
    return [(size - 1) * gap + 1 for size, gap in zip(window, dilations or [1] * len(window), strict=True)]


def _widths(x: Array, spans: list[int], strides: Sequence[int], pads: Numbers, auto_pad: str) -> Widths:
    if not auto_pad.startswith("SAME"):
        return _pairs(pads, len(spans))
    axes = zip(x.shape[1:-1], spans, strides, strict=True)
    return [_halves(max((-(-size // step) - 1) * step + span - size, 0), auto_pad) for size, span, step in axes]


def filters_last(w: Array) -> Array:
    return xp.moveaxis(w, (0, 1), (-1, -2))


@operator("Conv", takes="channels_last")
def _conv(
    x: Array,
    w: Array,
    bias: Array | None = None,
    auto_pad: str = "NOTSET",
    dilations: Numbers = None,
    group: int = 1,
    kernel_shape: Numbers = None,
    pads: Numbers = None,
    strides: Numbers = None,
) -> Array:
    steps = strides or [1] * (x.ndim - 2)
    widths = _widths(x, _spans(w.shape[2:], dilations), steps, pads, auto_pad)
    y = xp.nn.conv(x, filters_last(w), strides=steps, padding=widths, dilation=dilations or 1, groups=group)
    return y if bias is None else y + bias


@operator("ConvTranspose", takes="channels_last")
def _conv_transpose(
    x: Array,
    w: Array,
    bias: Array | None = None,
    auto_pad: str = "NOTSET",
    dilations: Numbers = None,
    group: int = 1,
    kernel_shape: Numbers = None,
    output_padding: Numbers = None,
    output_shape: Numbers = None,
    pads: Numbers = None,
    strides: Numbers = None,
) -> Array:
    count = x.ndim - 2
    steps, extra = strides or [1] * count, output_padding or [0] * count
    whole = xp.nn.conv_transpose(
        x, filters_last(w), strides=steps, dilation=dilations or 1, groups=group, output_padding=0
    )
    widths = _pairs(pads, count)
    if output_shape or auto_pad.startswith("SAME"):
        sizes = output_shape[-count:] if output_shape else [n * k for n, k in zip(x.shape[1:-1], steps, strict=True)]
        totals = [have + more - size for have, more, size in zip(whole.shape[1:-1], extra, sizes, strict=True)]
        widths = [_halves(total, auto_pad) if total > 0 else (0, total) for total in totals]
    growth = [(0, max(more - after, 0)) for more, (_, after) in zip(extra, widths, strict=True)]
    y = xp.pad(whole, [(0, 0), *growth, (0, 0)]) if any(map(any, growth)) else whole
    axes = zip(whole.shape[1:-1], extra, widths, strict=True)
    y = y[(slice(None), *(slice(before, have + more - after) for have, more, (before, after) in axes))]
    return y if bias is None else y + bias


def _pooling(takes_max: bool) -> Callable[..., Array]:
    def pooled(
        x: Array,
        kernel_shape: Sequence[int],
        auto_pad: str = "NOTSET",
        ceil_mode: int = 0,
        count_include_pad: int = 0,
        dilations: Numbers = None,
        pads: Numbers = None,
        storage_order: int = 0,
        strides: Numbers = None,
    ) -> Array:
        steps, spans = strides or [1] * len(kernel_shape), _spans(kernel_shape, dilations)
        widths, beyond = _widths(x, spans, steps, pads, auto_pad), []
        for size, span, step, (before, after) in zip(x.shape[1:-1], spans, steps, widths, strict=True):
            last = -(-(size + before + after - span) // step) * step  # the start of a window that sticks out
            sticks_out = ceil_mode and auto_pad == "NOTSET" and last < size + before
            beyond.append((0, last + span - size - before - after if sticks_out else 0))
        if count_include_pad and spans != list(kernel_shape) and any(map(any, beyond)):
            # ONNX's reference counts the cells beyond the padding there, and ONNX Runtime does not.
            raise xp.Unsupported("cleat: AveragePool with dilations, ceil_mode and count_include_pad is ambiguous")
        if count_include_pad:
            x, widths = xp.pad(x, [(0, 0), *widths, (0, 0)]), [(0, 0)] * len(widths)
        widths = [(before, after + more) for (before, after), (_, more) in zip(widths, beyond, strict=True)]
        if spans == list(kernel_shape) and not is_integer(x):
            return (xp.nn.max_pool if takes_max else xp.nn.avg_pool)(x, spans, strides=steps, padding=widths)

        def reduced(function: Callable[..., Array], values: Array, filler: float) -> Array:
            padded = xp.pad(values, [(0, 0), *widths, (0, 0)], constant_values=filler)
            every = [slice(None, None, k) for k in (1, *steps, 1, *(dilations or [1] * len(spans)))]
            windows = xp.sliding_window_view(padded, spans, range(1, x.ndim - 1))[tuple(every)]
            return function(windows, axis=range(x.ndim, windows.ndim))

        if takes_max:
            return reduced(xp.max, x, xp.iinfo(x).min if is_integer(x) else -math.inf)
        return reduced(xp.sum, x, 0) / reduced(xp.sum, xp.ones_like(x), 0)

    return pooled


operator("MaxPool", takes="channels_last")(_pooling(takes_max=True))
operator("AveragePool", takes="channels_last")(_pooling(takes_max=False))
operator("GlobalMaxPool", takes="channels_last")(lambda x: xp.max(x, axis=range(1, x.ndim - 1), keepdims=True))
operator("GlobalAveragePool", takes="channels_last")(lambda x: xp.mean(x, axis=range(1, x.ndim - 1), keepdims=True))


@operator("BatchNormalization", takes="channels_last")
def _batch_normalization(
    x: Array,
    scale: Array,
    bias: Array,
    mean: Array,
    variance: Array,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    training_mode: int = 0,
) -> Array:
    if training_mode:
        raise xp.Unsupported("cleat: BatchNormalization is only for inference")
    return xp.nn.batch_norm(x, scale, bias, epsilon, mean=mean, variance=variance)


@operator("InstanceNormalization", takes="channels_last")
def _instance_normalization(x: Array, scale: Array, bias: Array, epsilon: float = 1e-5) -> Array:
    centred = x - xp.mean(widened(x), axis=range(1, x.ndim - 1), keepdims=True)
    variance = xp.mean(xp.square(centred), axis=range(1, x.ndim - 1), keepdims=True)
    return xp.astype(centred * xp.rsqrt(variance + epsilon) * scale + bias, x.dtype, copy=False)


def _sources(mode: str, old: int, new: int, scale: float, exact: float) -> Any:
    """The coordinate that each cell of a resized axis comes from. `exact` is its size before rounding."""
    cells = numpy.arange(new, dtype=numpy.float64)
    centres = (cells + 0.5) / scale - 0.5
    choices = {
        "half_pixel": centres,
        "half_pixel_symmetric": centres + old / 2 * (1 - new / exact),
        "pytorch_half_pixel": centres if new > 1 else 0 * cells,
        "align_corners": cells * (old - 1) / (new - 1) if new > 1 else 0 * cells,
        "asymmetric": cells / scale,
    }
    if mode not in choices:
        raise xp.Unsupported(f"cleat: Resize has no coordinate_transformation_mode {mode}")
    return choices[mode]


_ROUNDINGS: dict[str, Callable[[Any], Any]] = {
    "round_prefer_floor": lambda at: numpy.ceil(at - 0.5),
    "round_prefer_ceil": lambda at: numpy.floor(at + 0.5),
    "floor": numpy.floor,
    "ceil": numpy.ceil,
}


@operator("Resize", takes="device", known=(1, 2, 3))
def _resize(
    x: Array,
    roi: Any = None,
    scales: Any = None,
    sizes: Any = None,
    antialias: int = 0,
    axes: Numbers = None,
    coordinate_transformation_mode: str = "half_pixel",
    cubic_coeff_a: float = -0.75,
    exclude_outside: int = 0,
    extrapolation_value: float = 0,
    keep_aspect_ratio_policy: str = "stretch",
    mode: str = "nearest",
    nearest_mode: str = "round_prefer_floor",
) -> Array:
    along = [k % x.ndim for k in axes or range(x.ndim)]
    olds = numpy.array([x.shape[k] for k in along])
    if sizes is None or sizes.size == 0:
        factors = scales.astype(numpy.float64)
        news = numpy.floor(olds * scales)
    elif keep_aspect_ratio_policy == "stretch":
        factors, news = sizes / olds, sizes
    else:
        factors = numpy.full(len(olds), (min if keep_aspect_ratio_policy == "not_larger" else max)(sizes / olds))
        news = numpy.floor(olds * factors + 0.5)
    y, a = x, cubic_coeff_a
    for axis, old, new, scale in zip(along, integers(olds), integers(news), factors, strict=True):
        at = _sources(coordinate_transformation_mode, old, new, scale, old * scale)
        if old == new and scale == 1:
            continue
        if mode == "nearest":
            cells = numpy.clip(_ROUNDINGS[nearest_mode](at), 0, old - 1).astype(numpy.int64)
            y = xp.take(y, xp.asarray(cells, device=x.device), axis=axis)
            continue
        width = max(1 / scale, 1) if antialias else 1
        reach = math.ceil(width * (2 if mode == "cubic" else 1))
        cells = numpy.floor(at).astype(numpy.int64)[:, None] + numpy.arange(1 - reach, reach + 1)
        d = numpy.abs(at[:, None] - cells) / width
        cubic = numpy.where(d <= 1, ((a + 2) * d - a - 3) * d * d + 1, a * (((d - 5) * d + 8) * d - 4) * (d < 2))
        weights = cubic if mode == "cubic" else numpy.maximum(1 - d, 0)
        weights = weights * ((cells >= 0) & (cells < old)) if exclude_outside else weights
        weights = (weights / weights.sum(1, keepdims=True)).reshape(cells.shape + (1,) * (x.ndim - 1 - axis))
        taps = xp.take(y, xp.asarray(numpy.clip(cells, 0, old - 1), device=x.device), axis=axis)
        dtype = xp.result_type(x, xp.float32)
        y = xp.sum(taps * xp.asarray(weights, dtype=dtype, device=x.device), axis=axis + 1)
    if is_integer(x) and not is_integer(y):
        y = xp.clip(xp.round(y), xp.iinfo(x).min, xp.iinfo(x).max)
    return xp.astype(y, x.dtype, copy=False)
