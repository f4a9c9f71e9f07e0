"""Reading and checking a model, and running it as a compiled function."""

import copy
import os
from collections.abc import Mapping
from typing import Any

import numpy
import onnx
import onnx.inliner
from google.protobuf.message import DecodeError

import pycleat as xp
from pycleat import Array
from pycleat.onnx._graph import Graph, missing_from, name_of, nodes_in
from pycleat.onnx._values import OPERATORS, ValueNeeded, element_type, on_device

_OLDEST_OPSET = 13  # before it, the same names had other meanings
_DEEPEST_FUNCTIONS = 8


class Model:
    """`inputs` and `outputs` are the names, in the model's order."""

    def __init__(self, model: onnx.ModelProto, device: xp.Device) -> None:
        self._graph, self._device = Graph(model.graph, device), device
        for value in (*model.graph.input, *model.graph.output):
            if not value.type.HasField("tensor_type"):
                raise xp.Unsupported(f"cleat: the model's {value.name!r} is no tensor")
            element_type(value.type.tensor_type.elem_type)
        self._types = {value.name: copy.deepcopy(value.type.tensor_type) for value in model.graph.input}
        self.inputs = [name for name in self._types if name not in self._graph.constants]
        self.outputs = [value.name for value in model.graph.output]
        self.is_compiled = True  # until a shape or a branch turns out to depend on the inputs' values
        self._compiled = xp.compile(self._computed)

    def _computed(self, inputs: dict[str, Array]) -> list[Array]:
        return [on_device(value, self._device) for value in self._graph.run(inputs)]

    def _checked(self, name: str, given: Any) -> Array:
        wanted = self._types[name]
        x, dtype = given if isinstance(given, Array) else numpy.asarray(given), element_type(wanted.elem_type)
        if "int" in dtype.name and "float" in x.dtype.name:
            raise TypeError(f"cleat: the input {name!r} is {dtype.name}, and was given {x.dtype.name}")
        shape = [size.dim_value if size.HasField("dim_value") else size.dim_param or "?" for size in wanted.shape.dim]
        fits = len(shape) == x.ndim and all(
            isinstance(n, str) or n in (m, -1) for n, m in zip(shape, x.shape, strict=True)
        )
        if wanted.HasField("shape") and not fits:
            raise xp.InvalidArgument(f"cleat: the input {name!r} has the shape {shape}, and was given {x.shape}")
        return xp.asarray(x, dtype=dtype, device=self._device)

    def run(self, inputs: Mapping[str, Any]) -> list[Array]:
        """Takes arrays of NumPy's or of pycleat's by name. It is traced once for each set of their shapes."""
        if not set(self.inputs) <= inputs.keys() <= self._types.keys():
            raise xp.InvalidArgument(f"cleat: the model's inputs are {self.inputs}, and {list(inputs)} were given")
        arrays = {name: self._checked(name, inputs[name]) for name in self._types if name in inputs}
        if self.is_compiled:
            try:
                return self._compiled(arrays)
            except ValueNeeded:
                self.is_compiled = False
        return [copy.copy(y) for y in self._computed(arrays)]


def _without_functions(model: onnx.ModelProto) -> onnx.ModelProto:
    """An operator that the standard defines by others is replaced by those."""
    model = onnx.inliner.inline_local_functions(model) if model.functions else model
    tried: set[tuple[str, str]] = set()
    for _ in range(_DEEPEST_FUNCTIONS):
        nodes = [node for node in nodes_in(model.graph) if name_of(node) not in OPERATORS]
        wanted = {(node.domain, node.op_type) for node in nodes if _has_function(node)}
        if wanted in (set(), tried):
            break
        model, tried = onnx.inliner.inline_selected_functions(model, list(wanted), inline_schema_functions=True), wanted
    return model


def _has_function(node: onnx.NodeProto) -> bool:
    if not onnx.defs.has(node.op_type, node.domain):
        return False
    schema: Any = onnx.defs.get_schema(node.op_type, node.domain)
    return bool(schema.has_function or schema.has_context_dependent_function)


def load(source: str | os.PathLike[str] | onnx.ModelProto, *, device: xp.Device | None = None) -> Model:
    """Reads a model, and puts its weights on the device. One that cannot be run is refused with all that it lacks."""
    try:
        model = source if isinstance(source, onnx.ModelProto) else onnx.load(source)
        onnx.checker.check_model(source)
        if any(own.domain in ("", "ai.onnx") and own.version < _OLDEST_OPSET for own in model.opset_import):
            model = onnx.version_converter.convert_version(model, _OLDEST_OPSET)
        model = _without_functions(model)
    except (DecodeError, RuntimeError, onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        what = "the model" if isinstance(source, onnx.ModelProto) else repr(os.fspath(source))
        raise xp.InvalidArgument(f"cleat: {what} cannot be read as ONNX: {error}") from error
    if missing := missing_from(model.graph):
        raise xp.Unsupported(f"cleat: the model needs operators that are missing: {', '.join(missing)}")
    return Model(model, device or xp.default_device())
