"""Gradients by variables, for a step of training."""

from collections.abc import Callable, Sequence
from typing import Any

import pycleat as xp
from keras_cleat.src import ranks
from keras_cleat.src.tensor import Leaves, floats, tensors
from keras_cleat.src.variables import Journal, Variable
from pycleat import Array


def differentiated(
    function: Callable[[list[Array]], tuple[Any, Any]], inputs: list[Array]
) -> tuple[Any, Any, list[Array]]:
    """The function's loss and its other results, and the gradients of the loss's sum. Its assignments take effect."""
    formed: list[tuple[Leaves, list[Variable]]] = []

    def total(own: list[Array]) -> tuple[Array, list[Array]]:
        with Journal() as journal:
            loss, others = function(own)
        loss = floats(loss)
        results = Leaves((loss, others), converts_all=False)
        formed.append((results, [variable for variable, _ in journal.written()]))
        return xp.sum(loss), results.arrays + [value for _, value in journal.written()]

    (_, values), gradients = xp.value_and_grad(total, has_aux=True)(inputs)
    (results, assigned), rest = formed[0], iter(values)
    loss, others = results.rebuilt(rest)
    for variable, value in zip(assigned, rest, strict=True):
        variable.assign(value)
    return loss, others, gradients


def by_variables(function: Callable[[], Any], variables: Sequence[Variable], has_aux: bool) -> tuple[Any, Any]:
    def with_values(own: list[Array]) -> tuple[Any, Any]:
        with Journal() as journal:
            for variable, value in zip(variables, own, strict=True):
                journal.write(variable, value)
            result = function()
        given = set(map(id, own))
        for variable, value in journal.written():
            if id(value) not in given:
                variable.assign(value)
        return (result[0], result[1]) if has_aux else (result, None)

    loss, others, gradients = differentiated(with_values, [variable.current() for variable in variables])
    return (loss, others) if has_aux else loss, tensors(ranks.mean(gradients))
