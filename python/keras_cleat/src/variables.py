"""Variables, and the journals that hold their values while a function is recorded."""

import copy
import threading
from collections.abc import Callable
from typing import Any

from keras.src.backend.common import variables
from keras.src.backend.common.stateless_scope import get_stateless_scope

import pycleat as xp
from keras_cleat.src.tensor import Tensor, as_array
from pycleat import Array


class _Thread(threading.local):
    journal: "Journal | None" = None


_thread = _Thread()


class Journal:
    """While it is entered, this thread's assignments go here, and leave the variables as they are."""

    def __init__(self, stand_in: Callable[["Variable"], Array] | None = None) -> None:
        """`stand_in` gives the value of a variable that no journal has."""
        self._stand_in = stand_in
        self._entries: dict[int, tuple[Variable, Array]] = {}

    def __enter__(self) -> "Journal":
        self._outer, _thread.journal = _thread.journal, self
        self.scope = get_stateless_scope()
        return self

    def __exit__(self, *_: object) -> None:
        _thread.journal = self._outer

    def write(self, variable: "Variable", value: Array) -> None:
        self._entries[id(variable)] = variable, value

    def written(self) -> list[tuple["Variable", Array]]:
        return list(self._entries.values())

    def find(self, variable: "Variable", scope: object) -> Array | None:
        """Each stateless scope has values of its own."""
        if self.scope is scope and id(variable) in self._entries:
            return self._entries[id(variable)][1]
        if self._stand_in is not None and scope is None:
            return self._stand_in(variable)
        return None if self._outer is None else self._outer.find(variable, scope)


def _noted(variable: "Variable", scope: object) -> Array | None:
    return None if _thread.journal is None else _thread.journal.find(variable, scope)


class Variable(variables.Variable):
    # No tensor is this array itself, so that a compiled step can update it in place unless a tensor shares its memory.
    memory: Array | None = None

    @property
    def _value(self) -> Tensor | None:
        if self.memory is None:
            return None
        noted = _noted(self, None)
        return Tensor(copy.copy(self.memory) if noted is None else noted)

    @_value.setter
    def _value(self, value: Tensor | None) -> None:
        self.memory = None if value is None else copy.copy(as_array(value))

    def _uncast(self) -> Tensor:
        scope = get_stateless_scope()
        if scope is not None and (noted := _noted(self, scope)) is not None:
            return Tensor(noted)
        value = None if scope is None else scope.get_current_value(self)
        value = self._value if value is None else value
        return self._convert_to_tensor(self._initializer(self._shape, dtype=self._dtype)) if value is None else value

    def current(self) -> Array:
        """The value, whatever the autocast scope."""
        return as_array(self._uncast(), self._dtype)

    @property
    def value(self) -> Any:
        return self._maybe_autocast(self._uncast())

    def assign(self, value: Any) -> Any:
        journal = _thread.journal
        if journal is None or journal.scope is not get_stateless_scope():
            return super().assign(value)
        array = as_array(value, self._dtype)
        if array.shape != self.shape:
            raise ValueError(f"cleat: {self.path} has the shape {self.shape}, and was assigned {array.shape}")
        journal.write(self, array)
        return Tensor(array)

    def _initialize(self, value: Any) -> None:
        self._value = self._convert_to_tensor(value, self._dtype)

    def _direct_assign(self, value: Tensor) -> None:
        if self.memory is None:
            self._value = value
        else:
            self.memory[...] = as_array(value).to_device(self.memory.device)
            xp.eval(self.memory)

    def _convert_to_tensor(self, value: Any, dtype: Any = None) -> Tensor:
        return Tensor(as_array(value, dtype))
