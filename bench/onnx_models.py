"""Times ONNX models on pycleat beside ONNX Runtime, and compares their results.

    python bench/onnx_models.py MODEL.onnx...

An extent that a model leaves open is 1 along the first axis, and 128 along the others.
"""

import functools
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy
import onnxruntime

import pycleat.onnx


def inputs_for(session: Any) -> dict[str, Any]:
    rng = numpy.random.default_rng(1)
    inputs: dict[str, Any] = {}
    for each in session.get_inputs():
        shape = [size if isinstance(size, int) else 128 if axis else 1 for axis, size in enumerate(each.shape)]
        if "float" in each.type:
            inputs[each.name] = rng.standard_normal(shape, numpy.float32)
        else:  # tokens, or else a mask or the segments
            inputs[each.name] = rng.integers(0, 1000 if each.name == "input_ids" else 2, shape)
    return inputs


def on_host(model: pycleat.onnx.Model, inputs: dict[str, Any]) -> list[Any]:
    return [numpy.asarray(y) for y in model.run(inputs)]


def median_seconds(call: Callable[[], object]) -> float:
    def once() -> float:
        start = time.perf_counter()
        call()
        return time.perf_counter() - start

    return statistics.median(once() for _ in range(20))


for path in sys.argv[1:]:
    session, model = onnxruntime.InferenceSession(path), pycleat.onnx.load(path)
    inputs = inputs_for(session)
    ours, theirs = functools.partial(on_host, model, inputs), functools.partial(session.run, None, inputs)
    error = max(numpy.abs(a - b).max() / numpy.abs(b).max() for a, b in zip(ours(), theirs(), strict=True))
    own, peer = median_seconds(ours), median_seconds(theirs)
    print(f"{path}: {own * 1e3:.2f} ms, {peer / own:.2f}× ONNX Runtime, relative error {error:.1e}")
