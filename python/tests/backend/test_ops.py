"""What is particular to this backend. Keras's own suite covers each operation: see docs/keras.md."""

import re
from pathlib import Path

import keras
import numpy as np
import pytest
from keras import ops

import pycleat as xp


def test_a_tensor_never_changes():
    source = xp.ones(3)
    first = second = ops.convert_to_tensor(source)
    second += 1
    source[0] = 7
    first.array[1] = 7
    assert (first.tolist(), second.tolist()) == ([1, 1, 1], [2, 2, 2])


def test_types_have_32_bits_and_no_integer_wraps_on_the_way_in():
    assert (ops.ones(2, "int8") + np.ones(2)).dtype == "float32"
    assert ops.convert_to_tensor(np.arange(2)).dtype == "int32"
    with pytest.raises(OverflowError, match="do not fit"):
        ops.convert_to_tensor(np.array([1 << 40]))


def test_nextafter_steps_by_one_half():
    start, goal = np.float16([[0, 0, 1, -1, 2, np.inf], [1, -1, 2, 0, 2, 0]])
    assert ops.nextafter(start, goal).tolist() == np.nextafter(start, goal).tolist()


def test_assignments_in_loops_take_effect():
    total = keras.Variable(0.0)
    last, before = ops.scan(lambda n, x: (n + x, total.assign_add(x) - x), 0, ops.array([1.0, 2.0, 4.0]))
    assert (float(last), before.tolist(), float(total)) == (7, [0, 1, 3], 7)
    ops.while_loop(lambda n: total < 100, lambda n: n + total.assign(total * 2), 0.0, maximum_iterations=3)
    assert float(total) == 56


def test_a_recurrent_layer_builds_no_more_for_a_longer_sequence():
    layer = keras.layers.GRU(4, kernel_initializer="ones", recurrent_initializer="zeros")
    layer(ops.ones((1, 4, 4))).numpy()
    builds = xp.default_device().stats()["builds"]
    assert layer(ops.ones((1, 400, 4))).numpy() == pytest.approx(np.tanh(4) * (1 - (1 + np.exp(-4)) ** -400.0), 1e-4)
    assert xp.default_device().stats()["builds"] <= builds + 3


def test_a_signal_comes_back_from_its_spectrogram():
    x = np.random.default_rng(1).normal(size=(2, 32)).astype("float32")
    np.testing.assert_allclose(ops.istft(ops.stft(x, 6, 2, 8), 6, 2, 8), x, atol=1e-5)


def test_what_is_wrong_says_so():
    with pytest.raises(ValueError, match="singular"):
        ops.inv(ops.ones((2, 2)))
    with pytest.raises(ValueError, match="no device 'gpu:99'"), keras.device("gpu:99"):
        pass


def test_the_samples_of_the_manual_run():
    names = {}
    page = (Path(__file__).parents[3] / "docs" / "keras.md").read_text(encoding="utf-8")
    exec("".join(re.findall(r"^```python\n(.*?)^```$", page, re.DOTALL | re.MULTILINE)), names)
    assert names["history"].history["loss"][0] < 0.01
