"""What every encoder's graph has: the filter bank at its start, and a test vector."""

from collections.abc import Callable

import numpy as np

from edgeasc.arrays import Floats
from edgeasc.inference.graph import Graph, open_session
from edgeasc.inference.models import FILTER_BANK, Encoder
from edgeasc.timing import HOP
from edgeasc_export.graphs.builder import Builder
from edgeasc_export.graphs.tensor import Tensor

# A frame's samples are laid out as this many rows, and transformed along each axis in turn.
ROWS = 32
COLUMNS = FILTER_BANK.window // ROWS
# Products with the far skirts would be subnormal numbers, which are slow.
LEAST_WEIGHT = 1e-9


def add_band_powers(builder: Builder) -> Tensor:
    """From the input `samples`, (hops, samples), to the power in each band, (hops, frames, bands).

    ONNX's own FFT is slow, and some runtimes lack it. This is one step of Cooley and Tukey's, as
    two matrix products that have the frames along their last axis.
    """
    step, window, bands = FILTER_BANK.step, FILTER_BANK.window, FILTER_BANK.bands
    earlier = (window - 1) // step
    steps = builder.input("samples", (None, HOP)).reshape(-1, step)
    steps = builder("Transpose", builder.after_history(steps, (earlier, step)))
    lagged = builder.join(*(steps[:, lag : lag - earlier or None] for lag in range(earlier + 1)))
    times = np.arange(window).reshape(ROWS, COLUMNS).T
    grid = lagged[times + (earlier + 1) * step - window]

    # The samples are real, so the upper half of the first transform mirrors the lower.
    low = np.arange(ROWS // 2 + 1)
    first = _turns(low[:, None] * times[:, None] / window) * FILTER_BANK.taper[times][:, None]
    parts = np.hstack((first.real, first.imag)) / window @ grid
    second = _turns(np.outer(np.arange(COLUMNS), np.arange(COLUMNS)) / COLUMNS)
    second = np.stack((second, 1j * second), axis=-1).reshape(COLUMNS, -1)
    parts = np.vstack((second.real, second.imag)) @ builder("Reshape", parts, [2 * COLUMNS, -1])
    parts = (parts * parts).reshape(2 * COLUMNS * len(low), -1)

    bins = (ROWS * np.arange(COLUMNS)[:, None] + low).ravel()
    bins = np.minimum(bins, window - bins)
    weights = FILTER_BANK.bank[bins] ** 2
    weights = weights * (weights >= LEAST_WEIGHT) / np.bincount(bins)[bins, None]
    powers = builder("Gemm", parts[: len(bins)] + parts[len(bins) :], weights, transA=1)
    return powers.reshape(-1, FILTER_BANK.frames_per_hop, bands)


def _turns(fractions: np.ndarray) -> np.ndarray:
    return np.exp(-2j * np.pi * fractions)


def band_powers() -> Callable[[Floats], Floats]:
    """The filter bank alone, for training: from a clip of whole hops to (frames, bands)."""
    builder = Builder()
    powers = add_band_powers(builder).reshape(-1, FILTER_BANK.bands)
    builder.output("powers", powers, (None, FILTER_BANK.bands))
    session = open_session(builder.serialise({}))
    _, state = session.get_inputs()
    start = {state.name: np.zeros(state.shape, np.float32)}
    return lambda clip: session.run(None, {"samples": clip.reshape(-1, HOP), **start})[0]


def make_encoder(onnx: bytes) -> Encoder:
    """A trained graph, with a test vector of one hop of noise."""
    session = open_session(onnx)
    samples, *states = session.get_inputs()
    inputs = {samples.name: np.random.default_rng(0).integers(-8, 9, (1, HOP)) / 16}
    inputs |= {state.name: np.zeros(state.shape) for state in states}
    feed = {name: values.astype(np.float32) for name, values in inputs.items()}
    names = [output.name for output in session.get_outputs()]
    return Encoder(graph=Graph(onnx, feed, dict(zip(names, session.run(names, feed), strict=True))))
