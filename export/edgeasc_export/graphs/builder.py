"""Writing an ONNX graph as arithmetic."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from typing import Any

import numpy as np
import onnx
from onnx import compose, helper, numpy_helper, version_converter

from edgeasc.inference.graph import Graph
from edgeasc.inference.traceable import where
from edgeasc_export.graphs import OPSETS
from edgeasc_export.graphs.tensor import Tensor

IR_VERSION = 8
_KEPT_TYPES = (np.int8, np.uint8, np.int32, np.float16)

type Shape = tuple[int | None, ...]


def _element_type(dtype: type) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


class Builder:
    """`builder("Exp", x)` adds an operator. Other values become constants."""

    def __init__(self) -> None:
        self._graph = onnx.GraphProto(name="edgeasc")
        self._numbers = count()
        self._next_states: list[onnx.ValueInfoProto] = []

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> Tensor:
        result = Tensor(self, f"{operator.lower()}{next(self._numbers)}")
        names = [self.tensor(each).name for each in inputs]
        self._graph.node.append(helper.make_node(operator, names, [result.name], **attributes))
        return result

    def tensor(self, value: Any) -> Tensor:
        if isinstance(value, Tensor):
            return value
        array, name = np.asarray(value), f"constant{next(self._numbers)}"
        if array.dtype not in _KEPT_TYPES:
            array = array.astype(np.int64 if array.dtype.kind == "i" else np.float32)
        self._graph.initializer.append(numpy_helper.from_array(array, name))
        return Tensor(self, name)

    def join(self, *parts: Any, axis: int = 0) -> Tensor:
        return self("Concat", *parts, axis=axis)

    def input(self, name: str, shape: Shape = (1,)) -> Tensor:
        """Samples, or a state, which `carry` must renew."""
        self._graph.input.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape))
        return Tensor(self, name)

    def state(self, shape: Shape) -> Tensor:
        return self.input(f"state{len(self._graph.input)}", shape)

    def carry(self, state: Tensor, value: Tensor) -> Tensor:
        """Make `value` what `state` is at the next hop, and return it."""
        (declared,) = (each for each in self._graph.input if each.name == state.name)
        name = f"next_{state.name}"
        self._graph.node.append(helper.make_node("Identity", [value.name], [name]))
        self._next_states.append(helper.make_value_info(name, declared.type))
        return value

    def after_history(
        self, x: Tensor, shape: tuple[int, ...], axis: int = 0, dtype: type = np.float32
    ) -> Tensor:
        """`x` behind the last entries along `axis` of the call before, which have `shape`."""
        joined = self.join(self._cast(state := self.state(shape), dtype), x, axis=axis)
        last = joined[(slice(None),) * axis + (slice(-shape[axis], None),)]
        self.carry(state, last if dtype is np.float32 else last.to_float())
        return joined

    def _cast(self, floats: Tensor, dtype: type) -> Tensor:
        return floats if dtype is np.float32 else self("Cast", floats, to=_element_type(dtype))

    def recent(self, name: str, row: Tensor, shape: Shape) -> Tensor:
        """A state that holds the last rows, of which `row` is now the newest."""
        state = self.input(name, shape)
        return self.carry(state, self.join(state, row)[1:])

    @contextmanager
    def carrying(self, rule: Any, *, when: Tensor | None = None) -> Iterator[None]:
        """Make states of the attributes in `rule.STATE`, and keep what the block does to them.

        Each holds the difference from its present value, so that zeros are a start.
        """
        starts = {field: getattr(rule, field) for field in rule.STATE}
        states = {field: self.input(field, np.shape(x) or (1,)) for field, x in starts.items()}
        earlier = {field: states[field] + start for field, start in starts.items()}
        vars(rule).update(earlier)
        yield
        for field, start in starts.items():
            if when is not None:
                setattr(rule, field, where(when, getattr(rule, field), earlier[field]))
            self.carry(states[field], (getattr(rule, field) - start).reshape(-1))

    def output(
        self, name: str, value: Tensor, shape: Shape = (1,), dtype: type = np.float32
    ) -> None:
        self._graph.node.append(
            helper.make_node("Identity", [self._cast(value, dtype).name], [name])
        )
        self._graph.output.append(helper.make_tensor_value_info(name, _element_type(dtype), shape))

    def run(self, graph: Graph, *inputs: Tensor, name: str) -> list[Tensor]:
        """Insert a model's graph, and return its results. Its states become states of the whole."""
        model = onnx.load_from_string(graph.onnx)
        if next(each.version for each in model.opset_import if not each.domain) != OPSETS[""]:
            model = version_converter.convert_version(model, OPSETS[""])
        inner = compose.add_prefix_graph(model.graph, f"{name}/")
        states = [
            self.input(f"{name}_{state}", example.shape)
            for state, example in list(graph.test_inputs.items())[len(inputs) :]
        ]
        for outer, own in zip((*inputs, *states), graph.test_inputs, strict=True):
            self._graph.node.append(helper.make_node("Identity", [outer.name], [f"{name}/{own}"]))
        self._graph.node.extend(inner.node)
        self._graph.initializer.extend(inner.initializer)
        outputs = [Tensor(self, f"{name}/{own}") for own in graph.test_outputs]
        results = len(outputs) - len(states)
        for state, value in zip(states, outputs[results:], strict=True):
            self.carry(state, value)
        return outputs[:results]

    def serialise(self, metadata: Mapping[str, str]) -> bytes:
        domains = {node.domain for node in self._graph.node}
        opsets = [helper.make_opsetid(*opset) for opset in OPSETS.items() if opset[0] in domains]
        model = helper.make_model(self._graph, opset_imports=opsets, ir_version=IR_VERSION)
        model.graph.output.extend(self._next_states)
        helper.set_model_props(model, dict(metadata))
        return model.SerializeToString()
