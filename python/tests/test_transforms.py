from collections import namedtuple

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pycleat as xp

Layer = namedtuple("Layer", "w b")


def test_a_compiled_step_trains_a_tree_of_weights(host):
    traces = []

    def loss(weights, x, y):
        error = x @ weights["layer"].w + weights["layer"].b - y
        return xp.mean(error**2), {"worst": xp.max(abs(error))}

    @xp.compile
    def step(weights, x, y, *, rate):
        traces.append(rate)
        (value, aux), slopes = xp.value_and_grad(loss, has_aux=True)(weights, x, y)
        layer = Layer(*(w - rate * g for w, g in zip(weights["layer"], slopes["layer"], strict=True)))
        return {"layer": layer, "unused": slopes["unused"]}, value, aux["worst"]

    weights = {"layer": Layer(xp.zeros(5), xp.zeros(())), "unused": [xp.ones(2), None]}
    truth = np.arange(5, dtype=np.float32)
    for _ in range(1500):
        weights, value, worst = step(weights, host.T, host.T @ truth + 1, rate=0.2)
    assert_allclose(weights["layer"].w, truth, atol=1e-2)
    assert float(value) < 1e-4 and float(worst) < 1e-2
    assert_array_equal(weights["unused"][0], [0, 0])
    assert traces == [0.2]


def test_a_compiled_function_sees_writes_to_what_it_captured():
    scale = xp.ones(3)
    scaled = xp.compile(lambda x: x * scale)
    assert float(scaled(xp.ones(3))[0]) == 1
    scale[0] = 5
    assert float(scaled(xp.ones(3))[0]) == 5


def test_a_trace_refuses_what_it_could_not_replay():
    x, escaped = xp.ones(3), []
    with pytest.raises(ValueError, match="traced"):
        xp.compile(lambda a: a if xp.sum(a) > 0 else -a)(x)
    with pytest.raises(ValueError, match="wrote to an argument"):
        xp.compile(lambda a: a.__iadd__(1))(x)
    with pytest.raises(ZeroDivisionError):
        xp.compile(lambda a: escaped.append(a + 1) or 1 / 0)(x)
    with pytest.raises(ValueError, match="traced"):
        float(escaped[0][0])
    assert float(xp.sum(x)) == 3


def test_gradients_nest_and_pass_through_branches_and_writes():
    def f(x):
        y = xp.zeros(2)
        y[1] = x**3 if x > 0 else x
        return xp.sum(y)

    assert [float(xp.grad(f)(2.0)), float(xp.grad(xp.grad(f))(2.0)), float(xp.grad(f)(-1.0))] == [12, 12, 1]


def test_a_gradient_is_by_the_argument_and_not_by_its_memory():
    x = xp.asarray([1.0, 2.0])
    assert_array_equal(xp.grad(lambda a, b: xp.sum(a * b * x), (0, 1))(x, x), [[1, 4], [1, 4]])


def test_a_gradient_is_never_lost_in_silence():
    with pytest.raises(ValueError, match="taken to the host"):
        xp.grad(lambda x: x * float(x))(2.0)
    with pytest.raises(ValueError, match="argmax"):
        xp.grad(lambda x: xp.argmax(x) * 1.0)(xp.ones(2))
    with pytest.raises(TypeError, match="float"):
        xp.grad(lambda pair: pair[0] * pair[1])((xp.ones(()), 2.0))
    assert float(xp.grad(lambda x: x * float(xp.stop_gradient(x)))(2.0)) == 2
