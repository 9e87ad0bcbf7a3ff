"""One ONNX graph in ONNX Runtime."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

import numpy as np
import onnxruntime

from edgeasc.arrays import Floats

# Processors round differently; a wrong operator or a damaged weight is off by far more.
TOLERANCE = 1e-3
MAX_WORKING_BYTES = 2**30
MAX_FOLDED_BYTES = 2**22


@dataclass(frozen=True)
class Graph:
    """A serialised graph with float32 inputs, and a test vector: inputs with their outputs."""

    onnx: bytes = field(repr=False)
    test_inputs: Mapping[str, Floats] = field(repr=False)
    test_outputs: Mapping[str, Floats] = field(repr=False)

    @cached_property
    def _session(self) -> onnxruntime.InferenceSession:
        return open_session(self.onnx, capped=True)

    def run(self, *inputs: Floats) -> list[Floats]:
        """Inputs and outputs are in the order of the test vector."""
        feed = dict(zip(self.test_inputs, inputs, strict=True))
        return self._session.run(list(self.test_outputs), feed)

    def passes_test(self, slack: float = 0) -> bool:
        """An output also passes if its error is within the share `slack` of its length."""
        outputs = self.run(*self.test_inputs.values())
        return all(
            got.shape == expected.shape
            and (
                np.allclose(got, expected, TOLERANCE, TOLERANCE)
                or np.linalg.norm(got - expected) < slack * np.linalg.norm(expected)
            )
            for got, expected in zip(outputs, self.test_outputs.values(), strict=True)
        )

    def __getstate__(self) -> dict[str, Any]:
        # Worker processes open their own session.
        return {name: value for name, value in vars(self).items() if name != "_session"}


class GraphRunner:
    """Runs a graph on consecutive hops, and carries its states.

    The first `results` outputs have a row for each hop. The others are states, which are fed to the
    last inputs. The `usual` number of rows runs on fixed buffers, which spares a cold call a fifth
    of its cost.
    """

    def __init__(self, graph: Graph, *, results: int = 1, usual: int = 1) -> None:
        self._graph, self._usual = graph, usual
        inputs, outputs = list(graph.test_inputs.values()), list(graph.test_outputs.values())
        states = outputs[results:]
        self._inputs, self._results = (
            [np.zeros((usual, *rows.shape[1:]), np.float32) for rows in examples]
            for examples in (inputs[: len(inputs) - len(states)], outputs[:results])
        )
        # Two sets of states take turns as input and output, so that none is copied.
        one, other = ([np.zeros_like(state) for state in states] for _ in range(2))
        self._now = one, self._bind(one, other)
        self._next = other, self._bind(other, one)

    def _bind(self, states: list[Floats], next_states: list[Floats]) -> onnxruntime.IOBinding:
        binding, view = self._graph._session.io_binding(), onnxruntime.OrtValue.ortvalue_from_numpy
        for name, buffer in zip(self._graph.test_inputs, self._inputs + states, strict=True):
            binding.bind_ortvalue_input(name, view(buffer))
        for name, buffer in zip(self._graph.test_outputs, self._results + next_states, strict=True):
            binding.bind_ortvalue_output(name, view(buffer))
        return binding

    def reset(self) -> None:
        for state in self._now[0]:
            state[...] = 0

    def run(self, *inputs: Floats) -> list[Floats]:
        """The results, which are valid until the next call."""
        states, binding = self._now
        if len(inputs[0]) == self._usual:
            for buffer, values in zip(self._inputs, inputs, strict=True):
                buffer[...] = values
            self._graph._session.run_with_iobinding(binding)
            self._now, self._next = self._next, self._now
            return self._results
        outputs, count = self._graph.run(*inputs, *states), len(self._results)
        for state, values in zip(states, outputs[count:], strict=True):
            state[...] = values
        return outputs[:count]


@cache
def _register_capped_allocator() -> None:
    onnxruntime.create_and_register_allocator(
        onnxruntime.OrtMemoryInfo(
            "Cpu",
            onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR,
            0,
            onnxruntime.OrtMemType.DEFAULT,
        ),
        onnxruntime.OrtArenaCfg({"max_mem": MAX_WORKING_BYTES}),
    )


def open_session(onnx: bytes, *, capped: bool = False) -> onnxruntime.InferenceSession:
    """A session on one thread that can read no file.

    All `capped` ones share `MAX_WORKING_BYTES`, and a graph that asks for more fails at once.
    """
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_cpu_mem_arena = False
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
