"""Keras on any OpenCL device. Call `install()` before `import keras`."""

import os
import sys
from collections.abc import Callable, Sequence
from typing import Any

__all__ = ["install", "value_and_grad"]


def install() -> None:
    """Makes cleat the backend of this process, and of those that it starts."""
    config = sys.modules.get("keras.src.backend.config")
    if config is not None and config.backend() != "cleat":
        raise RuntimeError(
            f"cleat: Keras has been imported already, and chose the backend {config.backend()!r}. Call "
            "keras_cleat.install() first, or set KERAS_BACKEND=cleat and KERAS_ALLOW_UNOFFICIAL_BACKEND=1."
        )
    os.environ.update(KERAS_BACKEND="cleat", KERAS_ALLOW_UNOFFICIAL_BACKEND="1")


def value_and_grad(function: Callable[[], Any], variables: Sequence[Any], has_aux: bool = False) -> tuple[Any, Any]:
    """Calls the function, and gives its value and a list of its gradients by some of the variables that it reads.

    The value is a loss, or with `has_aux` a pair of that and anything else. Under `mpirun`, the gradients in `fit` are
    the mean over the ranks.
    """
    from keras_cleat.src import gradients

    return gradients.by_variables(function, variables, has_aux)
