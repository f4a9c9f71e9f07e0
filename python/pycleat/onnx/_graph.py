"""Running a graph's nodes in order."""

import inspect
from collections import ChainMap
from collections.abc import Iterator, MutableMapping
from typing import Any

import numpy
import onnx

import pycleat as xp
from pycleat import Array
from pycleat.onnx import _elements, _reductions, _shapes, _windows  # noqa: F401  (they fill the table)
from pycleat.onnx._values import MOST_ON_HOST, OPERATORS, ChannelsLast, Operator, on_device, on_host


def name_of(node: onnx.NodeProto) -> str:
    return node.op_type if node.domain in ("", "ai.onnx") else f"{node.domain}.{node.op_type}"


def nodes_in(graph: onnx.GraphProto) -> Iterator[onnx.NodeProto]:
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from nodes_in(attribute.g)


def missing_from(graph: onnx.GraphProto) -> list[str]:
    """The operators, and the attributes of the others, that cannot be run."""
    missing = set()
    for node in nodes_in(graph):
        if (name := name_of(node)) in OPERATORS:
            known = inspect.signature(OPERATORS[name].function).parameters
            missing |= {f"{name} with {each.name}" for each in node.attribute if each.name not in known}
            if name in ("MaxPool", "BatchNormalization") and any(node.output[1:]):
                missing.add(f"{name} with more than one output")
        elif name != "If":
            missing.add(name)
    return sorted(missing)


def _is_small(value: Any) -> bool:
    return value is None or (isinstance(value, numpy.ndarray) and value.size <= MOST_ON_HOST)


def _shape_of(value: Any) -> tuple[int, ...]:
    return tuple((value.array if isinstance(value, ChannelsLast) else value).shape)


class Graph:
    def __init__(self, graph: onnx.GraphProto, device: xp.Device) -> None:
        self._device = device
        filters = {node.input[1] for node in graph.node if name_of(node) in ("Conv", "ConvTranspose")}
        self.constants = {each.name: self._constant(each, each.name in filters) for each in graph.initializer}
        self._outputs = [output.name for output in graph.output]
        self._nodes = [
            (node.name, name_of(node), [*node.input], [*node.output], self._attributes(node)) for node in graph.node
        ]
        last_readers = {name: k for k, node in enumerate(graph.node) for name in node.input}
        kept = {*self._outputs, *(name for node in graph.node for each in node.attribute for name in _names_in(each.g))}
        self._last_uses: list[list[str]] = [[] for _ in graph.node]
        for name in last_readers.keys() - kept:
            self._last_uses[last_readers[name]].append(name)

    def _constant(self, tensor: onnx.TensorProto, is_filter: bool = False) -> Any:
        host = onnx.numpy_helper.to_array(tensor)
        if is_filter:  # it lies as the kernels read it
            return xp.moveaxis(on_device(numpy.moveaxis(host, (0, 1), (-1, -2)), self._device), (-1, -2), (0, 1))
        return host if _is_small(host) else on_device(host, self._device)

    def _attributes(self, node: onnx.NodeProto) -> dict[str, Any]:
        def value(given: Any) -> Any:
            if isinstance(given, onnx.GraphProto):
                return Graph(given, self._device)
            if isinstance(given, onnx.TensorProto):
                return self._constant(given)
            return given.decode() if isinstance(given, bytes) else given

        found = {each.name: value(onnx.helper.get_attribute_value(each)) for each in node.attribute}
        return found | {"num_outputs": len(node.output)} if node.op_type == "Split" else found

    def _channels_last(self, value: Any, rank: int) -> Any:
        if value is None or isinstance(value, ChannelsLast):
            return value and value.array
        x = on_device(value, self._device)
        return xp.moveaxis(xp.reshape(x, (1,) * (rank - x.ndim) + x.shape), 1, -1) if rank > 1 else x

    def _applied(self, own: Operator, inputs: list[Any], attributes: dict[str, Any]) -> Any:
        ranks = {len(_shape_of(x)) for x in inputs if isinstance(x, ChannelsLast)}
        if own.takes.endswith("elements") and ranks == {max(len(_shape_of(x)) for x in inputs if x is not None)}:
            return ChannelsLast(own.function(*(self._channels_last(x, *ranks) for x in inputs), **attributes))
        if own.takes == "channels_last":
            rank, others = len(_shape_of(inputs[0])), [on_device(x, self._device) for x in inputs[1:]]
            y = own.function(self._channels_last(inputs[0], rank), *others, **attributes)
            return ChannelsLast(y) if rank > 2 else y
        data = [x for k, x in enumerate(inputs) if k not in own.known]
        stays = not own.takes.startswith("device") and all(map(_is_small, data))

        def placed(k: int, x: Any) -> Any:
            if k in own.known:
                return on_host(x)
            is_left = stays or (own.takes == "types" and not isinstance(x, ChannelsLast))
            return x if is_left else on_device(x, self._device)

        with numpy.errstate(all="ignore"):
            return own.function(*(placed(k, x) for k, x in enumerate(inputs)), **attributes)

    def run(self, outer: MutableMapping[str, Any]) -> list[Any]:
        values: ChainMap[str, Any] = ChainMap({}, outer, self.constants)
        for (label, name, inputs, outputs, attributes), done in zip(self._nodes, self._last_uses, strict=True):
            given = [values[each] if each else None for each in inputs]
            try:
                if name == "If":
                    found = tuple(attributes["then_branch" if on_host(given[0]).item() else "else_branch"].run(values))
                else:
                    found = self._applied(OPERATORS[name], given, attributes)
            except (ValueError, IndexError, TypeError) as error:
                raise xp.InvalidArgument(f"{error} (in the {name} node {label or outputs[0]!r})") from error
            for output, value in zip(outputs, found if isinstance(found, tuple) else (found,), strict=False):
                values[output] = value if isinstance(value, Array | ChannelsLast) else numpy.asarray(value)
            for each in done:
                values.maps[0].pop(each, None)
        return [values[name] for name in self._outputs]


def _names_in(graph: onnx.GraphProto) -> Iterator[str]:
    yield from (output.name for output in graph.output)
    yield from (name for node in nodes_in(graph) for name in node.input)
