"""Writing an ONNX graph as arithmetic."""

from collections.abc import Callable, Mapping
from itertools import count
from typing import Any

import numpy as np
import onnx
from onnx import compose, helper, numpy_helper, version_converter

from edgeasc.inference.graph import Graph
from edgeasc_export.graphs import OPSETS

IR_VERSION = 8
END = 2**31 - 1

Shape = tuple[int | None, ...]


def _operator(name: str, *, reflected: bool = False) -> Callable[["Tensor", Any], "Tensor"]:
    def apply(tensor: "Tensor", other: Any) -> "Tensor":
        operands = [tensor, other if isinstance(other, Tensor) else np.float32(other)]
        return tensor.builder(name, *operands[:: -1 if reflected else 1])

    return apply


class Tensor:
    """A value in a graph that is being built. Python's operators add ONNX's."""

    def __init__(self, builder: "Builder", name: str) -> None:
        self.builder, self.name = builder, name

    __add__, __sub__, __rsub__ = (
        _operator("Add"),
        _operator("Sub"),
        _operator("Sub", reflected=True),
    )
    __mul__, __truediv__, __matmul__ = _operator("Mul"), _operator("Div"), _operator("MatMul")
    __lt__, __ge__ = _operator("Less"), _operator("GreaterOrEqual")
    __and__, __or__ = _operator("And"), _operator("Or")

    def __invert__(self) -> "Tensor":
        return self.builder("Not", self)

    def __getitem__(self, rows: slice) -> "Tensor":
        return self.builder("Slice", self, [rows.start or 0], [rows.stop or END])

    def reshape(self, *shape: int) -> "Tensor":
        return self.builder("Reshape", self, shape)

    def sum(self, axis: int = 0) -> "Tensor":
        """The axis stays, with a length of 1."""
        return self.builder("ReduceSum", self, [axis])

    def max(self) -> "Tensor":
        return self.builder("ReduceMax", self)

    def clip(self, low: float, high: float = END) -> "Tensor":
        return self.builder("Clip", self, float(low), float(high))

    def to_float(self) -> "Tensor":
        return self.builder("Cast", self, to=onnx.TensorProto.FLOAT)

    def choose(self, if_true: Any, if_false: Any) -> "Tensor":
        return self.builder("Where", self, if_true, if_false)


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
        if array.dtype not in (np.int8, np.float16):
            array = array.astype(np.int64 if array.dtype.kind == "i" else np.float32)
        self._graph.initializer.append(numpy_helper.from_array(array, name))
        return Tensor(self, name)

    def join(self, *parts: Any, axis: int = 0) -> Tensor:
        return self("Concat", *parts, axis=axis)

    def input(self, name: str, shape: Shape = (1,)) -> Tensor:
        """Samples, or a state, which `carry` must renew."""
        self._graph.input.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape))
        return Tensor(self, name)

    def carry(self, state: Tensor, value: Tensor) -> Tensor:
        """Make `value` what `state` is at the next hop, and return it."""
        (declared,) = (each for each in self._graph.input if each.name == state.name)
        name = f"next_{state.name}"
        self._graph.node.append(helper.make_node("Identity", [value.name], [name]))
        self._next_states.append(helper.make_value_info(name, declared.type))
        return value

    def output(
        self, name: str, value: Tensor, shape: Shape = (1,), dtype: type = np.float32
    ) -> None:
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._graph.node.append(helper.make_node("Cast", [value.name], [name], to=kind))
        self._graph.output.append(helper.make_tensor_value_info(name, kind, shape))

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
