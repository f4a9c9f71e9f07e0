"""Loops, branches and gradients of your own, over nested containers of arrays."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from pycleat import _core
from pycleat._core import Array
from pycleat._host import asarray
from pycleat._trees import Structure, flatten, unflatten

__all__ = ["cond", "custom_gradient", "scan", "while_loop"]

Carry = TypeVar("Carry")


def _taken_apart(tree: object) -> tuple[Structure, list[Array]]:
    arrays: list[Array] = []
    return flatten(tree, arrays), arrays


def _arrays_like(structure: Structure, tree: object, what: str) -> list[Array]:
    own, arrays = _taken_apart(tree)
    if own != structure:
        raise TypeError(f"cleat: {what} differ in their containers or in a value that is no array")
    return arrays


def scan(
    body: Callable[[Carry, Any], tuple[Carry, Any]],
    init: Carry,
    xs: Any = None,
    length: int | None = None,
    reverse: bool = False,
) -> tuple[Carry, Any]:
    """Calls `carry, y = body(carry, x)` along the first axis of `xs`, and gives the last carry and the stacked `y`.

    The body is traced once, whatever the length.
    """
    (carried, carry), (sliced, sequences) = _taken_apart(init), _taken_apart(xs)
    stacked: Structure = None

    def turn(arrays: Sequence[Array]) -> list[Array]:
        nonlocal stacked
        given = iter(arrays)
        after, y = body(unflatten(carried, given), unflatten(sliced, given))
        stacked, outputs = _taken_apart(y)
        return _arrays_like(carried, after, "the first carry of scan and the next") + outputs

    results = iter(_core._scan(turn, carry, sequences, length, reverse))
    return unflatten(carried, results), unflatten(stacked, results)


def while_loop(condition: Callable[[Carry], Array], body: Callable[[Carry], Carry], init: Carry) -> Carry:
    """Replaces the carry by `body(carry)` for as long as `condition(carry)` holds. It has no gradient."""
    carried, carry = _taken_apart(init)

    def test(arrays: Sequence[Array]) -> list[Array]:
        return [asarray(condition(unflatten(carried, iter(arrays))), device=arrays[0].device)]

    def turn(arrays: Sequence[Array]) -> list[Array]:
        return _arrays_like(carried, body(unflatten(carried, iter(arrays))), "the carry of while_loop and the next")

    last: Carry = unflatten(carried, iter(_core._while(test, turn, carry)))
    return last


def cond(condition: Array | bool, if_true: Callable[..., Any], if_false: Callable[..., Any], *operands: Any) -> Any:
    """What one of two functions gives. If the condition is traced, both are computed."""
    if not isinstance(condition, Array) or not _core._is_traced(condition):
        return (if_true if condition else if_false)(*operands)
    results = []

    def noted(branch: Callable[..., Any], _: Sequence[Array]) -> list[Array]:
        results.append(branch(*operands))
        return []

    _core._branches(condition, functools.partial(noted, if_true), functools.partial(noted, if_false))
    structure, firsts = _taken_apart(results[0])
    pairs = list(zip(firsts, _arrays_like(structure, results[1], "the branches of cond"), strict=True))
    for a, b in pairs:
        if (a.shape, a.dtype) != (b.shape, b.dtype):
            raise TypeError(f"cleat: the branches of cond give {a.dtype} {a.shape} and {b.dtype} {b.shape}")
    holds = _core.reshape(condition, ())
    return unflatten(structure, (_core.where(holds, a, b) for a, b in pairs))


def custom_gradient(function: Callable[..., tuple[Any, Callable[[Any], Any]]]) -> Callable[..., Any]:
    """For a function that gives its result and `backward`, which takes the result's cotangent.

    That gives a gradient for each array among the positional arguments.
    """

    @functools.wraps(function)
    def forward(*args: Any, **kwargs: Any) -> Any:
        result, backward = function(*args, **kwargs)
        if not _core._is_recording():
            return result
        structure, outputs = _taken_apart(result)

        def pull_back(cotangents: Sequence[Array]) -> list[Array]:
            return _taken_apart(backward(unflatten(structure, iter(cotangents))))[1]

        return unflatten(structure, iter(_core._with_gradient(_taken_apart(args)[1], outputs, pull_back)))

    return forward
