"""Gives the functions of _core signatures that `inspect` can read. scikit-learn chooses its arguments by them."""

import ast
import functools
import inspect
from typing import Any

from pycleat import _core


def _inspectable(function: Any) -> Any:
    # The docstring starts with a `def` line without its keyword, and a lambda takes the same parameters.
    arguments = ast.parse(f"def {function.__doc__.splitlines()[0]}: ...").body[0].args  # type: ignore[attr-defined]
    for argument in ast.walk(arguments):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    wrapper: Any = functools.update_wrapper(functools.partial(function), function)
    wrapper.__signature__ = inspect.signature(eval(f"lambda {ast.unparse(arguments)}: None"))
    return wrapper


def inspectable_functions() -> dict[str, Any]:
    kind = type(_core.sum)
    return {name: _inspectable(value) for name, value in vars(_core).items() if name[0] != "_" and type(value) is kind}
