"""Times PyTorch's scaled_dot_product_attention, as it runs by default, on the cases that `attention` has written."""

import argparse
import json
import statistics
from collections import defaultdict

from peers import Call, Peer


def calls(peer: Peer, case: str) -> dict[str, Call]:
    """The two directions of a case such as float16/4x12x1024x64/causal."""
    torch = peer.library
    dtype, sizes, kind = case.split("/")
    shape = [int(size) for size in sizes.split("x")]
    device = "cuda" if peer.on_gpu else "cpu"
    q, k, v, g = (torch.randn(shape, dtype=getattr(torch, dtype), device=device) for _ in range(4))
    attend = torch.nn.functional.scaled_dot_product_attention
    leaves = [x.detach().requires_grad_() for x in (q, k, v)]
    out = attend(*leaves, is_causal=kind == "causal")
    return {
        "forward": lambda: attend(q, k, v, is_causal=kind == "causal"),
        "backward": lambda: torch.autograd.grad(out, leaves, g, retain_graph=True),
    }


def compare(peer: Peer, path: str) -> None:
    with open(path, encoding="utf-8") as file:
        results = json.load(file)
    print(f"cleat on {results['context']['device']}, and torch {peer.library.__version__}")
    ratios: dict[str, list[float]] = defaultdict(list)
    for result in results["benchmarks"]:
        if result.get("error_occurred") or result["name"].startswith("tiles/"):
            continue
        case = result["name"].split("/iterations")[0]
        forward = result["forward seconds"]
        own = {"forward": forward, "backward": result["forward and backward seconds"] - forward}
        for direction, call in calls(peer, case).items():
            ours, theirs = own[direction], peer.seconds(call)
            ratios[f"{case.split('/')[0]} {direction}"].append(theirs / ours)
            print(f"{case:32} {direction:8}{ours * 1e6:9.1f} us {theirs * 1e6:9.1f} us {theirs / ours:7.2f}x")
    for group, values in ratios.items():
        print(f"{group:17} geometric mean {statistics.geometric_mean(values):.2f}x, least {min(values):.2f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", help="the file given to --benchmark_out")
    parser.add_argument("--cpu", action="store_true", help="run PyTorch on the CPU, and not with CUDA")
    arguments = parser.parse_args()
    peer = Peer("torch")
    peer.on_gpu = not arguments.cpu
    compare(peer, arguments.results)


if __name__ == "__main__":
    main()
