"""Compiling and differentiating functions of nested containers of arrays."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec, TypeVar

import numpy

from pycleat import _core
from pycleat._core import Array
from pycleat._host import asarray
from pycleat._trees import Structure, constants, flatten, unflatten

__all__ = ["compile", "eval", "grad", "value_and_grad"]

P = ParamSpec("P")
R = TypeVar("R")
PLANS_KEPT = 64


def eval(tree: R) -> R:
    """Starts to compute the arrays that are still lazy. It does not wait."""
    if isinstance(tree, Array):
        _core._store(tree)
        return tree
    arrays: list[Array] = []
    flatten(tree, arrays)
    for array in arrays:
        _core._store(array)
    return tree


def compile(function: Callable[P, R]) -> Callable[P, R]:
    """Traces the function once for each set of shapes, types and values that are no arrays, and then replays it."""

    @functools.lru_cache(PLANS_KEPT)
    def slot_for(key: object) -> list[tuple[_core._Trace, Structure]]:
        return []

    def traced(inputs: Structure, arrays: list[Array]) -> tuple[_core._Trace, Structure]:
        trace = _core._Trace()
        outputs: Structure = None

        def form() -> tuple[list[Array], list[Array], int]:
            nonlocal outputs
            stand_ins = [trace.stand_in(x.shape, x.dtype, x.device) for x in arrays]
            args, kwargs = unflatten(inputs, iter(stand_ins))
            results: list[Array] = []
            outputs = flatten(function(*args, **kwargs), results)
            return stand_ins, results, 0

        trace.record(form)
        return trace, outputs

    @functools.wraps(function)
    def compiled(*args: P.args, **kwargs: P.kwargs) -> Any:
        if _core._is_recording():
            return function(*args, **kwargs)
        arrays: list[Array] = []
        inputs = flatten((args, kwargs), arrays)
        try:
            slot = slot_for((inputs, *[(x.shape, x.dtype, x.device) for x in arrays]))
        except TypeError as error:
            raise TypeError(f"cleat: a compiled function takes arrays, containers and constants: {error}") from None
        if not slot or slot[0][0].is_stale():
            slot[:] = [traced(inputs, arrays)]
        trace, outputs = slot[0]
        return unflatten(outputs, iter(trace(arrays)))

    return compiled


def value_and_grad(
    function: Callable[P, Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Callable[P, tuple[Any, Any]]:
    """Gives the function's value, and its gradient by the arguments at `argnums`, in their own containers.

    The value is one real number, or with `has_aux` a pair of that and anything else.
    """
    positions = [argnums] if isinstance(argnums, int) else list(argnums)

    @functools.wraps(function)
    def differentiated(*args: P.args, **kwargs: P.kwargs) -> tuple[Any, Any]:
        if not all(-len(args) <= at < len(args) for at in positions) or (
            len({at % len(args) for at in positions}) < len(positions)
        ):
            raise TypeError(f"cleat: argnums is {argnums}, and must name some of the {len(args)} arguments once each")
        variables: list[Array] = []
        chosen = [asarray(args[at]) if isinstance(args[at], float | numpy.floating) else args[at] for at in positions]
        inputs = flatten(chosen, variables)
        if others := {kind.__name__ for kind in constants(inputs)} - {"NoneType"}:
            raise TypeError(f"cleat: a gradient is by arrays, and the arguments hold {', '.join(sorted(others))}")
        outputs: Structure = None

        def flat(stand_ins: Sequence[Array]) -> list[Array]:
            nonlocal outputs
            own: Any = list(args)
            for at, tree in zip(positions, unflatten(inputs, iter(stand_ins)), strict=True):
                own[at] = tree
            value = function(*own, **kwargs)
            is_pair = isinstance(value, tuple | list) and len(value) == 2
            if is_pair != has_aux or not isinstance(value[0] if is_pair else value, Array):
                raise TypeError("cleat: grad needs a function that gives an array, or with has_aux a pair")
            results: list[Array] = []
            outputs = flatten(value, results)
            return results

        found = iter(_core._with_gradients(flat, variables))
        value, gradients = unflatten(outputs, found), unflatten(inputs, found)
        return value, gradients[0] if isinstance(argnums, int) else tuple(gradients)

    return differentiated


def grad(function: Callable[P, Any], argnums: int | Sequence[int] = 0, has_aux: bool = False) -> Callable[P, Any]:
    """As `value_and_grad`, without the value. With `has_aux` it gives the gradient and the second of the pair."""
    both = value_and_grad(function, argnums, has_aux)

    @functools.wraps(function)
    def gradient(*args: P.args, **kwargs: P.kwargs) -> Any:
        value, found = both(*args, **kwargs)
        return (found, value[1]) if has_aux else found

    return gradient
