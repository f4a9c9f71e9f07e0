"""Random tensors. A seed's two numbers are Philox's seed and stream."""

import math
from typing import Any

from keras.src.random.seed_generator import draw_seed

import pycleat as xp
from keras_cleat.src.ops.special import erfinv
from keras_cleat.src.tensor import NUMBERS, as_array, cast, element_type, floats, whole_numbers
from pycleat import Array
from pycleat._formulas import widened
from pycleat.random import Philox


def seed_dtype() -> str:
    return "uint32"


def _generator(seed: Any) -> Philox:
    pair = as_array(seed if hasattr(seed, "shape") and seed.shape == (2,) else draw_seed(seed))
    return Philox(xp.pad(xp.astype(pair, xp.uint64), (0, 1)))


def _number(x: Any) -> Any:
    return x if type(x) in NUMBERS else widened(floats(x))


def normal(shape: Any, mean: Any = 0.0, stddev: Any = 1.0, dtype: Any = None, seed: Any = None) -> Array:
    values = _generator(seed).normal(size=whole_numbers(shape))
    return cast(values * _number(stddev) + _number(mean), element_type(dtype))


def uniform(shape: Any, minval: Any = 0.0, maxval: Any = 1.0, dtype: Any = None, seed: Any = None) -> Array:
    own, low, high = element_type(dtype), _number(minval), _number(maxval)
    if not xp.isdtype(own, "real floating"):
        raise ValueError(f"`keras.random.uniform` requires a floating point `dtype`. Received: dtype={own.name} ")
    values = cast(_generator(seed).uniform(size=whole_numbers(shape)) * (high - low) + low, own)
    return xp.where(values == as_array(high, own), as_array(low, own), values)  # rounding may reach the end


def randint(shape: Any, minval: Any, maxval: Any, dtype: Any = "int32", seed: Any = None) -> Array:
    low, high = (x if type(x) is int else xp.astype(as_array(x), xp.int64) for x in (minval, maxval))
    count = high - low
    bits = _generator(seed).integers(0, 1 << 62, whole_numbers(shape))
    return cast(bits % (max(count, 1) if isinstance(count, int) else xp.maximum(count, 1)) + low, element_type(dtype))


def truncated_normal(shape: Any, mean: Any = 0.0, stddev: Any = 1.0, dtype: Any = None, seed: Any = None) -> Array:
    edge = math.erf(math.sqrt(2))
    values = xp.clip(math.sqrt(2) * erfinv(_generator(seed).uniform(-edge, edge, whole_numbers(shape))), -2, 2)
    return cast(values * _number(stddev) + _number(mean), element_type(dtype))


def categorical(logits: Any, num_samples: int, dtype: Any = "int32", seed: Any = None) -> Array:
    totals = xp.cumulative_sum(xp.softmax(widened(floats(logits))), axis=-1)[..., None, :]
    points = _generator(seed).uniform(size=(*totals.shape[:-2], num_samples, 1)) * totals[..., -1:]
    return cast(xp.count_nonzero(totals[..., :-1] <= points, axis=-1), element_type(dtype))


def dropout(inputs: Any, rate: Any, noise_shape: Any = None, seed: Any = None) -> Array:
    x, rate = floats(inputs), _number(rate)
    if type(rate) in NUMBERS and rate in (0, 1):
        return xp.zeros_like(x) if rate == 1 else x
    shape = x.shape if noise_shape is None else noise_shape
    shape = [x.shape[k - len(shape)] if size is None else int(size) for k, size in enumerate(shape)]
    return cast(xp.where(_generator(seed).uniform(size=shape) >= rate, widened(x) / (1 - rate), 0), x.dtype)


def shuffle(x: Any, axis: int = 0, seed: Any = None) -> Array:
    x = as_array(x)
    return xp.take(x, xp.argsort(_generator(seed).integers(0, 1 << 62, x.shape[axis])), axis=axis)


def _log_gamma(generator: Philox, alpha: Array) -> Array:
    """Marsaglia and Tsang's method. Each round accepts over 95%, so eight leave less than one draw in 10^10."""
    d = xp.where(alpha < 1, alpha + 1, alpha) - 1 / 3

    def turn(carry: tuple[Array, Array], _: None) -> tuple[tuple[Array, Array], None]:
        own = Philox(carry[0])
        z, u = own.normal(size=d.shape), own.uniform(size=d.shape)
        w = z * xp.rsqrt(9 * d)
        # The test in terms of w, in which nothing cancels for a large d.
        excess = xp.where(xp.abs(w) < 0.03, w**4 * (-1 / 4 + w / 5 - w * w / 6), xp.log1p(w) - w + w * w / 2 - w**3 / 3)
        return (own.state, xp.where((w > -1) & (xp.log1p(-u) < 3 * d * excess), w, carry[1])), None

    (state, w), _ = xp.scan(turn, (generator.state, xp.zeros_like(d)), length=8)
    generator.state[...] = state
    boost = xp.log1p(-generator.uniform(size=d.shape)) / alpha
    return xp.log(d) + 3 * xp.log1p(w) + xp.where(alpha < 1, boost, 0)


def _beta(generator: Philox, a: Array, b: Array) -> Array:
    logs = _log_gamma(generator, xp.stack([a, b]))
    return xp.sigmoid(logs[0] - logs[1])


def _spread(x: Any, shape: Any) -> Array:
    return xp.broadcast_to(as_array(x, xp.float32), whole_numbers(shape))


def gamma(shape: Any, alpha: Any, dtype: Any = None, seed: Any = None) -> Array:
    return cast(xp.exp(_log_gamma(_generator(seed), _spread(alpha, shape))), element_type(dtype))


def beta(shape: Any, alpha: Any, beta: Any, dtype: Any = None, seed: Any = None) -> Array:
    return cast(_beta(_generator(seed), _spread(alpha, shape), _spread(beta, shape)), element_type(dtype))


def binomial(shape: Any, counts: Any, probabilities: Any, dtype: Any = None, seed: Any = None) -> Array:
    """The median of n uniform numbers has a beta distribution, and settles half of them. 32 rounds settle all."""

    def turn(carry: list[Array], _: None) -> tuple[list[Array], None]:
        state, successes, n, p = carry
        own, half = Philox(state), xp.ceil(n / 2)
        median = _beta(own, xp.maximum(half, 1), n + 1 - half)
        is_below = (median < p) | (p >= 1)
        n, p = xp.where(is_below, n - half, half - 1), xp.where(is_below, (p - median) / (1 - median), p / median)
        return [own.state, successes + xp.where(is_below, half, 0), xp.maximum(n, 0), xp.fmin(p, 1)], None

    n = _spread(counts, shape)
    start = [_generator(seed).state, xp.zeros_like(n), n, _spread(probabilities, shape)]
    return cast(xp.scan(turn, start, length=32)[0][1], element_type(dtype))
