"""The activation functions."""

from collections.abc import Callable
from typing import Any

from keras.src.backend.common.backend_utils import canonicalize_axis

import pycleat as xp
from keras_cleat.src.tensor import NUMBERS, as_array, cast, counting, floats, whole_numbers
from pycleat import Array
from pycleat._formulas import gelu, widened

Function = Callable[..., Array]


def _in_float32(formula: Function) -> Function:
    """The result has the floating-point type of the first argument."""

    def own(x: Any) -> Any:
        return x if x is None or type(x) in (*NUMBERS, tuple, list) else as_array(x)

    def applied(x: Any, *args: Any, **kwargs: Any) -> Array:
        x = floats(x)
        return cast(formula(widened(x), *map(own, args), **{name: own(v) for name, v in kwargs.items()}), x.dtype)

    return applied


def _softplus(x: Array) -> Array:
    return xp.where(x > 0, x + xp.log1p(xp.exp(-x)), xp.log1p(xp.exp(x)))


def _hard_sigmoid(x: Array) -> Array:
    return xp.clip(x + 3, 0, 6) / 6


def _elu(x: Array, alpha: Any = 1.0) -> Array:
    return xp.where(x > 0, x, alpha * xp.expm1(x))


def _glu(x: Array, axis: int = -1) -> Array:
    if x.shape[canonicalize_axis(axis, x.ndim)] % 2 != 0:
        raise ValueError(f"axis size must be divisible by 2. Received: x.shape={x.shape} with axis={axis}")
    values, gates = xp.split(x, 2, axis)
    return values * xp.sigmoid(gates)


def _sparsemax(x: Array, axis: int = -1) -> Array:
    rows = xp.moveaxis(x, axis, -1)
    # The threshold is the greatest of those that each number of leading elements would give.
    thresholds = (xp.cumulative_sum(xp.sort(rows, descending=True), axis=-1) - 1) / counting(rows.shape[-1], 1)
    return xp.moveaxis(xp.maximum(rows - xp.max(thresholds, axis=-1, keepdims=True), 0), -1, axis)


def _over_axes(function: Function) -> Function:
    return lambda x, axis=-1: function(x, range(x.ndim) if axis is None else whole_numbers(axis))


_FORMULAS: dict[str, Function] = {
    "celu": lambda x, alpha=1.0: xp.where(x > 0, x, alpha * xp.expm1(x / alpha)),
    "elu": _elu,
    "gelu": gelu,
    "glu": _glu,
    "hard_shrink": lambda x, threshold=0.5: xp.where(xp.abs(x) <= threshold, 0, x),
    "hard_sigmoid": _hard_sigmoid,
    "hard_silu": lambda x: x * _hard_sigmoid(x),
    "hard_tanh": lambda x: xp.clip(x, -1, 1),
    "leaky_relu": lambda x, negative_slope=0.2: xp.where(x >= 0, x, negative_slope * x),
    "log_sigmoid": lambda x: -_softplus(-x),
    "log_softmax": _over_axes(xp.log_softmax),
    "selu": lambda x: 1.0507009873554805 * _elu(x, 1.6732632423543772),
    "sigmoid": xp.sigmoid,
    "silu": lambda x: x * xp.sigmoid(x),
    "soft_shrink": lambda x, threshold=0.5: xp.where(xp.abs(x) <= threshold, 0, x - xp.sign(x) * threshold),
    "softmax": _over_axes(xp.softmax),
    "softplus": _softplus,
    "softsign": lambda x: x / (1 + xp.abs(x)),
    "sparse_plus": lambda x: xp.where(x >= 1, x, xp.square(xp.maximum(x + 1, 0)) / 4),
    "sparse_sigmoid": lambda x: xp.clip(x + 1, 0, 2) / 2,
    "sparsemax": _sparsemax,
    "tanh": xp.tanh,
    "tanh_shrink": lambda x: x - xp.tanh(x),
    "threshold": lambda x, threshold, default_value: xp.where(x > threshold, x, default_value),
}
TABLE = {name: _in_float32(formula) for name, formula in _FORMULAS.items()}


def relu(x: Any) -> Array:
    return xp.maximum(as_array(x), 0)


def relu6(x: Any) -> Array:
    return xp.minimum(relu(x), 6)
