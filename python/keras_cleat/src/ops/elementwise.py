"""NumPy's functions of elements, with Keras's types."""

import math
from collections.abc import Callable
from typing import Any

import pycleat as xp
from keras_cleat.src.tensor import NUMBERS, arrays, as_array, cast, floats, operands
from pycleat import Array
from pycleat._formulas import widened

Function = Callable[..., Array]


def _typed(function: Function, at_least: type = bool) -> Function:
    """Its operands get their common type."""
    return lambda *given: function(*operands(*given, at_least=at_least))


def _of_truths(function: Function) -> Function:
    return lambda *given: function(*(as_array(x, xp.bool) for x in given))


def _of_floats(function: Function) -> Function:
    def applied(*given: Any) -> Array:
        own = arrays(*given, at_least=float)
        return cast(function(*map(widened, own)), own[0].dtype)

    return applied


def _shift(function: Function) -> Function:
    def shifted(x: Any, y: Any) -> Array:
        return function(as_array(x), y) if type(y) is int else function(*arrays(x, y))

    return shifted


def _i0(x: Array) -> Array:
    """The power series, and from 15 on the asymptotic one."""
    near, far = xp.square(xp.clip(xp.abs(x), None, 15.0)) / 4, xp.maximum(xp.abs(x), 15.0)
    series, tail = xp.ones_like(x), xp.ones_like(x)
    for k in range(24, 0, -1):
        series = 1 + series * near / k**2
    for k in range(6, 0, -1):
        tail = 1 + tail * (2 * k - 1) ** 2 / (8 * k * far)
    half = xp.exp(far / 2)
    return xp.where(xp.abs(x) <= 15, series, half * (tail * xp.rsqrt(2 * math.pi * far)) * half)


def _sinc(x: Array) -> Array:
    angle = math.pi * xp.where(x == 0, 1, x)
    return xp.where(x == 0, 1, xp.sin(angle) / angle)


_AS_THEY_ARE = "add multiply maximum minimum fmax fmin bitwise_and bitwise_or bitwise_xor bitwise_invert abs real imag"
_COMPARISONS = "equal not_equal less less_equal greater greater_equal isfinite isinf isnan signbit"
_NO_BOOLS = "floor_divide fmod square"
_FLOATS = "angle cbrt ceil copysign cos cosh divide exp exp2 expm1 floor hypot log log10 log1p log2 logaddexp"
_MORE_FLOATS = "reciprocal sin sinh sqrt tan tanh"
_INVERSES = "cos cosh sin sinh tan tan2 tanh"
TABLE = (
    {name: _typed(getattr(xp, name)) for name in f"{_AS_THEY_ARE} {_COMPARISONS} subtract negative conj trunc".split()}
    | {name: _typed(getattr(xp, name), int) for name in _NO_BOOLS.split()}
    | {name: _typed(getattr(xp, name), float) for name in f"{_FLOATS} {_MORE_FLOATS}".split()}
    | {f"arc{name}": _typed(getattr(xp, f"a{name}"), float) for name in _INVERSES.split()}
    | {f"logical_{name}": _of_truths(getattr(xp, f"logical_{name}")) for name in ("and", "or", "xor", "not")}
    | {
        "mod": _typed(xp.remainder, int),
        "power": _typed(xp.pow, int),
        "bitwise_left_shift": _shift(xp.bitwise_left_shift),
        "bitwise_right_shift": _shift(xp.bitwise_right_shift),
        "i0": _of_floats(_i0),
        "sinc": _of_floats(_sinc),
        "logaddexp2": _of_floats(lambda a, b: xp.logaddexp(a * math.log(2), b * math.log(2)) / math.log(2)),
        "heaviside": _of_floats(lambda x, at_zero: xp.where(x == 0, at_zero, xp.maximum(xp.sign(x), 0))),
    }
)
_SYNONYMS = {
    "absolute": "abs", "bitwise_not": "bitwise_invert", "invert": "bitwise_invert", "conjugate": "conj",
    "left_shift": "bitwise_left_shift", "right_shift": "bitwise_right_shift", "true_divide": "divide",
}  # fmt: skip
TABLE |= {synonym: TABLE[name] for synonym, name in _SYNONYMS.items()}


def divide_no_nan(x1: Any, x2: Any) -> Array:
    a, b = arrays(x1, x2, at_least=float)
    return xp.where(b == 0, 0, a / b)


def nextafter(x1: Any, x2: Any) -> Array:
    a, b = xp.broadcast_arrays(*arrays(x1, x2, at_least=float))
    if a.dtype.itemsize > 2:
        return xp.nextafter(a, b)
    start = xp.where(a == 0, xp.copysign(a, b), a)
    bits = xp.bitcast(start, xp.int16) + cast(xp.where((a < b) != xp.signbit(start), 1, -1), xp.int16)
    return xp.where(a == b, b, xp.where(xp.isnan(a) | xp.isnan(b), xp.nan, xp.bitcast(bits, a.dtype)))


def sign(x: Any) -> Array:
    x = as_array(x)
    return x if x.dtype == xp.bool else xp.sign(x)


def isneginf(x: Any) -> Array:
    return floats(x) == -math.inf


def isposinf(x: Any) -> Array:
    return floats(x) == math.inf


def isreal(x: Any) -> Array:
    return xp.imag(as_array(x)) == 0


def isclose(x1: Any, x2: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> Array:
    a, b = arrays(x1, x2)
    return xp.isclose(a, b, rtol, atol, equal_nan)


def clip(x: Any, x_min: Any, x_max: Any) -> Array:
    (x,) = arrays(x, at_least=int)
    low, high = (bound if bound is None or type(bound) in NUMBERS else as_array(bound) for bound in (x_min, x_max))
    if not xp.isdtype(x.dtype, "integral"):
        low, high = (cast(bound, x.dtype) if isinstance(bound, Array) else bound for bound in (low, high))
    return as_array(xp.clip(x, low, high))


def round_(x: Any, decimals: int = 0) -> Array:
    x = as_array(x)
    if decimals == 0 or (decimals > 0 and xp.isdtype(x.dtype, ("integral", "bool"))):
        return xp.round(x)
    wide, factor = widened(floats(x)), 10.0 ** abs(decimals)
    return cast(xp.round(wide * factor) / factor if decimals > 0 else xp.round(wide / factor) * factor, x.dtype)


def ldexp(x1: Any, x2: Any) -> Array:
    exponent = as_array(x2)
    if not xp.isdtype(exponent.dtype, ("integral", "bool")):
        raise TypeError(f"ldexp exponent must be an integer type. Received: x2 dtype={exponent.dtype.name}")
    x, power = floats(x1), cast(exponent, xp.float32)
    half = xp.clip(xp.floor(power / 2), -126, 127)  # in two factors, since the whole may be out of range
    return cast(widened(x) * xp.exp2(half) * xp.exp2(xp.clip(power - half, -149, 127)), x.dtype)


def gcd(x1: Any, x2: Any) -> Array:
    def turn(pair: tuple[Array, Array], _: None) -> tuple[tuple[Array, Array], None]:
        a, b = pair
        return (xp.where(b == 0, a, b), xp.where(b == 0, b, a % xp.maximum(b, 1))), None

    a, b = xp.broadcast_arrays(*map(xp.abs, arrays(x1, x2)))
    # Fibonacci's numbers take the most turns: 1.45 for each bit.
    last: tuple[Array, Array] = xp.scan(turn, (a, b), length=12 * a.dtype.itemsize + 1)[0]
    return last[0]


def lcm(x1: Any, x2: Any) -> Array:
    a, b = arrays(x1, x2)
    return xp.abs(a // xp.maximum(gcd(a, b), 1) * b)


def nan_to_num(x: Any, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None) -> Array:
    x = as_array(x)
    if not xp.isdtype(x.dtype, "real floating"):
        return as_array(x)
    most = xp.finfo(x.dtype).max
    high, low = (as_array(own if given is None else given, x.dtype) for given, own in ((posinf, most), (neginf, -most)))
    return xp.where(xp.isnan(x), as_array(nan, x.dtype), xp.where(xp.isinf(x), xp.where(x > 0, high, low), x))


def where(condition: Any, x1: Any = None, x2: Any = None) -> Array | tuple[Array, ...]:
    holds = as_array(condition, xp.bool)
    if x1 is None and x2 is None:
        return tuple(cast(each, xp.int32) for each in xp.nonzero(holds))
    if x1 is None or x2 is None:
        raise ValueError("`x1` and `x2` either both should be `None` or both should have non-None value.")
    return xp.where(holds, *operands(x1, x2))


def select(condlist: Any, choicelist: Any, default: Any = 0) -> Array:
    *choices, result = arrays(*choicelist, default)
    for condition, choice in reversed(list(zip(condlist, choices, strict=True))):
        result = xp.where(as_array(condition, xp.bool), choice, result)
    return result
