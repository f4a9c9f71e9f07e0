"""Loops, branches and gradients. An assignment inside one takes effect as it would in Python's own."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from keras.src import tree
from keras.src.backend.common.backend_utils import slice_along_axis, standardize_argnums

import pycleat as xp
from keras_cleat.src.gradients import differentiated
from keras_cleat.src.tensor import NUMBERS, Leaves, Tensor, arrays, as_array, cast, counting
from keras_cleat.src.variables import Journal, Variable
from pycleat import Array, _core

Function = Callable[..., Any]
Turn = Callable[[list[Array], list[Array]], tuple[list[Array], list[Array]]]


def _chosen(holds: Array, first: Any, second: Any) -> Any:
    if first is None and second is None:
        return None
    a, b = arrays(first, second)
    if a.shape != b.shape:
        raise ValueError(f"cleat: the branches of cond give the shapes {a.shape} and {b.shape}")
    return Tensor(xp.where(holds, a, b))


def cond(pred: Any, true_fn: Function, false_fn: Function) -> Any:
    holds = None if type(pred) in NUMBERS else xp.reshape(as_array(pred, xp.bool), ())
    if holds is None or not _core._is_traced(holds):
        return true_fn() if (pred if holds is None else holds) else false_fn()
    results, changes = [], []

    def run(branch: Function) -> None:
        with Journal() as journal:
            results.append(branch())
        changes.append({id(variable): (variable, value) for variable, value in journal.written()})

    xp.cond(holds, lambda: run(true_fn), lambda: run(false_fn))
    for key, (variable, _) in (changes[0] | changes[1]).items():
        variable.assign(xp.where(holds, *(own[key][1] if key in own else variable.current() for own in changes)))
    return tree.map_structure(functools.partial(_chosen, holds), *results)


def switch(index: Any, branches: Sequence[Function], *operands: Any) -> Any:
    if len(branches) == 1:
        return branches[0](*operands)
    index = as_array(index, xp.int32)
    return cond(index <= 0, lambda: branches[0](*operands), lambda: switch(index - 1, branches[1:], *operands))


class _MoreVariables(Exception):
    pass


def _looped(loop: Callable[[Turn, list[Array]], tuple[list[Array], Any]], turn: Turn, carry: list[Array]) -> Any:
    """Calls `loop(turn, carry)`. If a turn assigns variables, it starts again with those in the carry."""
    carried: dict[int, Variable] = {}

    def whole_turn(before: list[Array], slices: list[Array]) -> tuple[list[Array], list[Array]]:
        with Journal() as journal:
            for variable, value in zip(carried.values(), before[len(carry) :], strict=True):
                journal.write(variable, value)
            after, outputs = turn(before[: len(carry)], slices)
        if len(journal.written()) > len(carried):
            carried.update((id(variable), variable) for variable, _ in journal.written())
            raise _MoreVariables
        return after + [value for _, value in journal.written()], outputs

    while True:
        try:
            last, outputs = loop(whole_turn, carry + [variable.current() for variable in carried.values()])
        except _MoreVariables:
            continue
        for variable, value in zip(carried.values(), last[len(carry) :], strict=True):
            variable.assign(value)
        return last[: len(carry)], outputs


class _OtherType(Exception):
    pass


def _with_types_settled(run: Callable[[list[Array], Function], Any], init: Any) -> Any:
    """Calls `run(carry, checked)`. A carry that starts narrower than a turn makes it, as 0 may, starts again wider."""
    carry = Leaves(init).arrays

    def checked(after: Any) -> list[Array]:
        found = [x for x in tree.flatten(after) if x is not None]
        if len(found) != len(carry):
            raise ValueError(f"cleat: a loop carries {len(carry)} tensors, and a turn gives {len(found)}")
        pairs = [arrays(old, new) for old, new in zip(carry, found, strict=True)]
        if any(wide.dtype != old.dtype for (wide, _), old in zip(pairs, carry, strict=True)):
            raise _OtherType([wide.dtype for wide, _ in pairs])
        return [new for _, new in pairs]

    while True:
        try:
            return run(carry, checked)
        except _OtherType as other:
            carry = [cast(x, dtype) for x, dtype in zip(carry, other.args[0], strict=True)]


def scan(
    f: Function, init: Any, xs: Any = None, length: int | None = None, reverse: bool = False, unroll: int = 1
) -> tuple[Any, Any]:
    if not callable(f):
        raise TypeError(f"`f` should be a callable. Received: f={f}")
    if not isinstance(unroll, int) or (unroll < 1 and unroll is not False):
        raise ValueError(f"`unroll` must be an positive integer or boolean. Received: unroll={unroll}")
    if xs is None and length is None:
        raise ValueError("Got no `xs` to scan over and `length` not provided.")
    carried, sliced, stacked = Leaves(init), Leaves(xs), []
    sequences = sliced.arrays or [counting(int(length or 0))]

    def run(carry: list[Array], checked: Function) -> Any:
        def turn(before: list[Array], slices: list[Array]) -> tuple[list[Array], list[Array]]:
            after, y = f(carried.rebuilt(before), sliced.rebuilt(slices))
            stacked.append(Leaves(y))
            return checked(after), stacked[-1].arrays

        return _looped(lambda body, start: xp.scan(body, start, sequences, length, reverse), turn, carry)

    last, outputs = _with_types_settled(run, init)
    return carried.rebuilt(last), stacked[-1].rebuilt(outputs)


def map_(f: Function, xs: Any) -> Any:
    return scan(lambda _, x: (None, f(x)), None, xs)[1]


def vectorized_map(function: Function, elements: Any) -> Any:
    return map_(function, elements)


def while_loop(cond: Function, body: Function, loop_vars: Any, maximum_iterations: Any = None) -> Any:
    is_several = isinstance(loop_vars, list | tuple)
    init = tuple(loop_vars) if is_several else (loop_vars,)
    carried = Leaves(init)

    def holds(state: list[Array]) -> Array:
        return xp.reshape(as_array(cond(*carried.rebuilt(state)), xp.bool), ())

    def run(carry: list[Array], checked: Function) -> Any:
        def turn(before: list[Array], _: list[Array]) -> tuple[list[Array], list[Array]]:
            after = checked(body(*carried.rebuilt(before[2:])))
            return [counted(before[1] + 1, after), before[1] + 1, *after], []

        def counted(turns: Array, state: list[Array]) -> Array:
            return holds(state) & (maximum_iterations is None or turns < as_array(maximum_iterations))

        def loop(own: Turn, start: list[Array]) -> tuple[list[Array], None]:
            return xp.while_loop(lambda now: now[0], lambda now: own(now, [])[0], start), None

        zero = as_array(0)
        return _looped(loop, turn, [counted(zero, carry), zero, *carry])[0][2:]

    last = carried.rebuilt(_with_types_settled(run, init))
    return last if is_several else last[0]


def fori_loop(lower: Any, upper: Any, body_fun: Function, init_val: Any) -> Any:
    """It has a gradient if its bounds are known while it is traced."""
    if any(_core._is_traced(as_array(bound)) for bound in (lower, upper)):
        return while_loop(lambda i, _: i < upper, lambda i, x: (i + 1, body_fun(i, x)), (lower, init_val))[1]
    turns = counting(max(int(upper) - int(lower), 0), int(lower))
    return scan(lambda x, i: (body_fun(i, x), None), init_val, turns)[0]


def associative_scan(f: Function, elems: Any, reverse: bool = False, axis: int = 0) -> Any:
    """Each round combines every element with the one twice as far back as the round before."""
    if not callable(f):
        raise TypeError(f"`f` should be a callable. Received: f={f}")
    leaves = Leaves(elems)
    parts = [xp.flip(x, axis=axis) if reverse else x for x in leaves.arrays]
    if len({x.shape[axis] for x in parts}) != 1:
        shapes = [x.shape for x in parts]
        raise ValueError(f"Array inputs to associative_scan must have the same first dimension. (saw: {shapes})")

    def cut(start: int | None, stop: int | None) -> list[Array]:
        return [slice_along_axis(x, start, stop, axis=axis) for x in parts]

    for distance in (1 << k for k in range(max(parts[0].shape[axis] - 1, 0).bit_length())):
        later = Leaves(f(leaves.rebuilt(cut(None, -distance)), leaves.rebuilt(cut(distance, None)))).arrays
        parts = [xp.concat(pair, axis=axis) for pair in zip(cut(None, distance), later, strict=True)]
    return leaves.rebuilt(xp.flip(x, axis=axis) if reverse else x for x in parts)


def remat(f: Function) -> Function:
    """The values are the same, and no memory is saved: the planner alone decides what is computed twice."""
    return f


def grad(f: Function, argnums: int | Sequence[int] = 0) -> Function:
    def gradient(*args: Any, **kwargs: Any) -> Any:
        positions = standardize_argnums(argnums, len(args))
        chosen = Leaves([args[at] for at in positions])

        def value(own: list[Array]) -> tuple[Any, None]:
            replaced = dict(zip(positions, chosen.rebuilt(own), strict=True))
            return f(*(replaced.get(at, given) for at, given in enumerate(args)), **kwargs), None

        found = chosen.rebuilt(differentiated(value, chosen.arrays)[2])
        return found[0] if isinstance(argnums, int) else tuple(found)

    return gradient


def custom_gradient(fun: Function) -> Function:
    @functools.wraps(fun)
    def forward(*args: Any, **kwargs: Any) -> Any:
        given, results = Leaves(args, converts_all=False), []

        def flat(inputs: list[Array]) -> tuple[list[Array], Function]:
            own = given.rebuilt(inputs)
            result, backward = fun(*own, **kwargs)
            results.append(Leaves(result))

            def pull_back(cotangents: list[Array]) -> list[Array]:
                upstream = results[0].rebuilt(cotangents)
                named = inspect.signature(backward).parameters
                takes_inputs = "upstream" in named and len(named) > 1
                found = tree.flatten(backward(*own, upstream=upstream) if takes_inputs else backward(upstream))
                if len(found) > len(inputs):
                    found = [g for g, x in zip(found, tree.flatten(own), strict=True) if isinstance(x, Tensor)]
                return [xp.zeros_like(x) if g is None else as_array(g) for g, x in zip(found, inputs, strict=True)]

            return results[0].arrays, pull_back

        outputs = xp.custom_gradient(flat)(given.arrays)
        return results[0].rebuilt(outputs)

    return forward
