"""The special functions."""

import math
from typing import Any

import pycleat as xp
from keras_cleat.src.ops.elementwise import _typed
from keras_cleat.src.tensor import arrays, cast, counting, floats
from pycleat import Array
from pycleat._formulas import widened

TABLE = {name: _typed(getattr(xp, name), float) for name in ("erf", "erfc", "lgamma", "rsqrt")}
TABLE["_get_complex_tensor_from_tuple"] = lambda parts: floats(parts[0]) + 1j * floats(parts[1])  # for `polar`


def erfinv(x: Any) -> Array:
    """Winitzki's estimate is within 0.2%. Newton's steps mend it, and the last one alone has the right gradient."""
    given = floats(x)
    x = widened(given)
    size = xp.copysign(xp.ones_like(xp.stop_gradient(x)), xp.stop_gradient(x)) * x
    log = xp.stop_gradient(xp.log1p(-size) + xp.log1p(size))
    middle = 2 / (math.pi * 0.147) + log / 2
    y = xp.sqrt(xp.maximum(xp.sqrt(middle * middle - log / 0.147) - middle, 0))
    for _ in range(3):
        y = xp.stop_gradient(y)
        excess = xp.where(size < 0.5, xp.erf(y) - size, (1 - size) - xp.erfc(y))
        y = y - excess * (math.sqrt(math.pi) / 2) * xp.exp(y * y)
    return cast(xp.where(size == 1, x * math.inf, xp.where(xp.signbit(x), -y, y)), given.dtype)


def gammainc(x1: Any, x2: Any) -> Array:
    """The series below a + 1, and Legendre's continued fraction above. Past a = 300, Wilson and Hilferty's formula."""
    given = arrays(x1, x2, at_least=float)
    a, x = xp.broadcast_arrays(*map(widened, given))
    below, above = xp.minimum(x, a + 1), xp.maximum(x, a + 1)

    def turn(tails: tuple[Array, Array], k: Array) -> tuple[tuple[Array, Array], None]:
        return (1 + tails[0] * below / (a + k), k * (k - a) / (above + 2 * k + 1 - a - tails[1])), None

    turns = cast(counting(128, 1), a.dtype)
    (series, fraction), _ = xp.scan(turn, (xp.ones_like(a), xp.zeros_like(a)), turns, reverse=True)
    factor = xp.exp(a * xp.log(x) - x - xp.lgamma(a))
    exact = xp.where(x < a + 1, factor * series / a, 1 - factor / (above + 1 - a - fraction))
    normal = xp.erfc((1 - 1 / (9 * a) - xp.cbrt(x / a)) * xp.sqrt(4.5 * a)) / 2
    found = xp.where(x == math.inf, 1, xp.where(a == 0, xp.where(x > 0, 1.0, xp.nan), xp.where(a > 300, normal, exact)))
    return cast(xp.where((a < 0) | (x < 0), xp.nan, found), given[0].dtype)
