"""Times Keras's own `fit` and `predict` on whichever backend KERAS_BACKEND names.

Prints milliseconds for each step, data transfers included, and the seconds that the first call took.
On NVIDIA, set NVIDIA_TF32_OVERRIDE=0 and JAX_DEFAULT_MATMUL_PRECISION=highest, or the peers use TF32.
Arguments choose models.
"""

import statistics
import sys
import time
from collections.abc import Callable

import keras
import numpy as np
from keras import layers


def dense() -> keras.Model:
    return keras.Sequential(
        [
            keras.Input((784,)),
            layers.Dense(512, activation="relu"),
            layers.Dropout(0.2),
            layers.Dense(512, activation="relu"),
            layers.Dense(10, activation="softmax"),
        ]
    )


def transformer() -> keras.Model:
    x = tokens = keras.Input((256, 256))
    for _ in range(4):
        x = layers.LayerNormalization()(x + layers.MultiHeadAttention(4, 64)(x, x))
        x = layers.LayerNormalization()(x + layers.Dense(256)(layers.Dense(1024, activation="gelu")(x)))
    return keras.Model(tokens, layers.Dense(10, activation="softmax")(layers.GlobalAveragePooling1D()(x)))


def lstm() -> keras.Model:
    return keras.Sequential([keras.Input((100, 64)), layers.LSTM(128), layers.Dense(10, activation="softmax")])


# How to make each model, its batch size, and the steps in an epoch.
MODELS: dict[str, tuple[Callable[[], keras.Model], int, int]] = {
    "dense": (dense, 128, 200),
    "mobilenet": (lambda: keras.applications.MobileNet(weights=None), 32, 10),
    "resnet50": (lambda: keras.applications.ResNet50(weights=None), 32, 10),
    "transformer": (transformer, 32, 20),
    "lstm": (lstm, 64, 20),
}


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def peak_bytes() -> int:
    """Of the device's memory since the process began, or 0 if the backend does not say."""
    if keras.backend.backend() == "cleat":
        return int(sys.modules["pycleat"].default_device().stats()["bytes_peak"])
    return int(sys.modules["torch"].cuda.max_memory_allocated()) if keras.backend.backend() == "torch" else 0


def report(name: str) -> None:
    make, batch, steps = MODELS[name]
    model = make()
    model.compile("adam", "sparse_categorical_crossentropy")
    rng = np.random.default_rng(1)
    x = rng.standard_normal((batch * steps, *model.input_shape[1:]), dtype=np.float32)
    y = rng.integers(0, 10, len(x))
    calls: dict[str, tuple[Callable[[], object], int]] = {
        "fit": (lambda: model.fit(x, y, batch_size=batch, shuffle=False, verbose=0), steps),
        "predict one": (lambda: model.predict(x[:50], batch_size=1, verbose=0), 50),
    }
    for label, (call, count) in calls.items():
        first = seconds(call)
        step = statistics.median(seconds(call) for _ in range(3)) / count
        times = f"{step * 1e3:8.2f} ms   first call {first:5.1f} s   peak {peak_bytes() / 1e6:.0f} MB"
        print(f"{keras.backend.backend():6} {name:12} {label:12} {times}", flush=True)


for chosen in sys.argv[1:] or MODELS:
    report(chosen)
