"""Fine-tunes the published ResNet-18 of timm (resnet18.a1_in1k) on Fashion-MNIST, with Keras on an OpenCL device.

    pip install '.[keras]' huggingface_hub safetensors
    sudo apt-get install dataset-fashion-mnist

If timm is installed too, the logits are first compared with PyTorch's.
"""

import argparse
import gzip
import importlib.util
from pathlib import Path
from typing import Any

import keras_cleat

keras_cleat.install()

import keras  # noqa: E402
import numpy  # noqa: E402
from huggingface_hub import hf_hub_download  # noqa: E402
from keras import layers  # noqa: E402
from safetensors.numpy import load_file  # noqa: E402

NAME = "resnet18.a1_in1k"
MEAN, DEVIATION = numpy.array([0.485, 0.456, 0.406]), numpy.array([0.229, 0.224, 0.225])


def resnet18(weights: dict[str, Any]) -> Any:
    """Gives the features, and ImageNet's logits."""

    def with_weights(layer: Any, x: Any, values: list[Any]) -> Any:
        y = layer(x)
        layer.set_weights(values)
        return y

    def conv_and_norm(x: Any, conv: str, norm: str, stride: int = 1) -> Any:
        kernel = weights[f"{conv}.weight"].transpose(2, 3, 1, 0)
        # PyTorch pads both sides alike. With a stride, Keras's "same" does not.
        x = layers.ZeroPadding2D(len(kernel) // 2)(x) if stride > 1 and len(kernel) > 1 else x
        padding = "same" if stride == 1 else "valid"
        x = with_weights(layers.Conv2D(kernel.shape[3], len(kernel), stride, padding, use_bias=False), x, [kernel])
        statistics = [weights[f"{norm}.{part}"] for part in ("weight", "bias", "running_mean", "running_var")]
        return with_weights(layers.BatchNormalization(epsilon=1e-5, momentum=0.9), x, statistics)

    images = keras.Input((None, None, 3))
    x = layers.ReLU()(conv_and_norm(images, "conv1", "bn1", 2))
    x = layers.MaxPooling2D(3, 2)(layers.ZeroPadding2D(1)(x))
    for block in (f"layer{stage}.{k}" for stage in range(1, 5) for k in range(2)):
        shrinks = f"{block}.downsample.0.weight" in weights
        y = layers.ReLU()(conv_and_norm(x, f"{block}.conv1", f"{block}.bn1", 2 if shrinks else 1))
        skip = conv_and_norm(x, f"{block}.downsample.0", f"{block}.downsample.1", 2) if shrinks else x
        x = layers.ReLU()(conv_and_norm(y, f"{block}.conv2", f"{block}.bn2") + skip)
    features = layers.GlobalAveragePooling2D()(x)
    logits = with_weights(layers.Dense(1000), features, [weights["fc.weight"].T, weights["fc.bias"]])
    return keras.Model(images, [features, logits])


def compare_with_pytorch(model: Any) -> None:
    import timm
    import torch

    images = numpy.random.default_rng(1).standard_normal((2, 224, 224, 3), numpy.float32)
    with torch.no_grad():
        expected = timm.create_model(NAME, pretrained=True).eval()(torch.from_numpy(images).permute(0, 3, 1, 2)).numpy()
    found = model.predict(images, verbose=0)[1]
    numpy.testing.assert_allclose(found, expected, atol=1e-3)
    print(f"The logits differ from PyTorch's by at most {numpy.abs(found - expected).max():.1e}")


def read(folder: Path, part: str, count: int) -> tuple[Any, Any]:
    pixels = gzip.decompress((folder / f"{part}-images-idx3-ubyte.gz").read_bytes())
    labels = gzip.decompress((folder / f"{part}-labels-idx1-ubyte.gz").read_bytes())
    images = numpy.frombuffer(pixels, numpy.uint8, offset=16).reshape(-1, 28, 28, 1)
    return images[:count], numpy.frombuffer(labels, numpy.uint8, offset=8)[:count]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    parser.add_argument("--images", type=int, default=60000, help="how many to train on")
    parser.add_argument("--epochs", type=int, default=1)
    given = parser.parse_args()

    resnet = resnet18(load_file(hf_hub_download(f"timm/{NAME}", "model.safetensors")))
    if importlib.util.find_spec("timm"):
        compare_with_pytorch(resnet)

    grey = keras.Input((28, 28, 1))
    colours = (layers.Resizing(64, 64)(grey) / 255 - MEAN) / DEVIATION
    features = keras.Model(resnet.input, resnet.outputs[0])(colours)
    model = keras.Model(grey, layers.Dense(10)(features))
    model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True), metrics=["accuracy"])
    tests = read(given.data, "t10k", given.images // 2)
    model.fit(*read(given.data, "train", given.images), 64, given.epochs, validation_data=tests)


if __name__ == "__main__":
    main()
