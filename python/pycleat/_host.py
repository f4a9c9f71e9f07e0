"""The ways between arrays and the host. They all go through NumPy."""

import os
import sys
from types import ModuleType
from typing import Any

import numpy
from numpy.typing import DTypeLike, NDArray

from pycleat import _core
from pycleat._core import Array, Device, DType
from pycleat._dtypes import BY_NAME, bfloat16, complex64, float32, isdtype, result_type

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")
_DLPACK_CPU = (1, 0)
_MOST_AXES = 16


def bytes_of(host: NDArray[Any]) -> NDArray[numpy.uint8]:
    return host.reshape(-1).view(numpy.uint8)


def survey(obj: object, leaves: set[type], depth: int = 0) -> None:
    """Collects the types of what nested lists hold."""
    if not isinstance(obj, list | tuple):
        leaves.add(type(obj))
    elif depth == _MOST_AXES:
        raise ValueError(f"cleat: an array has at most {_MOST_AXES} axes")
    elif obj and isinstance(obj[0], list | tuple):
        for item in obj:
            survey(item, leaves, depth + 1)
    else:
        leaves.update(map(type, obj))


def _stacked(obj: object, dtype: DType | None, device: Device | None) -> Array:
    """Of lists that hold arrays, which stay on the device and keep their gradients."""
    if not isinstance(obj, list | tuple):
        return asarray(obj, dtype=dtype, device=device)
    arrays = [item for item in obj if isinstance(item, Array)]
    if arrays and not any(isinstance(item, list | tuple | numpy.ndarray) for item in obj):
        dtype, device = dtype or result_type(*obj), device or arrays[0].device
    return _core.stack([_stacked(item, dtype, device) for item in obj])


def asarray(
    obj: object, /, *, dtype: DType | None = None, device: Device | None = None, copy: bool | None = None
) -> Array:
    """Python's own floats become float32 unless a type is given. NumPy's arrays keep their type."""
    if dtype is not None and not isinstance(dtype, DType):
        raise TypeError(f"cleat: dtype must be one of pycleat's, such as pycleat.float32, and is {dtype!r}")
    if isinstance(obj, Array):
        converted = _core.astype(obj, dtype or obj.dtype, copy=bool(copy), device=device)
        if copy is False and converted is not obj:
            raise ValueError("cleat: another type or device needs a copy")
        return converted
    if copy is False:
        raise ValueError("cleat: data from the host needs a copy")
    leaves: set[type] = set()
    survey(obj, leaves)
    if Array in leaves:
        return _stacked(obj, dtype, device)
    is_plain = leaves <= {bool, int, float, complex}
    wanted = None if dtype is None else "float32" if dtype == bfloat16 else dtype.name
    if wanted is None and leaves and leaves <= {bool, int} and int in leaves:
        wanted = "int64"
    host = numpy.asarray(obj, dtype=wanted if is_plain else None)
    if host.dtype.name not in BY_NAME:
        raise TypeError(f"cleat: an array holds numbers, and NumPy takes this as {host.dtype}")
    if host.dtype.kind == "c" and dtype is not None and not isdtype(dtype, ("complex floating", "bool")):
        raise TypeError("cleat: asarray would drop an imaginary part")
    if wanted is None:
        defaults = {"f": float32.name, "c": complex64.name} if is_plain else {}
        wanted = defaults.get(host.dtype.kind, host.dtype.name)
    host = numpy.asarray(host != 0 if wanted == "bool" else host, dtype=wanted, order="C")
    uploaded = _core._upload(bytes_of(host), host.shape, BY_NAME[wanted], device)
    return _core.astype(uploaded, dtype or uploaded.dtype, copy=False)


def to_numpy(x: Array, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
    if copy is False:
        raise ValueError("cleat: an array reaches the host only as a copy")
    source = _core.astype(x, float32) if x.dtype == bfloat16 else x
    host = numpy.empty(source.shape, source.dtype.name)
    _core._download(source, bytes_of(host))
    return numpy.asarray(host, dtype)


def to_dlpack(
    x: Array,
    *,
    stream: None = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> object:
    if copy is False or (dl_device is not None and tuple(dl_device) != _DLPACK_CPU):
        raise BufferError("cleat: an array is exported only as a copy on the host")
    return to_numpy(x).__dlpack__(stream=stream, max_version=max_version)


def from_dlpack(x: Any, /, *, device: Device | None = None, copy: bool | None = None) -> Array:
    if isinstance(x, Array):
        return asarray(x, device=device, copy=copy)
    if copy is False:
        raise BufferError("cleat: data from another library needs a copy")
    return asarray(numpy.from_dlpack(x, device="cpu"), device=device)


def namespace_of(x: Array, *, api_version: str | None = None) -> ModuleType:
    if api_version is not None and api_version not in API_VERSIONS:
        raise ValueError(f"cleat: the versions of the array API are {', '.join(API_VERSIONS)}, not {api_version!r}")
    return sys.modules["pycleat"]


def _unpickled(host: NDArray[Any], name: str) -> Array:
    return asarray(host, dtype=BY_NAME[name])


def pickled(x: Array) -> tuple[object, ...]:
    return _unpickled, (to_numpy(x), x.dtype.name)


def formatted(x: Array, spec: str) -> str:
    return format(_core.stop_gradient(x).item(), spec) if spec else str(x)


def save(file: str | os.PathLike[str], x: Array) -> None:
    """Writes a .npy file at exactly that path, or else leaves the old one as it was."""
    _core._save(os.fspath(file), x)


def load(file: str | os.PathLike[str], *, dtype: DType | None = None, device: Device | None = None) -> Array:
    """Reads a .npy file. A type that is given must hold each value exactly."""
    return _core._load(os.fspath(file), dtype, device)
