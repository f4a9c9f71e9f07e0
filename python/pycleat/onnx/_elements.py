"""The operators on elements."""

import functools
import math
from collections.abc import Callable
from typing import Any

import onnx

import pycleat as xp
from pycleat import Array
from pycleat._formulas import gelu, widened
from pycleat.onnx._values import converted, element_type, is_integer, namespace, operator


def _named(name: str) -> Callable[..., Any]:
    return lambda *given: getattr(namespace(*given), name)(*given)


def _folded(name: str) -> Callable[..., Any]:
    return lambda *given: functools.reduce(_named(name), given)


_SAME = "Abs Acos Acosh Add Asin Asinh Atan Atanh Ceil Cos Cosh Equal Exp Expm1 Floor Greater IsNaN Less Log Log1p"
_NAMES = {name: name.lower() for name in f"{_SAME} Reciprocal Round Sign Sin Sinh Sqrt Tan Tanh Where".split()} | {
    "And": "logical_and", "Or": "logical_or", "Xor": "logical_xor", "Not": "logical_not", "Neg": "negative",
    "BitwiseAnd": "bitwise_and", "BitwiseOr": "bitwise_or", "BitwiseXor": "bitwise_xor", "BitwiseNot": "bitwise_invert",
    "Mul": "multiply", "Sub": "subtract", "GreaterOrEqual": "greater_equal", "LessOrEqual": "less_equal",
}  # fmt: skip
for _own, _name in _NAMES.items():
    operator(_own, takes="elements")(_named(_name))
for _own, _name in {"Max": "maximum", "Min": "minimum", "Sum": "add"}.items():
    operator(_own, takes="elements")(_folded(_name))
operator("Mean", takes="elements")(lambda *given: _folded("add")(*given) / len(given))
operator("Identity", takes="elements")(lambda x: x)
operator("Relu", takes="elements")(lambda x: namespace(x).maximum(x, 0))


def _activation(name: str, formula: Callable[..., Array]) -> None:
    @functools.wraps(formula)
    def applied(x: Array, **attributes: Any) -> Array:
        return xp.astype(formula(widened(x), **attributes), x.dtype, copy=False)

    operator(name, takes="device elements")(applied)


_activation("Erf", lambda x: xp.erf(x))
_activation("Gelu", lambda x, approximate="none": gelu(x, approximate == "tanh"))
_activation("HardSigmoid", lambda x, alpha=0.2, beta=0.5: xp.clip(alpha * x + beta, 0, 1))
_activation("Sigmoid", lambda x: xp.sigmoid(x))
_activation("Softplus", lambda x: xp.logaddexp(x, 0))


@operator("Div", takes="elements")
def _divide(a: Any, b: Any) -> Any:
    return (a - namespace(a, b).fmod(a, b)) // b if is_integer(a) else a / b  # integers round towards 0


@operator("Mod", takes="elements")
def _mod(a: Any, b: Any, fmod: int = 0) -> Any:
    return namespace(a, b).fmod(a, b) if fmod else a % b


@operator("Pow", takes="elements")
def _power(a: Any, b: Any) -> Any:
    return converted(a**b, a.dtype)


@operator("BitShift", takes="elements")
def _shift(a: Any, b: Any, direction: str) -> Any:
    return a << b if direction == "LEFT" else a >> b


@operator("IsInf", takes="elements")
def _is_infinite(x: Any, detect_negative: int = 1, detect_positive: int = 1) -> Any:
    return ((x == math.inf) & bool(detect_positive)) | ((x == -math.inf) & bool(detect_negative))


@operator("Clip", takes="elements")
def _clip(x: Any, low: Any = None, high: Any = None) -> Any:
    x = x if low is None else namespace(x).maximum(x, low)
    return x if high is None else namespace(x).minimum(x, high)


@operator("Cast", takes="elements")
def _cast(x: Any, to: int, saturate: int = 1, round_mode: str = "up") -> Any:
    return converted(x, element_type(to))


@operator("CastLike", takes="types")
def _cast_like(x: Any, like: Any, saturate: int = 1, round_mode: str = "up") -> Any:
    return converted(x, like.dtype)


@operator("BitCast", takes="device")
def _bit_cast(x: Array, to: int) -> Array:
    return xp.bitcast(x, element_type(to))


@operator("Dropout", known=(1, 2))
def _dropout(x: Any, ratio: Any = 0.5, training: Any = False, seed: int = 0) -> tuple[Any, Any]:
    if training and (ratio is None or ratio != 0):
        raise xp.Unsupported("cleat: Dropout is only for inference")
    return x, namespace(x).ones_like(x, dtype=namespace(x).bool)


def _per_element(values: Array | None, x: Array, axis: int, block_size: int) -> Array | int:
    """A quantisation's scales or zeros: one for all, one for each position along an axis, or one for each block."""
    if values is None:
        return 0
    if block_size != 0:
        return xp.take(values, xp.arange(x.shape[axis], device=x.device) // block_size, axis=axis)
    return xp.reshape(values, () if values.size == 1 else (-1,) + (1,) * (x.ndim - 1 - axis % x.ndim))


@operator("QuantizeLinear", takes="device")
def _quantize(
    x: Array, scale: Array, zero: Array | None = None, axis: int = 1, block_size: int = 0, output_dtype: int = 0
) -> Array:
    dtype = element_type(output_dtype or onnx.TensorProto.UINT8) if zero is None else zero.dtype
    steps = widened(xp.round(x / _per_element(scale, x, axis, block_size))) + _per_element(zero, x, axis, block_size)
    return xp.astype(xp.clip(steps, xp.iinfo(dtype).min, xp.iinfo(dtype).max), dtype)


@operator("DequantizeLinear", takes="device")
def _dequantize(
    x: Array, scale: Array, zero: Array | None = None, axis: int = 1, block_size: int = 0, output_dtype: int = 0
) -> Array:
    steps = xp.astype(xp.astype(x, xp.int32) - _per_element(zero, x, axis, block_size), xp.float32)
    dtype = element_type(output_dtype) if output_dtype else scale.dtype
    return xp.astype(steps * _per_element(scale, x, axis, block_size), dtype)
