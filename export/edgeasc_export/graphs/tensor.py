"""A stand-in for an array, on which NumPy's operators and functions write ONNX's."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from onnx import TensorProto

if TYPE_CHECKING:
    from edgeasc_export.graphs.builder import Builder

END = 2**31 - 1

_ARITHMETIC: dict[Any, str] = {
    np.add: "Add",
    np.subtract: "Sub",
    np.multiply: "Mul",
    np.divide: "Div",
    np.matmul: "MatMul",
    np.absolute: "Abs",
    np.sqrt: "Sqrt",
    np.log: "Log",
}
_TESTS: dict[Any, str] = {
    np.less: "Less",
    np.less_equal: "LessOrEqual",
    np.greater: "Greater",
    np.greater_equal: "GreaterOrEqual",
    np.isnan: "IsNaN",
    np.isinf: "IsInf",
}
_LOGIC: dict[Any, str] = {np.bitwise_and: "And", np.bitwise_or: "Or", np.invert: "Not"}


class Tensor(NDArrayOperatorsMixin):
    """A value in a graph that is being built. Arithmetic is in float32, and a truth counts 1."""

    shape: tuple[int, ...]
    """Known only where it has been declared, with `shaped`."""

    def __init__(self, builder: Builder, name: str, *, truth: bool = False) -> None:
        self.builder, self.name, self.truth = builder, name, truth

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, out: Any = None) -> Tensor:
        if (ufunc, method) == (np.add, "reduce"):
            return self.builder("ReduceSum", self, [0], keepdims=0)
        if ufunc in _LOGIC:
            name = self.builder(_LOGIC[ufunc], *operands).name
        else:
            name = self.builder((_ARITHMETIC | _TESTS)[ufunc], *map(_number, operands)).name
        return Tensor(self.builder, name, truth=ufunc not in _ARITHMETIC)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if function is not np.where:
            return NotImplemented
        condition, if_true, if_false = args
        if isinstance(if_true, Tensor) and if_true.truth:  # ONNX Runtime's Where takes no truths.
            return condition & if_true | ~condition & if_false
        return self.builder("Where", condition, _number(if_true), _number(if_false))

    def __bool__(self) -> bool:
        raise TypeError("a graph cannot branch on a value: use `where`")

    def __getitem__(self, key: Any) -> Tensor:
        """Each axis takes a slice, a position, or a tensor that holds one."""
        result = self
        for axis, part in reversed(list(enumerate(key if isinstance(key, tuple) else (key,)))):
            if isinstance(part, Tensor):
                part = self.builder("Cast", part, to=TensorProto.INT64)
            if not isinstance(part, slice):
                result = self.builder("Gather", result, part, axis=axis)
            elif part != slice(None):
                ends = [part.start or 0], [END if part.stop is None else part.stop]
                result = self.builder("Slice", result, *ends, [axis], [part.step or 1])
        return result

    def shaped(self, *shape: int) -> Tensor:
        self.shape = shape
        return self

    def reshape(self, *shape: int) -> Tensor:
        return self.builder("Reshape", self, shape)

    def argmax(self) -> Tensor:
        return self.builder("ArgMax", self, keepdims=0).to_float()

    def clip(self, low: float, high: float = END) -> Tensor:
        return self.builder("Clip", self, float(low), float(high))

    def to_float(self) -> Tensor:
        return self.builder("Cast", self, to=TensorProto.FLOAT)


def _number(value: Any) -> Any:
    if not isinstance(value, Tensor):
        return np.asarray(value, np.float32)
    return value.to_float() if value.truth else value
