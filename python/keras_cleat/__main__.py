"""`python -m keras_cleat bench MODEL`: times a model of `keras.applications`, and checks its result."""

import argparse
import importlib.util
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy
from numpy.typing import NDArray

import keras_cleat

# Of the largest expected value. A deep network with random weights magnifies each rounding, most of all in training.
_TOLERANCE = {False: 2e-3, True: 2e-2}


def _batch(model: Any, size: int) -> tuple[NDArray[Any], NDArray[Any]]:
    rng = numpy.random.default_rng(1)
    shape = [size, *(extent or 224 for extent in model.input_shape[1:])]
    return rng.standard_normal(shape, numpy.float32), rng.integers(0, model.output_shape[-1], size)


def _application(name: str) -> Any:
    """It has no dropout, so that two backends agree, and its batch norms have seen a batch, so that no signal dies."""
    import keras

    from keras_cleat.src.step import Step

    makers = {own.lower(): maker for own, maker in vars(keras.applications).items() if own[0].isupper()}
    if (maker := makers.get(name.lower().replace("_", ""))) is None:
        sys.exit(f"cleat: keras.applications has no model {name!r}. It has: {', '.join(sorted(makers))}")
    keras.utils.set_random_seed(1)
    model = maker(weights=None, classifier_activation=None)
    for layer in model._flatten_layers():
        if isinstance(layer, keras.layers.Dropout):
            layer.rate = 0.0
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.0
    Step(lambda x: model(x, training=True), "the calibration")(keras.ops.array(_batch(model, 4)[0]))
    return model


def _results(
    model: Any, size: int, trains: bool, steps: int, eagerly: bool = False
) -> tuple[NDArray[Any], list[float]]:
    """The logits, or the first two losses, and the seconds that each step took."""
    import keras

    x, y = _batch(model, size)
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(keras.optimizers.SGD(1e-5), loss, run_eagerly=eagerly)
    results, seconds = [], []
    for _ in range(steps):
        start = time.perf_counter()
        results.append(model.train_on_batch(x, y) if trains else model.predict_on_batch(x))
        seconds.append(time.perf_counter() - start)
    return numpy.array(results[:2] if trains else results[0]), seconds


def _write_reference(folder: str, size: int, trains: bool) -> None:
    import keras

    model = keras.saving.load_model(Path(folder, "model.keras"))
    numpy.save(Path(folder, "expected.npy"), _results(model, size, trains, 2, keras.backend.backend() == "cleat")[0])


def bench(name: str, size: int, trains: bool, steps: int) -> bool:
    keras_cleat.install()
    model = _application(name)
    peer = next((each for each in ("jax", "torch", "tensorflow") if importlib.util.find_spec(each)), "cleat")
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder, "model.keras"))
        found, seconds = _results(model, size, trains, steps + 1)
        step = statistics.median(seconds[1:])
        print(f"{model.name}, {'training' if trains else 'inference'}, batch {size}")
        print(f"compile time    {max(seconds[0] - step, 0):8.2f} s")
        print(f"execution time  {step * 1e3:8.2f} ms a step, {size / step:.1f} examples a second", flush=True)
        program = f"from keras_cleat.__main__ import _write_reference as w; w({folder!r}, {size}, {trains})"
        exact = {"KERAS_BACKEND": peer, "NVIDIA_TF32_OVERRIDE": "0", "JAX_DEFAULT_MATMUL_PRECISION": "highest"}
        subprocess.run([sys.executable, "-c", program], env=os.environ | exact, check=True)
        expected = numpy.load(Path(folder, "expected.npy"))
    error = float(numpy.max(numpy.abs(found - expected)) / numpy.max(numpy.abs(expected)))
    is_right = error <= _TOLERANCE[trains]
    against = "the same operations, not compiled" if peer == "cleat" else f"Keras on {peer}"
    print(f"correctness     {'PASS' if is_right else 'FAIL'}: a relative error of {error:.1e} against {against}")
    return is_right


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m keras_cleat", description=__doc__)
    command = parser.add_subparsers(required=True).add_parser("bench", help="time a model, and check its result")
    command.add_argument("model", help="such as mobilenet or resnet50")
    command.add_argument("--train", action="store_true", help="time steps of training")
    command.add_argument("--batch-size", type=int, help="by default 1, or 16 for training")
    command.add_argument("--steps", type=int, default=10, help="how many to time (default 10)")
    given = parser.parse_args()
    size = (16 if given.train else 1) if given.batch_size is None else given.batch_size
    if min(size, given.steps) < 1:
        parser.error("the batch size and the steps must be at least 1")
    sys.exit(0 if bench(given.model, size, given.train, given.steps) else 1)


if __name__ == "__main__":
    main()
