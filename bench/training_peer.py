"""Times eager PyTorch on the cases that `training` has written to a file, and finds the peak of its memory."""

import argparse
import json
from typing import Any

from peers import Call, Peer


def training_step(torch: Any, device: str, batch: int, layout: Any) -> Call:
    """The network of examples/fashion_mnist, with PyTorch's fused Adam."""
    nn = torch.nn
    layers = [nn.Conv2d(1, 32, 3, padding=1), nn.ReLU(inplace=True), nn.MaxPool2d(2)]
    layers += [nn.Conv2d(32, 64, 3, padding=1), nn.ReLU(inplace=True), nn.MaxPool2d(2)]
    layers += [nn.Flatten(), nn.Linear(7 * 7 * 64, 128), nn.ReLU(inplace=True), nn.Linear(128, 10)]
    network = nn.Sequential(*layers).to(device, memory_format=layout)
    adam = torch.optim.Adam(network.parameters(), 2e-3, fused=True)
    images = torch.randint(255, (batch, 1, 28, 28), dtype=torch.uint8, device=device)
    labels = torch.randint(10, (batch,), device=device)

    def step() -> None:
        adam.zero_grad()
        nn.functional.cross_entropy(network(images / 128 - 0.5), labels).backward()
        adam.step()

    return step


def peak_bytes(torch: Any, step: Call) -> int:
    torch.cuda.reset_peak_memory_stats()
    step()
    return int(torch.cuda.max_memory_allocated())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["cuda", "cpu"])
    parser.add_argument("results", help="the file given to --benchmark_out")
    arguments = parser.parse_args()
    with open(arguments.results, encoding="utf-8") as file:
        results = json.load(file)
    peer = Peer("torch")
    peer.on_gpu = arguments.device == "cuda"
    torch = peer.library
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    print(f"cleat on {results['context']['device']}, and torch {torch.__version__}")
    for result in results["benchmarks"]:
        batch, ours = int(result["name"].split("/")[1]), result["cleat seconds"]
        for layout in (torch.contiguous_format, torch.channels_last):
            step = training_step(torch, arguments.device, batch, layout)
            theirs = peer.seconds(step)
            line = f"batch {batch:4} {layout!s:24}{ours * 1e3:9.3f} ms {theirs * 1e3:9.3f} ms {theirs / ours:6.2f}x"
            if peer.on_gpu:
                line += f"   peak {result['peak bytes'] / 1e6:.1f} MB and {peak_bytes(torch, step) / 1e6:.1f} MB"
            print(line)


if __name__ == "__main__":
    main()
