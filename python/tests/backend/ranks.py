"""Trains a model with the given batch size, on however many ranks there are, and saves what each rank ends with."""

import os
import sys

import keras
import numpy as np

keras.utils.set_random_seed(1 + int(os.environ.get("OMPI_COMM_WORLD_RANK", 0)))
norm = keras.layers.BatchNormalization()
model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(4, use_bias=False), norm, keras.layers.Dense(1)])
model.compile("sgd", "mse")
x = np.random.default_rng(1).normal(size=(12, 4))
history = model.fit(x, x[:, :1], int(sys.argv[2]), epochs=2, shuffle=False, verbose=0).history
np.savez(f"{sys.argv[1]}{os.environ.get('OMPI_COMM_WORLD_RANK', '')}", history["loss"], *model.get_weights())
