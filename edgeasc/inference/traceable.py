"""Choices that work alike on numbers, on arrays and on the tensors of a graph.

The rules that shape an answer use these and operators, and never `if` on a value. So the engine
runs them on numbers, and `edgeasc export` traces the same lines into ONNX. Their counters are
bounded, because a graph counts in float32.
"""

from typing import Any

import numpy as np

type Value = Any
"""A number, an array or a tensor."""
_TRUTHS = (bool, np.bool_)


def where(condition: Value, if_true: Value, if_false: Value) -> Value:
    if isinstance(condition, _TRUTHS):  # NumPy would take twenty times as long.
        return if_true if condition else if_false
    return np.where(condition, if_true, if_false)


def at_most(value: Value, limit: Value) -> Value:
    return where(value < limit, value, limit)
