"""Times PyTorch's cumsum and argsort on a CUDA device, at the sizes of the `algorithms` benchmark."""

import statistics
from collections.abc import Callable

import torch


def median_seconds(call: Callable[[], object]) -> float:
    samples = []
    for _ in range(30):
        start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        start.record()
        call()
        end.record()
        end.synchronize()
        samples.append(float(start.elapsed_time(end)) / 1e3)
    return statistics.median(samples[5:])


def main() -> None:
    torch.manual_seed(1)
    x = 2 * torch.rand(2**28, device="cuda") - 1
    keys = x[: 2**26]
    print(f"PyTorch {torch.__version__} on {torch.cuda.get_device_name()}")
    seconds = median_seconds(lambda: torch.cumsum(x, 0))
    print(f"cumsum   {seconds * 1e3:8.3f} ms {8e-9 * len(x) / seconds:8.0f} GB/s")
    seconds = median_seconds(lambda: torch.argsort(keys, stable=True))
    print(f"argsort  {seconds * 1e3:8.3f} ms {1e-9 * len(keys) / seconds:8.2f} Gkeys/s")


if __name__ == "__main__":
    main()
