"""The values of a graph, and the table of its operators.

Shapes and small constants are NumPy's arrays, so that arithmetic on them is done while the model is traced. NumPy has
the array API too, and so most operators serve for both kinds.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy
import onnx

import pycleat as xp
from pycleat import Array, _core
from pycleat._dtypes import BY_NAME

MOST_ON_HOST = 1024  # elements


@dataclass(frozen=True)
class Operator:
    """Its function takes the node's inputs by position, and its attributes by name."""

    function: Callable[..., Any]
    # either: NumPy's arrays if all its inputs are such, or else pycleat's
    # device: pycleat's arrays
    # elements, device elements: as those two, with the channels in any place
    # channels_last: pycleat's arrays, of which the first has its channels last, as its result has
    # types: each input as it is
    takes: str
    known: tuple[int, ...]  # the inputs whose values it needs on the host


OPERATORS: dict[str, Operator] = {}


def operator(name: str, *, takes: str = "either", known: tuple[int, ...] = ()) -> Callable[[Callable[..., Any]], Any]:
    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        OPERATORS[name] = Operator(function, takes, known)
        return function

    return register


@dataclass(frozen=True)
class ChannelsLast:
    """Stands for (batch, channels, sizes...). A chain of convolutions, with the work between them, stays like this."""

    array: Array


class ValueNeeded(Exception):
    """A shape or a branch depends on the values of the inputs."""


def namespace(*values: Any) -> Any:
    return xp if any(isinstance(value, Array) for value in values) else numpy


def on_host(value: Any) -> Any:
    value = value if not isinstance(value, ChannelsLast) else xp.moveaxis(value.array, -1, 1)
    if isinstance(value, Array) and _core._is_traced(value):
        raise ValueNeeded
    return None if value is None else numpy.asarray(value, value.dtype.name)


def on_device(value: Any, device: xp.Device) -> Any:
    if isinstance(value, ChannelsLast):
        return xp.moveaxis(value.array, -1, 1)
    if value is None or isinstance(value, Array):
        return value
    dtype = element_type(value.dtype)
    if value.size == 1:
        return xp.full(value.shape, value.item(), dtype=dtype, device=device)  # which is a kernel's argument
    return xp.asarray(value, dtype=dtype, device=device)


def element_type(given: int | numpy.dtype[Any]) -> xp.DType:
    name = (onnx.helper.tensor_dtype_to_np_dtype(given) if isinstance(given, int) else given).name
    if name not in BY_NAME:
        raise xp.Unsupported(f"cleat: there are no arrays of {'strings' if name == 'object' else name}")
    return BY_NAME[name]


def converted(x: Any, dtype: Any) -> Any:
    """To a type of NumPy's or of pycleat's."""
    if isinstance(x, Array):
        return xp.astype(x, dtype if isinstance(dtype, xp.DType) else element_type(dtype), copy=False)
    return numpy.asarray(x).astype(dtype.name)


def is_integer(x: Any) -> bool:
    return "int" in x.dtype.name


def integers(given: Any) -> list[int]:
    return [int(each) for each in numpy.ravel(given)]


def counting(count: int, beside: Array) -> Array:
    return xp.arange(count, device=beside.device)
