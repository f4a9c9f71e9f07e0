"""Nested lists, tuples and dicts, taken apart into their arrays and the rest."""

from collections import OrderedDict
from collections.abc import Hashable, Iterator
from typing import Any

import numpy

from pycleat._core import Array
from pycleat._host import asarray

# None stands for an array. Otherwise it is a type, a dict's keys or else None, and the children or the value itself.
Structure = tuple[type, Hashable, Any] | None
_LEAF = "leaf"


def flatten(tree: object, arrays: list[Array]) -> Structure:
    """Appends the arrays in order. NumPy's are copied to the device."""
    if isinstance(tree, Array):
        arrays.append(tree)
        return None
    if isinstance(tree, numpy.ndarray):
        return flatten(asarray(tree), arrays)
    kind = type(tree)
    if isinstance(tree, dict) and kind in (dict, OrderedDict):
        return kind, tuple(tree), tuple([flatten(child, arrays) for child in tree.values()])
    if isinstance(tree, list | tuple) and (kind in (list, tuple) or hasattr(kind, "_make")):
        return kind, None, tuple([flatten(child, arrays) for child in tree])
    # The text tells -0.0 from 0.0, and makes a NaN equal to another.
    return (kind, _LEAF, tree) if kind not in (float, complex) else (kind, _LEAF, repr(tree))


def unflatten(structure: Structure, arrays: Iterator[Array]) -> Any:
    if structure is None:
        return next(arrays)
    kind, keys, content = structure
    if keys is _LEAF:
        return kind(content) if kind in (float, complex) else content
    children = [unflatten(child, arrays) for child in content]
    if isinstance(keys, tuple):
        return kind(zip(keys, children, strict=True))
    return getattr(kind, "_make", kind)(children)


def constants(structure: Structure) -> Iterator[type]:
    """The types of the leaves that are no arrays."""
    if structure is not None:
        kind, keys, content = structure
        yield from [kind] if keys is _LEAF else (leaf for child in content for leaf in constants(child))
