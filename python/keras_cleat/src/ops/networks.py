"""Convolution, pooling, normalisation and attention."""

import math
from collections.abc import Callable
from typing import Any

from keras.src.backend.common import backend_utils
from keras.src.backend.common.standardization import standardize_data_format

import pycleat as xp
from keras_cleat.src import ranks
from keras_cleat.src.tensor import arrays, as_array, cast, counting, floats, whole_numbers
from pycleat import Array
from pycleat._formulas import widened


def _channels_last(function: Callable[[Array], Array], inputs: Any, data_format: str | None) -> Array:
    x = floats(inputs)
    if standardize_data_format(data_format) == "channels_last":
        return function(x)
    return xp.moveaxis(function(xp.moveaxis(x, 1, -1)), -1, 1)


def _each(given: Any, count: int) -> tuple[int, ...]:
    numbers = whole_numbers(given)
    return numbers * count if len(numbers) == 1 else numbers


def conv(
    inputs: Any, kernel: Any, strides: Any = 1, padding: str = "valid", data_format: Any = None, dilation_rate: Any = 1
) -> Array:
    def convolved(x: Array) -> Array:
        w = as_array(kernel, x.dtype)
        if x.shape[-1] % w.shape[-2] != 0:
            raise ValueError(
                "The number of input channels must be evenly divisible by kernel's in_channels. Received input "
                f"channels {x.shape[-1]} and kernel in_channels {w.shape[-2]}. "
            )
        groups = x.shape[-1] // w.shape[-2]
        y = xp.nn.conv(x, w, strides=strides, padding=padding, dilation=dilation_rate, groups=groups)
        if 0 in y.shape[1:]:
            raise ValueError(f"The convolution operation resulted in an empty output: {x.shape} and {w.shape}")
        return y

    return _channels_last(convolved, inputs, data_format)


def depthwise_conv(
    inputs: Any, kernel: Any, strides: Any = 1, padding: str = "valid", data_format: Any = None, dilation_rate: Any = 1
) -> Array:
    x, w = as_array(inputs), as_array(kernel)
    backend_utils.check_conv_input_channels(x, w, standardize_data_format(data_format))
    return conv(x, xp.reshape(w, (*w.shape[:-2], 1, -1)), strides, padding, data_format, dilation_rate)


def separable_conv(
    inputs: Any,
    depthwise_kernel: Any,
    pointwise_kernel: Any,
    strides: Any = 1,
    padding: str = "valid",
    data_format: Any = None,
    dilation_rate: Any = 1,
) -> Array:
    x = depthwise_conv(inputs, depthwise_kernel, strides, padding, data_format, dilation_rate)
    return conv(x, pointwise_kernel, data_format=data_format)


def conv_transpose(
    inputs: Any,
    kernel: Any,
    strides: Any = 1,
    padding: str = "valid",
    output_padding: Any = None,
    data_format: Any = None,
    dilation_rate: Any = 1,
) -> Array:
    def convolved(x: Array) -> Array:
        w = as_array(kernel, x.dtype)
        backend_utils.check_conv_transpose_input_channels(x, w, "channels_last")
        return xp.nn.conv_transpose(
            x, w, strides=strides, padding=padding, dilation=dilation_rate, output_padding=output_padding
        )

    return _channels_last(convolved, inputs, data_format)


def _pooling(pool: Callable[..., Array]) -> Callable[..., Array]:
    def pooled(
        inputs: Any, pool_size: Any, strides: Any = None, padding: str = "valid", data_format: Any = None
    ) -> Array:
        return _channels_last(lambda x: pool(x, pool_size, strides=strides, padding=padding), inputs, data_format)

    return pooled


def _pooled_along(x: Array, axis: int, size: int, takes_max: bool) -> Array:
    """Bin i runs from the floor of i * n / size to the ceiling of (i + 1) * n / size."""
    extent, bins = x.shape[axis], counting(size)[:, None]
    starts, ends = bins * extent // size, ((bins + 1) * extent + size - 1) // size
    cells = starts + counting(max(-(-(i + 1) * extent // size) - i * extent // size for i in range(size)))
    windows = xp.take(xp.moveaxis(x, axis, -1), xp.minimum(cells, ends - 1), axis=-1)
    if takes_max:
        return xp.moveaxis(xp.max(windows, axis=-1), -1, axis)
    means = xp.sum(xp.where(cells < ends, widened(windows), 0), axis=-1) / (ends - starts)[:, 0]
    return cast(xp.moveaxis(means, -1, axis), x.dtype)


def _adaptive_pooling(takes_max: bool) -> Callable[..., Array]:
    def pooled(inputs: Any, output_size: Any, data_format: Any = None) -> Array:
        def along_each(x: Array) -> Array:
            if not 3 <= x.ndim <= 5:
                raise ValueError(f"cleat: adaptive pooling takes one to three sizes, and the shape is {x.shape}")
            for axis, size in zip(range(1, x.ndim - 1), _each(output_size, x.ndim - 2), strict=True):
                x = _pooled_along(x, axis, size, takes_max)
            return x

        return _channels_last(along_each, inputs, data_format)

    return pooled


TABLE = {
    "max_pool": _pooling(xp.nn.max_pool),
    "average_pool": _pooling(xp.nn.avg_pool),
    "adaptive_max_pool": _adaptive_pooling(takes_max=True),
    "adaptive_average_pool": _adaptive_pooling(takes_max=False),
}


def moments(x: Any, axes: Any, keepdims: bool = False, synchronized: bool = False) -> tuple[Array, Array]:
    """Along the batch, they are over all the ranks that share a step."""
    given = floats(x)
    x, along = widened(given), sorted(k % given.ndim for k in whole_numbers(axes))
    is_shared = ranks.is_sharing() and 0 in along
    if along == list(range(x.ndim - 1)):
        mean, variance = (xp.reshape(each, (1,) * len(along) + (-1,)) for each in xp.nn.moments(x))
    else:
        mean = xp.mean(x, axis=along, keepdims=True)
        variance = xp.mean(xp.square(x - mean), axis=along, keepdims=True)
    if is_shared:
        own, (mean,) = mean, ranks.mean([mean])
        (variance,) = ranks.mean([variance + xp.square(own - mean)])

    def result(value: Array) -> Array:
        most = xp.finfo(given.dtype).max
        value = value if value.dtype == given.dtype else cast(xp.clip(value, -most, most), given.dtype)
        return value if keepdims else xp.squeeze(value, along)

    return result(mean), result(variance)


def batch_normalization(
    x: Any, mean: Any, variance: Any, axis: int, offset: Any = None, scale: Any = None, epsilon: float = 1e-3
) -> Array:
    x, mean, variance = arrays(x, mean, variance, at_least=float)
    scale, offset, mean, variance = (
        xp.reshape(each, -1 if each.size > 1 else ())
        for each in (floats(1.0 if scale is None else scale), floats(0.0 if offset is None else offset), mean, variance)
    )
    y = xp.nn.batch_norm(xp.moveaxis(x, axis, -1), scale, offset, epsilon, mean=mean, variance=variance)
    return xp.moveaxis(y, -1, axis)


def layer_normalization(x: Any, gamma: Any = None, beta: Any = None, axis: Any = -1, epsilon: float = 1e-7) -> Array:
    x = floats(x)
    along = sorted(k % x.ndim for k in whole_numbers(axis))
    last = range(x.ndim - len(along), x.ndim)
    moved = xp.moveaxis(x, along, last)
    rows = xp.reshape(moved, (*moved.shape[: last[0]], math.prod(moved.shape[last[0] :])))
    scale, offset = (as_array(own if given is None else given, x.dtype) for given, own in ((gamma, 1), (beta, 0)))
    scale, offset = (xp.reshape(each, -1 if each.size > 1 else ()) for each in (scale, offset))
    y = xp.nn.layer_norm(rows, scale, offset, epsilon)
    return xp.moveaxis(xp.reshape(y, moved.shape), last, along)


def dot_product_attention(
    query: Any,
    key: Any,
    value: Any,
    bias: Any = None,
    mask: Any = None,
    scale: Any = None,
    is_causal: bool = False,
    flash_attention: bool | None = None,
    attn_logits_soft_cap: float | None = None,
) -> Array:
    q, k, v = arrays(query, key, value, at_least=float)
    if not q.ndim == k.ndim == v.ndim == 4 or q.shape[2] % k.shape[2] != 0:
        raise ValueError(f"`dot_product_attention` only supports 4D inputs. Received: {q.shape}, {k.shape}, {v.shape}.")
    (batch, queries, heads, depth), keys, shared = q.shape, k.shape[1], k.shape[2]

    def grouped(x: Array) -> Array:
        """The heads that share keys get an axis of their own."""
        x = xp.reshape(x, (1,) * (4 - x.ndim) + x.shape)
        groups = min(shared, x.shape[1])
        return xp.reshape(x, (x.shape[0], groups, x.shape[1] // groups, *x.shape[2:]))

    q, k, v = (grouped(xp.moveaxis(x, 2, 1)) for x in (q, k, v))
    if not isinstance(scale, int | float | None):
        q, scale = q * as_array(scale, q.dtype), 1.0
    allowed = seen = None if mask is None else grouped(as_array(mask, xp.bool))
    if bias is not None:
        added = grouped(as_array(bias, q.dtype))
        seen = added if seen is None else xp.where(seen, added, -math.inf)

    def is_past() -> Array:
        return counting(keys) <= counting(queries)[:, None] if is_causal else as_array(True)

    if attn_logits_soft_cap is None:
        y = xp.nn.attention(q, k, v, causal=is_causal, mask=seen, scale=scale)
    else:
        scores = widened(q @ k.mT) * (depth**-0.5 if scale is None else scale)
        scores = xp.where(is_past(), attn_logits_soft_cap * xp.tanh(scores / attn_logits_soft_cap), -math.inf)
        if seen is not None:
            scores = xp.where(seen, scores, -math.inf) if seen.dtype == xp.bool else scores + seen
        y = cast(xp.softmax(xp.maximum(scores, xp.finfo(scores).min)), v.dtype) @ v
    if allowed is not None:  # as in JAX and TensorFlow, a query that may see no key weighs all alike
        y = xp.where(xp.any(allowed & is_past(), axis=-1, keepdims=True), y, xp.mean(v, axis=-2, keepdims=True))
    return xp.moveaxis(xp.reshape(y, (batch, heads, queries, v.shape[-1])), 1, 2)


def unfold(input: Any, kernel_size: Any, dilation: Any = 1, padding: Any = 0, stride: Any = 1) -> Array:
    window, gaps, steps = (_each(given, 2) for given in (kernel_size, dilation, stride))
    x = xp.pad(as_array(input), [(0, 0), (0, 0), *((width, width) for width in _each(padding, 2))])
    spans = [(size - 1) * gap + 1 for size, gap in zip(window, gaps, strict=True)]
    windows = xp.sliding_window_view(x, spans, (2, 3))[:, :, :: steps[0], :: steps[1], :: gaps[0], :: gaps[1]]
    return xp.reshape(xp.permute_dims(windows, (0, 1, 4, 5, 2, 3)), (len(x), x.shape[1] * math.prod(window), -1))


def fold(x: Any, output_size: Any, kernel_size: Any, dilation: Any = 1, padding: Any = 0, stride: Any = 1) -> Array:
    """It is the gradient of `unfold`."""
    patches = as_array(x)
    shape = (len(patches), patches.shape[1] // math.prod(_each(kernel_size, 2)), *_each(output_size, 2))
    terms = widened(floats(patches))
    gradient = xp.grad(lambda image: xp.sum(unfold(image, kernel_size, dilation, padding, stride) * terms))
    return cast(gradient(xp.zeros(shape, device=patches.device)), patches.dtype)


def depth_to_space(x: Any, block_size: int, data_format: str = "channels_last") -> Array:
    x, r = as_array(x), block_size
    if data_format == "channels_last":
        n, h, w, _ = x.shape
        return xp.reshape(
            xp.permute_dims(xp.reshape(x, (n, h, w, r, r, -1)), (0, 1, 3, 2, 4, 5)), (n, h * r, w * r, -1)
        )
    n, _, h, w = x.shape
    return xp.reshape(xp.permute_dims(xp.reshape(x, (n, -1, r, r, h, w)), (0, 1, 4, 2, 5, 3)), (n, -1, h * r, w * r))


def space_to_depth(x: Any, block_size: int, data_format: str = "channels_last") -> Array:
    x, r = as_array(x), block_size
    if data_format == "channels_last":
        n, h, w = len(x), x.shape[1] // r, x.shape[2] // r
        return xp.reshape(xp.permute_dims(xp.reshape(x, (n, h, r, w, r, -1)), (0, 1, 3, 2, 4, 5)), (n, h, w, -1))
    n, h, w = len(x), x.shape[2] // r, x.shape[3] // r
    return xp.reshape(xp.permute_dims(xp.reshape(x, (n, -1, h, r, w, r)), (0, 1, 3, 5, 2, 4)), (n, -1, h, w))
