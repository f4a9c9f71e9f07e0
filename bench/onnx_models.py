"""Times ONNX models on pycleat beside ONNX Runtime, and compares their results.

    python bench/onnx_models.py MODEL.onnx...

An extent that a model leaves open is 1 along the first axis, and 128 along the others. Where there is CUDA, a file
whose name has `resnet18` or `minilm` in it is also timed as that network in eager PyTorch, with TF32 off.
"""

import functools
import importlib.util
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


def in_pytorch(path: str, inputs: dict[str, Any]) -> Callable[[], object] | None:
    """From the host's arrays to the host's, as the others are."""
    torch: Any = importlib.util.find_spec("torch") and importlib.import_module("torch")
    if not torch or not torch.cuda.is_available():
        return None
    torch.backends.cudnn.benchmark, torch.backends.cudnn.allow_tf32 = True, False
    torch.set_grad_enabled(False)
    if "resnet18" in path.lower():
        network = importlib.import_module("torchvision.models").resnet18().eval().cuda()
        return lambda: network(*(torch.from_numpy(x).cuda() for x in inputs.values())).cpu()
    if "minilm" not in path.lower():
        return None
    library = importlib.import_module("transformers")
    sizes = library.BertConfig(hidden_size=384, num_hidden_layers=6, num_attention_heads=12, intermediate_size=1536)
    network = library.BertModel(sizes, add_pooling_layer=False).eval().cuda()
    return lambda: network(**{name: torch.from_numpy(x).cuda() for name, x in inputs.items()})[0].cpu()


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
    if eager := in_pytorch(path, inputs):
        print(f"{path}: {median_seconds(eager) / own:.2f}× eager PyTorch")
