"""Times PyTorch on the cases that `conv` has written to a file, with cuDNN's search on, TF32 off and channels last."""

import argparse
import json
import re
import statistics
from typing import Any

from peers import Call, Peer


def call_for(torch: Any, device: str, case: str) -> Call:
    """A case is network/type/role/layer/batch, as in conv/main.cpp."""
    network, dtype, role, rest = case.split("/", 3)
    size, channels, filters, window, stride, batch = (int(number) for number in re.findall(r"\d+", rest))
    groups = channels if network == "mobilenet" else 1

    def values(*shape: int) -> Any:
        x = 2 * torch.rand(shape, dtype=getattr(torch, dtype), device=device) - 1
        return x.contiguous(memory_format=torch.channels_last)

    x, w = values(batch, channels, size, size), values(filters, channels // groups, window, window)
    how = ([stride] * 2, [window // 2] * 2, [1, 1], False, [0, 0], groups)
    if role == "forward":
        return lambda: torch.convolution(x, w, None, *how)
    y = values(batch, filters, (size - 1) // stride + 1, (size - 1) // stride + 1)
    backward, wanted = torch.ops.aten.convolution_backward.default, [role == "input", role == "weights", False]
    return lambda: backward(y, x, w, None, *how, wanted)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="+", help="the files given to --benchmark_out")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    arguments = parser.parse_args()
    peer = Peer("torch")
    peer.on_gpu = arguments.device == "cuda"
    torch = peer.library
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False

    ratios: dict[str, list[float]] = {}
    for path in arguments.results:
        with open(path, encoding="utf-8") as file:
            results = json.load(file)
        print(f"cleat on {results['context']['device']}, and torch {torch.__version__}")
        for result in results["benchmarks"]:
            if result.get("error_occurred"):
                continue
            case = result["name"].split("/iterations")[0]
            theirs = peer.seconds(call_for(torch, arguments.device, case))
            for contender in ("cleat", "portable"):
                if ours := result.get(f"{contender} seconds"):
                    ratios.setdefault(f"{case.rsplit('/', 2)[0]} {contender}", []).append(theirs / ours)
                    times = f"{ours * 1e6:9.1f} us {theirs * 1e6:9.1f} us"
                    print(f"{case:52} {contender:8}{times} {theirs / ours:7.2f}x", flush=True)
    for name, row in sorted(ratios.items()):
        print(f"{name:40} geometric mean {statistics.geometric_mean(row):5.2f}x, least {min(row):5.2f}x")


if __name__ == "__main__":
    main()
