"""Models that the tests train on two backends. As a program, it trains each file that it is given for three steps."""

import sys
from pathlib import Path

import keras
import numpy as np
from keras import layers


def convolutional():
    x = images = keras.Input((8, 8, 4))
    x = layers.ReLU(6)(layers.BatchNormalization()(layers.Conv2D(4, 3, 2, "same", use_bias=False)(x)))
    x = layers.Flatten()(layers.DepthwiseConv2D(3, padding="same")(x) + x)
    model = keras.Model(images, layers.Dense(3, activation="softmax", kernel_regularizer="l2")(x))
    model.compile("adam", "sparse_categorical_crossentropy", weighted_metrics=["accuracy"])
    return model


def sequential():
    tokens = keras.Input((5,), dtype="int32")
    x = layers.Embedding(3, 4, mask_zero=True)(tokens)
    x = layers.LayerNormalization()(x + layers.MultiHeadAttention(2, 4)(x, x))
    model = keras.Model(tokens, layers.Dense(3)(layers.LSTM(4, recurrent_initializer="glorot_uniform")(x)))
    model.compile(keras.optimizers.SGD(0.1, 0.9), keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    return model


def data_for(model, count=8):
    rng = np.random.default_rng(1)
    x = rng.uniform(0, 3, (count, *model.input_shape[1:])).astype(model.inputs[0].dtype)
    return x, rng.integers(0, 3, count), rng.uniform(0.5, 2, count)


def trained(model):
    return np.array([model.train_on_batch(*data_for(model)) for _ in range(3)])


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:]):
        loaded = keras.saving.load_model(path)
        np.save(path.with_suffix(".npy"), trained(loaded))
        loaded.save(path.with_suffix(".after.keras"))
        loaded.save_weights(path.with_suffix(".weights.h5"))
