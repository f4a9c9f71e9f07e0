"""The element types, and what can be asked about them."""

import builtins
import functools
from dataclasses import dataclass

import numpy

from pycleat import _core
from pycleat._core import Array, DType

__all__ = [
    "bfloat16", "bool", "can_cast", "complex64", "complex128", "finfo", "float16", "float32", "float64", "iinfo",
    "int8", "int16", "int32", "int64", "isdtype", "result_type", "uint8", "uint16", "uint32", "uint64",
]  # fmt: skip

BY_NAME = {dtype.name: dtype for dtype in _core._all_dtypes()}
bool = BY_NAME["bool"]
int8, int16, int32, int64 = (BY_NAME[f"int{bits}"] for bits in (8, 16, 32, 64))
uint8, uint16, uint32, uint64 = (BY_NAME[f"uint{bits}"] for bits in (8, 16, 32, 64))
bfloat16, float16, float32, float64 = (BY_NAME[name] for name in ("bfloat16", "float16", "float32", "float64"))
complex64, complex128 = BY_NAME["complex64"], BY_NAME["complex128"]

Kind = DType | str | tuple[DType | str, ...]
_KINDS = {
    "bool": ("bool",),
    "signed integer": ("int",),
    "unsigned integer": ("uint",),
    "integral": ("int", "uint"),
    "real floating": ("float", "bfloat"),
    "complex floating": ("complex",),
    "numeric": ("int", "uint", "float", "bfloat", "complex"),
}


@dataclass(frozen=True)
class FloatInfo:
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


@dataclass(frozen=True)
class IntegerInfo:
    bits: int
    max: int
    min: int
    dtype: DType


def _dtype_of(given: DType | Array) -> DType:
    if not isinstance(given, DType | Array):
        raise TypeError(f"cleat: an array or a type is needed, and {type(given).__name__} was given")
    return given if isinstance(given, DType) else given.dtype


def isdtype(dtype: DType, kind: Kind) -> builtins.bool:
    if isinstance(kind, tuple):
        return any(isdtype(dtype, each) for each in kind)
    if isinstance(kind, DType):
        return dtype == kind
    if kind not in _KINDS:
        raise ValueError(f"cleat: a kind is one of {', '.join(_KINDS)}, and this is {kind!r}")
    return dtype.name.startswith(_KINDS[kind])


def finfo(type: DType | Array, /) -> FloatInfo:
    dtype = _dtype_of(type)
    if dtype == bfloat16:
        largest = (2 - 2.0**-7) * 2.0**127
        return FloatInfo(16, 2.0**-7, largest, -largest, 2.0**-126, dtype)
    info = numpy.finfo(dtype.name)
    eps, largest, smallest = float(info.eps), float(info.max), float(info.smallest_normal)
    return FloatInfo(info.bits, eps, largest, -largest, smallest, BY_NAME[info.dtype.name])


def iinfo(type: DType | Array, /) -> IntegerInfo:
    dtype = _dtype_of(type)
    info = numpy.iinfo(dtype.name)
    return IntegerInfo(info.bits, info.max, info.min, dtype)


def result_type(*arrays_and_dtypes: Array | DType | complex) -> DType:
    dtypes = [_dtype_of(each) for each in arrays_and_dtypes if isinstance(each, Array | DType)]
    if not dtypes:
        raise ValueError("cleat: result_type needs at least one array or type")
    numbers = [each for each in arrays_and_dtypes if not isinstance(each, Array | DType)]
    return functools.reduce(_core._promote, [*dtypes, *numbers], dtypes[0])


def can_cast(from_: DType | Array, to: DType, /) -> builtins.bool:
    """Whether the standard's promotion leads there, which it does only within bools, integers or floating point."""
    source = _dtype_of(from_)
    families: tuple[Kind, ...] = ("bool", "integral", ("real floating", "complex floating"))
    if not any(isdtype(source, family) and isdtype(to, family) for family in families):
        return False
    try:
        return result_type(source, to) == to
    except TypeError:
        return False
