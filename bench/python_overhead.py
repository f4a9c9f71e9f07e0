"""Times pycleat beside PyOpenCL: the host's share of a small operation, and a large expression."""

import statistics
import time
from collections.abc import Callable

import numpy
import pyopencl
import pyopencl.array

import pycleat as xp


def microseconds(call: Callable[[], object], finish: Callable[[], object], count: int) -> tuple[float, float]:
    """The medians of this thread's own time and of the time up to the end of the work, for one call."""
    own, whole = [], []
    for _ in range(9):
        start, own_start = time.perf_counter(), time.thread_time()
        for _ in range(count):
            call()
        own.append(time.thread_time() - own_start)
        finish()
        whole.append(time.perf_counter() - start)
    return 1e6 * statistics.median(own) / count, 1e6 * statistics.median(whole) / count


def compare(queue: pyopencl.CommandQueue, size: int, count: int) -> None:
    host = numpy.random.default_rng(1).random(size, numpy.float32)
    x, y = xp.asarray(host), xp.asarray(host)
    p, q = pyopencl.array.to_device(queue, host), pyopencl.array.to_device(queue, host)
    axpy = xp.compile(lambda a, b: 2 * a + b)
    cases: dict[str, tuple[Callable[[], object], Callable[[], object]]] = {
        "x + y": (lambda: xp.eval(x + y), lambda: p + q),
        "2 * x + y": (lambda: xp.eval(2 * x + y), lambda: 2 * p + q),
        "the same, compiled": (lambda: axpy(x, y), lambda: 2 * p + q),
        "sum(x)": (lambda: xp.sum(x), lambda: pyopencl.array.sum(p)),
    }
    for name, (ours, theirs) in cases.items():
        mine, peer = microseconds(ours, xp.synchronize, count), microseconds(theirs, queue.finish, count)
        print(
            f"{size:9} {name:20} host {mine[0]:8.1f} us to {peer[0]:8.1f}   whole {mine[1]:8.1f} us to {peer[1]:8.1f}"
        )


def main() -> None:
    name = xp.default_device().name
    device = next(each for platform in pyopencl.get_platforms() for each in platform.get_devices() if each.name == name)
    print(f"pycleat and PyOpenCL on {name}")
    queue = pyopencl.CommandQueue(pyopencl.Context([device]))
    compare(queue, 256, 1000)
    compare(queue, 2**24, 3)


if __name__ == "__main__":
    main()
