"""Export through skl2onnx, with a short way to write the converters that it lacks."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import onnx

from edgeasc.arrays import Floats
from edgeasc.errors import EdgeascError
from edgeasc.inference.graph import TOLERANCE, Graph, open_session
from edgeasc_export.graphs import OPSETS

with warnings.catch_warnings():
    # skl2onnx 1.21 sets this off in scikit-learn 1.10, and users can do nothing about it.
    warnings.filterwarnings("ignore", ".*enable_iterative_imputer")
    from skl2onnx import convert_sklearn, get_model_alias, update_registered_converter
    from skl2onnx.common.data_types import FloatTensorType

ML_OPERATORS = {"TreeEnsembleRegressor"}

type Converter = Callable[..., Any]
_CONVERTERS: dict[type, Converter] = {}


class Nodes:
    """Adds operators to the graph that skl2onnx is building: `nodes("MatMul", x, weights)`.

    A string is an earlier tensor. Anything else becomes a float32 or int64 constant.
    """

    def __init__(self, scope: Any, container: Any) -> None:
        self._scope, self._container = scope, container

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        output = self._scope.get_unique_variable_name(operator.lower())
        domain = "ai.onnx.ml" if operator in ML_OPERATORS else ""
        self._container.add_node(
            operator,
            [each if isinstance(each, str) else self._constant(each) for each in inputs],
            [output],
            op_domain=domain,
            op_version=OPSETS[domain],
            name=self._scope.get_unique_operator_name(operator),
            **attributes,
        )
        return output

    def of(self, estimator: Any, *inputs: str) -> Any:
        """The output, or outputs, of a part that has a converter of ours."""
        return _CONVERTERS[type(estimator)](self, estimator, *inputs)

    def stock(self, estimator: Any, features: str, *, width: int) -> str:
        """The output of a transformer or regressor, by skl2onnx's own converter."""
        operator = self._scope.declare_local_operator(get_model_alias(type(estimator)), estimator)
        source = self._scope.declare_local_variable("features", FloatTensorType([None, width]))
        self._container.add_node("Identity", features, source.full_name)
        result = self._scope.declare_local_variable("result", FloatTensorType())
        operator.inputs.append(source)
        operator.outputs.append(result)
        return result.full_name

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        array = array.astype(np.int64 if array.dtype.kind in "iu" else np.float32)
        name = self._scope.get_unique_variable_name("constant")
        kind = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
        self._container.add_initializer(name, kind, None, onnx.numpy_helper.from_array(array, name))
        return name


def converter(estimator_type: type) -> Callable[[Converter], Converter]:
    """Register `convert(nodes, estimator, *inputs)`, which returns a tensor or a tuple of them."""

    def register(convert: Converter) -> Converter:
        _CONVERTERS[estimator_type] = convert
        return convert

    return register


def to_onnx(
    estimator: Any, inputs: Mapping[str, Sequence[int | None]], outputs: list[str]
) -> bytes:
    """Convert an estimator of ours, given its inputs' shapes and its outputs' names."""
    alias = f"Edgeasc{type(estimator).__name__}"

    def parse(scope: Any, model: Any, variables: Any, custom_parsers: Any = None) -> Any:
        operator = scope.declare_local_operator(alias, model)
        operator.inputs.extend(variables)
        operator.outputs.extend(scope.declare_local_variable(n, FloatTensorType()) for n in outputs)
        return operator.outputs

    def convert(scope: Any, operator: Any, container: Any) -> None:
        results = Nodes(scope, container).of(estimator, *operator.input_full_names)
        results = [results] if isinstance(results, str) else results
        for result, output in zip(results, operator.output_full_names, strict=True):
            container.add_node("Identity", result, output)

    update_registered_converter(type(estimator), alias, lambda _: None, convert, parser=parse)
    types = [(name, FloatTensorType(list(shape))) for name, shape in inputs.items()]
    model = convert_sklearn(estimator, alias, types, target_opset=OPSETS)
    # They come from a set, whose order would make the same model differ from run to run.
    model.opset_import.sort(key=lambda opset: opset.domain)
    return model.SerializeToString()


def checked_graph(
    serialised: bytes,
    inputs: Mapping[str, Floats],
    expected: Mapping[str, np.ndarray],
    states: Mapping[str, Floats] | None = None,
) -> Graph:
    """Compare a graph with scikit-learn's outputs, and give it a test vector.

    Each of `inputs` has one row an example.
    """
    session = open_session(serialised)
    feed = {name: np.asarray(value, np.float32) for name, value in inputs.items()}
    feed |= states or {}
    for name, got in zip(expected, session.run(list(expected), feed), strict=True):
        wanted = expected[name]
        if got.shape != wanted.shape or not np.allclose(got, wanted, TOLERANCE, TOLERANCE):
            raise EdgeascError(
                f"ONNX Runtime's {name!r} differs from scikit-learn's, so no model was written: "
                "try another release of onnxruntime"
            )
    feed |= {name: feed[name][:2] for name in inputs}
    return Graph(
        serialised, feed, dict(zip(expected, session.run(list(expected), feed), strict=True))
    )


def export_graph(
    estimator: Any, inputs: Mapping[str, Floats], expected: Mapping[str, np.ndarray]
) -> Graph:
    """Convert `estimator`, and check that it maps `inputs` to what scikit-learn does."""
    shapes = {name: (None, *x.shape[1:]) for name, x in inputs.items()}
    return checked_graph(to_onnx(estimator, shapes, list(expected)), inputs, expected)
