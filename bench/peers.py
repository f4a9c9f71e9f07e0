"""Times PyTorch on a CUDA device, or NumPy, on the cases in the output of `algorithms`, `linalg` or `tensor`."""

import argparse
import json
import re
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy
from linalg_peer import linalg_call

Call = Callable[[], object]
BATCH_SECONDS = 0.02


class Peer:
    """A library that has NumPy's names for what is timed here."""

    def __init__(self, name: str) -> None:
        self.on_gpu = name == "torch"
        self.library: Any = __import__(name)
        self.random = numpy.random.default_rng(1)

    def share_of(self, count: int) -> int:
        """As in shapes.hpp."""
        return count if self.on_gpu else max(count // 4, 1)

    def place(self, x: Any) -> Any:
        return self.library.from_numpy(x).cuda() if self.on_gpu else x

    def on_host(self, shape: tuple[int, ...], dtype: str = "float32") -> Any:
        return self.random.uniform(-1, 1, shape).astype(dtype)

    def values(self, shape: tuple[int, ...], dtype: str = "float32") -> Any:
        if dtype.startswith("float") and self.on_gpu:
            return 2 * self.library.rand(shape, dtype=getattr(self.library, dtype), device="cuda") - 1
        if dtype.startswith("float"):
            return self.on_host(shape, dtype)
        return self.place(self.random.integers(numpy.iinfo(dtype).min, numpy.iinfo(dtype).max, shape).astype(dtype))

    def indices(self, count: int, extent: int) -> Any:
        return self.place(self.random.integers(0, extent, self.share_of(count)))

    def on_rows(self, kind: str, x: Any) -> Call:
        """PyTorch's own kernels, or the usual NumPy."""
        xp = self.library
        gain, bias = xp.full_like(x[0], 2), xp.full_like(x[0], 1)
        if kind == "argmax":
            return lambda: xp.argmax(x, -1)
        if self.on_gpu and kind == "softmax":
            return lambda: xp.softmax(x, -1)
        if self.on_gpu:
            return lambda: xp.nn.functional.layer_norm(x, gain.shape, gain, bias)

        def softmax() -> Any:
            powers = xp.exp(x - x.max(-1, keepdims=True))
            return powers / powers.sum(-1, keepdims=True)

        def layer_norm() -> Any:
            centred = x - x.mean(-1, keepdims=True)
            return centred / xp.sqrt((centred * centred).mean(-1, keepdims=True) + 1e-5) * gain + bias

        return softmax if kind == "softmax" else layer_norm

    def calls(self, case: str) -> Iterator[tuple[str, Call]]:
        """What the peer does for each of a case's contenders."""
        xp, kind = self.library, case.split("/")[0]
        sizes = [int(size) for size in re.findall(r"(?<=[/x])\d+", case)]
        if kind == "linalg":
            if call := linalg_call(self, case.split("/")[1], case.split("/")[2], sizes):
                yield "cleat", call
        elif kind == "rows":
            x = self.values((self.share_of(sizes[0]), sizes[1]), case.split("/")[1])
            yield "sort", lambda: xp.sort(x)
            yield "argsort", lambda: xp.argsort(x)
        elif kind == "take":
            x, at = self.values((sizes[1], sizes[2])), self.indices(sizes[0], sizes[1])
            for contender in ("cleat", "deferred"):
                yield contender, lambda: xp.index_select(x, 0, at) if self.on_gpu else xp.take(x, at, 0)
        elif kind == "bincount":
            x = self.indices(sizes[0], sizes[1])
            yield "cleat", lambda: xp.bincount(x, minlength=sizes[1])
        elif kind == "topk":
            x = self.values((self.share_of(sizes[0]), sizes[1]))
            yield "cleat", lambda: xp.topk(x, sizes[2]) if self.on_gpu else xp.argpartition(x, -sizes[2])
        elif kind == "searchsorted":
            x, edges = self.values((self.share_of(sizes[0]),)), self.place(numpy.sort(self.on_host((sizes[1],))))
            yield "cleat", lambda: xp.searchsorted(edges, x)
        elif kind == "histogram":
            x = self.values((self.share_of(sizes[0]),))
            yield "cleat", lambda: xp.histc(x, sizes[1], -1, 1) if self.on_gpu else xp.histogram(x, sizes[1], (-1, 1))
        elif kind == "columns":
            x = self.values((sizes[0], sizes[1]))
            yield "cleat", lambda: xp.cumsum(x, 0)
        elif kind in ("softmax", "layer_norm", "argmax"):
            yield "cleat", self.on_rows(kind, self.values((self.share_of(sizes[0]), sizes[1]), case.split("/")[1]))
        elif case == "cumsum" and self.on_gpu:
            x = 2 * xp.rand(2**28, device="cuda") - 1
            yield "cleat", lambda: xp.cumsum(x, 0)
        elif case == "argsort" and self.on_gpu:
            x = 2 * xp.rand(2**26, device="cuda") - 1
            yield "cleat", lambda: xp.argsort(x, stable=True)

    def seconds(self, call: Call) -> float:
        """The median time of a call, in batches that end with one wait, as in harness.hpp."""

        def batch(count: int) -> float:
            start = time.perf_counter()
            for _ in range(count):
                call()
            if self.on_gpu:
                self.library.cuda.synchronize()
            return (time.perf_counter() - start) / count

        batch(1)
        count = min(max(int(BATCH_SECONDS / batch(1)), 1), 1000)
        return statistics.median(batch(count) for _ in range(5))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=["torch", "numpy"])
    parser.add_argument("results", help="the file given to --benchmark_out")
    arguments = parser.parse_args()
    with open(arguments.results, encoding="utf-8") as file:
        results = json.load(file)
    peer = Peer(arguments.peer)
    print(f"cleat on {results['context']['device']}, and {arguments.peer} {peer.library.__version__}")
    for result in results["benchmarks"]:
        if result.get("error_occurred"):
            continue
        case = result["name"].split("/iterations")[0]
        for contender, call in peer.calls(case):
            ours, theirs = result[f"{contender} seconds"], peer.seconds(call)
            print(f"{case:32} {contender:8}{ours * 1e6:9.1f} us {theirs * 1e6:9.1f} us {theirs / ours:7.2f}x")


if __name__ == "__main__":
    main()
