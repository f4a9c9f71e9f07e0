"""Times examples/mobilenet beside PyTorch and ONNX Runtime, on the same weights and image, and compares their logits.

    python3 bench/mobilenet.py build/default/bin/examples/mobilenet [--cuda] [--batches 1 64] [--start]

It needs torch, timm and safetensors; ONNX Runtime is timed too if onnx and onnxruntime are installed. CTX chooses
cleat's device. The weights are seeded, unless --weights names timm's published file. For every contender the images
stay on the device and each batch's logits are read back.
"""

import argparse
import copy
import importlib.util
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors.torch
import timm
import torch

TOLERANCE = 5e-4
ROUNDS = 3

Peer = Callable[[], Any]  # runs one batch and returns its logits on the host


@dataclass
class Example:
    """cleat's program, and the folder that holds its inputs."""

    program: str
    folder: Path

    def run(self, batch: int, batches: int, environment: dict[str, str] | None = None) -> str:
        command = [self.program, f"--batch={batch}", f"--examples={batch * batches}"]
        command += [f"--{name}={self.folder / name}" for name in ("weights", "image", "logits")]
        done = subprocess.run(command, capture_output=True, text=True, env=os.environ | (environment or {}))
        if done.returncode != 0:
            sys.exit(done.stdout + done.stderr)
        return done.stdout

    def logits(self) -> Any:
        return torch.tensor([float(line) for line in (self.folder / "logits").read_text().split()])


def figure(pattern: str, report: str) -> float:
    match = re.search(pattern, report)
    if match is None:
        sys.exit(f"no '{pattern}' in:\n{report}")
    return float(match.group(1))


def make_image(path: Path) -> Any:
    """Writes a picture of 256 by 256, of which the example takes the middle unscaled, and returns that input."""
    pixels = torch.randint(0, 256, (256, 256, 3), dtype=torch.uint8)
    path.write_bytes(b"P6 256 256 255\n" + pixels.numpy().tobytes())
    return (pixels[16:240, 16:240].permute(2, 0, 1)[None] / 127.5 - 1).contiguous()


def make_model(weights: str | None) -> Any:
    model = timm.create_model("mobilenetv1_100")
    if weights is not None:
        model.load_state_dict(safetensors.torch.load_file(weights))
        return model.eval()
    # Statistics from one batch keep the activations at the size that a trained network has.
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
            module.weight.uniform_(0.5, 1.5)
            module.bias.uniform_(0.0, 1.0)
    model.train()(torch.rand(2, 3, 224, 224) * 2 - 1)
    return model.eval()


def folded(model: Any) -> Any:
    """The same network as a plain sequence, with each batch normalisation folded into its convolution."""
    convolutions = [m for m in model.modules() if isinstance(m, torch.nn.Conv2d)]
    norms = [m for m in model.modules() if isinstance(m, torch.nn.BatchNorm2d)]
    layers = []
    for convolution, norm in zip(convolutions, norms, strict=True):
        layers += [torch.nn.utils.fuse_conv_bn_eval(convolution, norm), torch.nn.ReLU6(inplace=True)]
    return torch.nn.Sequential(*layers, model.global_pool, model.classifier).eval()


def torch_peer(model: Any, images: Any, device: str, layout: Any) -> Peer:
    model = copy.deepcopy(model).to(device, memory_format=layout)
    images = images.to(device, memory_format=layout)
    return lambda: model(images).cpu()


def onnx_peer(model: Any, images: Any, path: Path) -> Peer:
    import onnxruntime

    torch.onnx.export(model, (images,), str(path), input_names=["images"], dynamo=False)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
    return lambda: torch.from_numpy(session.run(None, {"images": images.numpy()})[0])


def seconds_each(peer: Peer, calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        peer()
    return (time.perf_counter() - start) / calls


def compare(example: Example, peers: dict[str, Peer], batch: int, seconds: float) -> bool:
    """The contenders take turns. Returns whether all their logits agree."""
    pattern = r"([\d.]+) ms a batch"
    report = example.run(batch, 3)
    calls = max(3, int(seconds / ROUNDS / figure(pattern, report) * 1e3))
    errors = {}
    for name, peer in peers.items():
        seconds_each(peer, 3)
        expected = peer()[0]
        errors[name] = float((example.logits() - expected).abs().max() / expected.abs().max())

    ours: list[float] = []
    theirs: dict[str, list[float]] = {name: [] for name in peers}
    for _ in range(ROUNDS):
        ours.append(figure(pattern, example.run(batch, calls)))
        for name, peer in peers.items():
            theirs[name].append(seconds_each(peer, calls) * 1e3)

    print(f"Batch {batch}", *re.findall(r"Device.*", report), sep="\n  ")
    print(f"  {'cleat':32}{statistics.median(ours):9.3f} ms")
    for name, times in theirs.items():
        ratio = statistics.median(times) / statistics.median(ours)
        print(f"  {name:32}{statistics.median(times):9.3f} ms   cleat is {ratio:.2f}x as fast", end="")
        print(f"; logits differ by {errors[name]:.1e}")
    return all(error <= TOLERANCE for error in errors.values())


def compare_starts(example: Example) -> None:
    """Cold is with every cache empty, the driver's too."""
    caches = {name: str(example.folder / name) for name in ("CLEAT_CACHE_DIR", "POCL_CACHE_DIR", "CUDA_CACHE_PATH")}
    reports = [example.run(1, 1, caches) for _ in range(1 + ROUNDS)]
    for line in ("Compile time", "First result"):
        cold, *warm = [figure(rf"{line}: +([\d.]+)", report) for report in reports]
        middle = statistics.median(warm)
        print(f"{line}: {cold:.3f} s cold, {middle:.3f} s warm, {cold / middle:.1f}x sooner")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program", help="the built mobilenet example")
    parser.add_argument("--cuda", action="store_true", help="run PyTorch on the GPU")
    parser.add_argument("--batches", type=int, nargs="*", default=[1])
    parser.add_argument("--seconds", type=float, default=2.0, help="about how long to time cleat at each batch size")
    parser.add_argument("--start", action="store_true", help="also time a cold and a warm start")
    parser.add_argument("--weights", help="model.safetensors of timm/mobilenetv1_100.ra4_e3600_r224_in1k")
    options = parser.parse_args()

    torch.manual_seed(1)
    torch.set_grad_enabled(False)
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    device = "cuda" if options.cuda else "cpu"
    where = torch.cuda.get_device_name() if options.cuda else f"{torch.get_num_threads()} threads"
    print(f"PyTorch {torch.__version__} on {where}")

    agreed = True
    with tempfile.TemporaryDirectory() as folder:
        example = Example(options.program, Path(folder))
        model = make_model(options.weights)
        safetensors.torch.save_file(model.state_dict(), example.folder / "weights")
        image = make_image(example.folder / "image")
        for batch in options.batches:
            images = image.repeat(batch, 1, 1, 1)
            peers = {
                "PyTorch": torch_peer(model, images, device, torch.contiguous_format),
                "PyTorch, folded": torch_peer(folded(model), images, device, torch.contiguous_format),
                "PyTorch, folded, channels last": torch_peer(folded(model), images, device, torch.channels_last),
            }
            if not options.cuda and all(importlib.util.find_spec(name) for name in ("onnx", "onnxruntime")):
                peers["ONNX Runtime"] = onnx_peer(model, images, example.folder / "model.onnx")
            agreed &= compare(example, peers, batch, options.seconds)
        if options.start:
            compare_starts(example)
    if not agreed:
        print(f"FAILED: logits differ by more than {TOLERANCE}")
    return 0 if agreed else 1


if __name__ == "__main__":
    sys.exit(main())
