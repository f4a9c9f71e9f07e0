"""The device that tensors are on."""

import contextlib
import functools
import os
import sys
import threading
import warnings
from collections.abc import Iterator

import pycleat as xp
from keras_cleat.src import world


class _Scope(threading.local):
    device: xp.Device | None = None


_scope = _Scope()
_forked = threading.Event()


@functools.cache
def _usual() -> xp.Device:
    device, rank = xp.default_device(), ""
    if (ranks := world.communicator()) is not None:
        rank = f" for rank {ranks.rank}"
        alike = [other for other in xp.devices() if other.name == device.name]
        if not any(os.environ.get(name) for name in ("CLEAT_DEVICE", "CTX", "PYOPENCL_CTX")):
            device = alike[world.rank_on_node() % len(alike)]
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_forked.set)
    print(f"cleat: Keras is using {device.name} ({device.id}){rank}", file=sys.stderr)
    if not device.is_gpu and (gpu := next((other for other in xp.devices() if other.is_gpu), None)):
        warnings.warn(f"cleat: that is no GPU. Set CTX={gpu.id} to use {gpu.name}.", stacklevel=2)
    return device


def current() -> xp.Device:
    if _forked.is_set():  # a tensor could be formed, and would fail only as it left a worker, which hangs the pool
        raise RuntimeError(
            "cleat: OpenCL does not survive a fork. With use_multiprocessing, a PyDataset must use NumPy alone."
        )
    return _scope.device or _usual()


@contextlib.contextmanager
def device_scope(name: str | xp.Device) -> Iterator[None]:
    """Takes "gpu:1" or "cpu:0". Keras asks for a CPU in its pipelines, so without one the device stays as it is."""
    if isinstance(name, xp.Device):
        device = name
    else:
        kind, _, number = name.lower().lstrip("/").partition(":") if isinstance(name, str) else ("", "", "")
        if kind not in ("cpu", "gpu") or not (number or "0").isdecimal():
            raise ValueError(f"cleat: a device is named like 'gpu:0' or 'cpu:0'. Received: device_name={name!r}")
        listed = [each for each in xp.devices() if each.is_gpu == (kind == "gpu")]
        listed = listed or ([current()] if kind == "cpu" else [])
        if int(number or 0) >= len(listed):
            raise ValueError(f"cleat: there is no device {name!r}. OpenCL lists {xp.devices()}")
        device = listed[int(number or 0)]
    outer, _scope.device = _scope.device, device
    try:
        yield
    finally:
        _scope.device = outer
