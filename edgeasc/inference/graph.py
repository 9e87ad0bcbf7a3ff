"""One ONNX graph in ONNX Runtime."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
import onnxruntime

from edgeasc.arrays import Floats

# Processors round differently; a wrong operator or a damaged weight is off by far more.
TOLERANCE = 1e-3
MAX_WORKING_BYTES = 2**30
MAX_FOLDED_BYTES = 2**20


@dataclass(frozen=True)
class Graph:
    """A serialised graph with float32 inputs, and a test vector: inputs with their outputs."""

    onnx: bytes
    test_inputs: Mapping[str, Floats]
    test_outputs: Mapping[str, Floats]

    @cached_property
    def _session(self) -> onnxruntime.InferenceSession:
        return open_session(self.onnx, capped=True)

    def run(self, *inputs: Floats) -> Sequence[Floats]:
        """Inputs and outputs are in the order of the test vector."""
        feed = dict(zip(self.test_inputs, inputs, strict=True))
        return self._session.run(list(self.test_outputs), feed)

    def passes_test(self) -> bool:
        outputs = self.run(*self.test_inputs.values())
        return all(
            got.shape == expected.shape and np.allclose(got, expected, TOLERANCE, TOLERANCE)
            for got, expected in zip(outputs, self.test_outputs.values(), strict=True)
        )

    def __getstate__(self) -> dict[str, Any]:
        # Worker processes open their own session.
        return {name: value for name, value in vars(self).items() if name != "_session"}


class BoundGraph:
    """`Graph.run` for one row, on fixed buffers, which spares a cold call a fifth of its cost.

    The first input and output have rows. Any others keep the shapes of the test vector.
    """

    def __init__(self, graph: Graph) -> None:
        self._session = graph._session
        self._binding = self._session.io_binding()
        self._inputs = self._bind(graph.test_inputs, self._binding.bind_ortvalue_input)
        self._outputs = self._bind(graph.test_outputs, self._binding.bind_ortvalue_output)

    @staticmethod
    def _bind(examples: Mapping[str, Floats], bind: Callable[..., None]) -> list[Floats]:
        rows, *others = examples.values()
        buffers = [rows[:1].copy(), *(other.copy() for other in others)]
        for name, buffer in zip(examples, buffers, strict=True):
            bind(name, onnxruntime.OrtValue.ortvalue_from_numpy(buffer))
        return buffers

    def run(self, *inputs: Floats) -> Sequence[Floats]:
        """The outputs are valid until the next call, and may be its inputs."""
        for buffer, values in zip(self._inputs, inputs, strict=True):
            buffer[...] = values
        self._session.run_with_iobinding(self._binding)
        return self._outputs


@cache
def _register_capped_allocator() -> None:
    onnxruntime.create_and_register_allocator(
        onnxruntime.OrtMemoryInfo(
            "Cpu",
            onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR,
            0,
            onnxruntime.OrtMemType.DEFAULT,
        ),
        # Strategy 1 grows by what is asked for, not by powers of two.
        onnxruntime.OrtArenaCfg({"max_mem": MAX_WORKING_BYTES, "arena_extend_strategy": 1}),
    )


def open_session(onnx: bytes, *, capped: bool = False) -> onnxruntime.InferenceSession:
    """A session on one thread that can read no file.

    All `capped` ones share `MAX_WORKING_BYTES`, and a graph that asks for more fails at once.
    """
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    options.log_severity_level = 4
    # A graph may name files that hold its weights. None can lie under the null device.
    options.add_session_config_entry(
        "session.model_external_initializers_file_folder_path", os.devnull
    )
    if capped:
        _register_capped_allocator()
        options.add_session_config_entry("session.use_env_allocators", "1")
        options.add_session_config_entry(
            "optimization.constant_folding_max_output_size_in_bytes", str(MAX_FOLDED_BYTES)
        )
    return onnxruntime.InferenceSession(
        onnx, options, providers=["CPUExecutionProvider"], enable_fallback=False
    )
