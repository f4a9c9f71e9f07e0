"""Runs ONNX models. It needs the package `onnx`."""

from pycleat.onnx._model import Model, load

__all__ = ["Model", "load"]
