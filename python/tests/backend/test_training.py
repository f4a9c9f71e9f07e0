import gc
import os
import subprocess
import sys
from pathlib import Path

import keras
import models
import numpy as np
import pytest
from keras import layers, ops

import keras_cleat
import pycleat as xp

HERE = Path(__file__).parent


def python(*arguments, before=(), **environment):
    command = [*before, sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=False)


def linear(optimizer="sgd", kind=keras.Model, **options):
    x = keras.Input((4,))
    model = kind(x, layers.Dense(1, kernel_initializer="zeros")(x))
    model.compile(optimizer, "mse", **options)
    return model


@pytest.fixture
def data():
    x = np.random.default_rng(1).normal(size=(12, 4)).astype(np.float32)
    return x, x[:, :1] - 2


def descended(data, batch_size, epochs=1):
    """The weights of `linear` after gradient descent, by NumPy."""
    w, b = np.zeros((4, 1)), np.zeros(1)
    for start in list(range(0, len(data[0]), batch_size)) * epochs:
        x, y = (each[start : start + batch_size] for each in data)
        slope = 2 * (x @ w + b - y) / len(x)
        w, b = w - 0.01 * x.T @ slope, b - 0.01 * slope.sum()
    return w, b


def assert_weights(found, expected, tolerance=1e-5):
    for own, other in zip(found, expected, strict=True):
        np.testing.assert_allclose(own, other, rtol=tolerance, atol=tolerance)


def test_training_matches_jax_step_by_step_and_files_pass_both_ways(tmp_path):
    keras.utils.set_random_seed(1)
    made = {tmp_path / f"{make.__name__}.keras": make() for make in (models.convolutional, models.sequential)}
    for path, model in made.items():
        model.optimizer.build(model.trainable_weights)
        model.save(path)
    peer = python(HERE / "models.py", *made, KERAS_BACKEND="jax")
    assert peer.returncode == 0, peer.stderr
    for path, model in made.items():
        np.testing.assert_allclose(models.trained(model), np.load(path.with_suffix(".npy")), rtol=1e-4)
        theirs, ours = keras.saving.load_model(path.with_suffix(".after.keras")), model.get_weights()
        assert_weights(ours, theirs.get_weights(), 1e-4)
        assert_weights(model.optimizer.variables, theirs.optimizer.variables, 1e-4)
        model.load_weights(path.with_suffix(".weights.h5"))
        assert_weights(model.get_weights(), theirs.get_weights(), 0)


class Batches(keras.utils.PyDataset):
    def __init__(self, data):
        super().__init__(workers=2)
        self.data = data

    def __len__(self):
        return 2

    def __getitem__(self, index):
        return tuple(each[8 * index : 8 * index + 8] for each in self.data)


@pytest.mark.parametrize("source", ["arrays", "generator", "dataset", "eager"])
def test_each_source_gives_its_short_last_batch(data, source):
    model = linear(run_eagerly=source == "eager")
    given = {"generator": [(Batches(data)[k] for k in (0, 1))], "dataset": [Batches(data)]}.get(source, [*data, 8])
    model.fit(*given, shuffle=False, verbose=0)
    w, b = descended(data, 8)
    assert_weights(model.get_weights(), (w, b))
    assert_weights([model.predict(data[0], 8, verbose=0)], [data[0] @ w + b])
    assert model.evaluate(*data, 8, verbose=0) == pytest.approx(np.mean((data[0] @ w + b - data[1]) ** 2))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_worker_that_makes_tensors_gets_an_error(data):
    class OnDevice(Batches):
        def __getitem__(self, index):
            return ops.ones((8, 4)), ops.ones((8, 1))

    dataset = OnDevice(data)
    dataset.use_multiprocessing = True
    with pytest.raises(RuntimeError, match="must use NumPy"):
        linear().fit(dataset, verbose=0)


def test_a_train_step_of_ones_own_is_traced_once_and_may_use_any_variable(data):
    outside, traces = keras.Variable(0.0), []

    class Own(keras.Model):
        def train_step(self, data):
            traces.append(data[0].shape)
            weights = self.trainable_weights
            loss, slopes = keras_cleat.value_and_grad(lambda: ops.mean((self(data[0]) - data[1]) ** 2), weights)
            self.optimizer.apply(slopes, weights)
            ops.cond(loss > 0, lambda: outside.assign_add(1), lambda: outside.assign_sub(100))
            return {"own": loss}

    model = linear(kind=Own)
    model.fit(*data, 4, epochs=2, shuffle=False, verbose=0)
    assert_weights(model.get_weights(), descended(data, 4, epochs=2))
    assert (float(outside), traces) == (6, [(4, 4)])


def test_a_step_spoils_no_tensor_that_shares_a_weight(data):
    model = linear()
    model.train_on_batch(data[0][:8], data[1][:8])
    held, expected = model.weights[0].value, model.get_weights()[0]
    lazy = model.weights[1] * 2
    model.train_on_batch(data[0][8:], data[1][8:])
    assert_weights([held, lazy / 2], descended([each[:8] for each in data], 8))
    assert not np.allclose(model.get_weights()[0], expected)


def test_an_overflow_in_mixed_precision_skips_its_step(data):
    model = linear(keras.optimizers.LossScaleOptimizer(keras.optimizers.SGD(), initial_scale=8))
    model.train_on_batch(data[0][:8], np.full((8, 1), np.inf))
    assert (float(model.optimizer.dynamic_scale), int(model.optimizer.iterations)) == (4, 0)
    model.train_on_batch(data[0][:8], data[1][:8])
    assert_weights(model.get_weights(), descended([each[:8] for each in data], 8))


@pytest.mark.parametrize("policy", ["mixed_float16", "mixed_bfloat16"])
def test_a_mixed_policy_keeps_float_weights(data, policy):
    model = keras.Sequential([keras.Input((4,)), layers.Dense(1, kernel_initializer="zeros", dtype=policy)])
    model.compile("sgd", "mse")
    model.fit(*data, 4, shuffle=False, verbose=0)
    assert (model.outputs[0].dtype, model.weights[0].dtype) == (policy.removeprefix("mixed_"), "float32")
    assert_weights(model.get_weights(), descended(data, 4), 2e-3)


def test_memory_stays_flat(data):
    model, device = linear(), xp.default_device()

    def in_use(steps):
        model.fit(*(np.tile(each[:8], (steps, 1)) for each in data), 8, verbose=0)
        gc.collect()
        return device.stats()["bytes_in_use"], len(gc.get_objects())

    in_use(2)
    before, after = in_use(10), in_use(10000 if os.environ.get("CLEAT_TEST_SLOW") else 1000)
    assert after[0] == before[0]
    assert after[1] < before[1] + 100


def test_running_out_of_memory_leaves_the_model_usable(data):
    class Greedy(keras.Model):
        def train_step(self, data):
            logs = super().train_step(data)
            rows = xp.default_device().global_memory // 16 if len(data[0]) > 8 else 1
            return logs | {"last": ops.sort(ops.broadcast_to(self.weights[1], (rows, 2)), axis=0)[-1, 0]}

    model = linear(kind=Greedy)
    with pytest.raises(MemoryError, match="smaller batch_size"):
        model.train_on_batch(*data)
    model.fit(*data, 8, shuffle=False, verbose=0)
    assert_weights(model.get_weights(), descended(data, 8))


def test_a_label_that_is_no_class_is_an_error():
    for label in (3, -1):
        with pytest.raises(IndexError, match="has 3 elements"):
            ops.sparse_categorical_crossentropy([label], [[0.2, 0.3, 0.5]])


@pytest.mark.parametrize("verbose", [0, 1])
def test_a_stray_token_is_reported_and_spoils_no_weight(verbose):
    model = keras.Sequential([keras.Input((), dtype="int32"), layers.Embedding(4, 1), layers.Dense(1)])
    model.compile("sgd", "mse")
    xp.eval(xp.full(8, np.nan))  # for the pool to hand out again
    with pytest.raises(ValueError, match="index 4"):
        model.fit(np.full(8, 4), np.ones(8), verbose=verbose)
    assert all(np.abs(weight).max() < 2 for weight in model.get_weights())


def test_two_ranks_give_the_result_of_one_with_twice_the_batch(tmp_path):
    mpirun = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "2"]
    for run in (
        python(HERE / "ranks.py", tmp_path / "run", 4, before=mpirun),
        python(HERE / "ranks.py", tmp_path / "run", 8),
    ):
        assert run.returncode == 0, run.stderr
    with np.load(tmp_path / "run.npz") as alone:
        for rank in (0, 1):
            with np.load(tmp_path / f"run{rank}.npz") as shared:
                assert_weights(shared.values(), alone.values())


def test_install_after_keras_is_an_error_and_no_other_backend_is_needed():
    late = python("-c", "import keras, keras_cleat; keras_cleat.install()", KERAS_BACKEND="jax")
    assert "Keras has been imported already" in late.stderr
    program = "import sys; sys.modules.update(jax=None, scipy=None); import keras; print(keras.ops.ones(2).shape)"
    alone = python("-c", program)
    assert (alone.stdout, alone.stderr.count("Keras is using")) == ("(2,)\n", 1)
