"""Any ONNX model from a waveform window to a vector, as one more channel."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from edgeasc.errors import EdgeascError
from edgeasc.features.front_end import Waveform
from edgeasc.inference.graph import Graph, open_session
from edgeasc.inference.models import Descriptor
from edgeasc.timing import HOPS_PER_SECOND
from edgeasc_export.features import View
from edgeasc_export.scenes.channels import ChannelRecipe
from edgeasc_export.scenes.profiles import Profile

MAX_BYTES = 400 * 2**20
MAX_WIDTH = 8_192
FIRST_OPSET_WITH_SCAN = 9
WINDOW_RMS = 0.05
WANTED_OUTPUTS = re.compile("embed|score|prob", re.IGNORECASE)
# Of the whole kernel.
MEAN_SHARE, DEVIATION_SHARE = 0.42, 0.23
# So many columns want a softer margin.
COSTS = (0.7, 3.0)


def with_embedder(profile: Profile, channel: ChannelRecipe) -> Profile:
    """The embedder takes its share of the kernel, which keeps its width."""
    rest = 1 - MEAN_SHARE - DEVIATION_SHARE
    total = sum(each.weight + each.deviation_weight for each in profile.channels) / rest
    weighed = replace(channel, weight=MEAN_SHARE * total, deviation_weight=DEVIATION_SHARE * total)
    gamma = np.multiply(profile.svm.gamma, rest).tolist()
    return profile.with_channel(weighed).with_svm(gamma=gamma, C=COSTS)


def embedder_channel(
    path: Path, *, rate: int = 16_000, seconds: float = 1.0, every: int = 3
) -> ChannelRecipe:
    """It runs on one hop in `every`. `seconds` is the window of a model that takes any length."""
    if path.stat().st_size > MAX_BYTES:
        raise EdgeascError(f"{path} is over {MAX_BYTES >> 20} MiB: use a smaller embedder")
    try:
        serialised = path.read_bytes()
        shape, widths = _probe(serialised, round(seconds * rate))
        front_end = Waveform(rate=rate, window=max(shape), step=rate // HOPS_PER_SECOND)
        graph = _tested(_wrap(onnx.load_from_string(serialised), shape, widths), max(shape))
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        raise EdgeascError(
            f"cannot use {path} as an embedder, which must be one ONNX file that maps "
            f"a float waveform to a vector: {error}"
        ) from error
    view = View(
        features=Descriptor(front_end=front_end, name="last_frame"), graph=graph, every=every
    )
    return ChannelRecipe(name="embedder", view=view)


def _noise(shape: list[int]) -> np.ndarray:
    return np.random.default_rng(0).normal(0, WINDOW_RMS, shape).astype(np.float32)


def _probe(serialised: bytes, any_length: int) -> tuple[list[int], dict[str, int]]:
    """The shape of one window, and the outputs to use, each with its width."""
    session = open_session(serialised)
    if not session.get_inputs():
        raise EdgeascError("it has no input")
    source, *others = session.get_inputs()
    sizes = [size if isinstance(size, int) else None for size in source.shape]
    if others or source.type != "tensor(float)" or not sizes or set(sizes[:-1]) - {1, None}:
        inputs = ", ".join(f"{each.type} {each.shape}" for each in session.get_inputs())
        raise EdgeascError(f"it takes {inputs}")
    shape = [1] * (len(sizes) - 1) + [sizes[-1] or any_length]
    names = [each.name for each in session.get_outputs()]
    results = dict(zip(names, session.run(names, {source.name: _noise(shape)}), strict=True))
    widths = {
        name: (np.squeeze(result).shape or (1,))[-1]
        for name, result in results.items()
        if np.asarray(result).dtype == np.float32 and result.size
    }
    if not widths:
        raise EdgeascError("it has no float output")
    wide = [name for name, width in widths.items() if 2 * width >= max(widths.values())]
    chosen = list(filter(WANTED_OUTPUTS.search, widths)) or wide
    if (width := sum(widths[name] for name in chosen)) > MAX_WIDTH:
        raise EdgeascError(f"it gives {width} values, over the {MAX_WIDTH} allowed")
    return shape, {name: widths[name] for name in chosen}


def _wrap(model: onnx.ModelProto, shape: list[int], widths: dict[str, int]) -> bytes:
    """Feed windows one by one at a fixed level, and join the outputs."""
    if (
        min(o.version for o in model.opset_import if o.domain in ("", "ai.onnx"))
        < FIRST_OPSET_WITH_SCAN
    ):
        raise EdgeascError(f"its opset is older than {FIRST_OPSET_WITH_SCAN}")
    inner = model.graph
    weights = {each.name for each in inner.initializer}
    source = next(each.name for each in inner.input if each.name not in weights)
    constants: list[onnx.TensorProto] = []

    def node(operator: str, *inputs: str | np.ndarray, out: str = "", **attributes: Any) -> str:
        names = []
        for each in inputs:
            if not isinstance(each, str):
                constants.append(numpy_helper.from_array(each, f"edgeasc_constant{len(constants)}"))
            names.append(each if isinstance(each, str) else constants[-1].name)
        out = out or f"edgeasc_node{len(nodes)}"
        nodes.append(helper.make_node(operator, names, [out], **attributes))
        return out

    def tensor(name: str, *sizes: int | None) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, sizes)

    def vector(output: str, width: int) -> str:
        """The mean over any frames, as signed roots, of about unit length."""
        frames = node("Reshape", output, np.array([1, -1, width]))
        pooled = node("GlobalAveragePool", node("Transpose", frames, perm=[0, 2, 1]))
        mean = node("Reshape", pooled, np.array([width]))
        sizes = node("Abs", mean)
        if width > 1:
            sizes = node("Div", sizes, node("Add", node("ReduceSum", sizes), np.array(1e-12, "f")))
        return node("Mul", node("Sign", mean), node("Sqrt", sizes))

    nodes: list[onnx.NodeProto] = []
    centred = node("Sub", "edgeasc_window", node("ReduceMean", "edgeasc_window"))
    power = node("Add", node("ReduceMean", node("Mul", centred, centred)), np.array(1e-12, "f"))
    gain = node("Div", np.array(WINDOW_RMS, "f"), node("Sqrt", power))
    node("Reshape", node("Mul", centred, gain), np.array(shape), out=source)
    nodes += inner.node
    result = node("Concat", *(vector(*each) for each in widths.items()), axis=0)
    width = sum(widths.values())
    body = helper.make_graph(
        nodes,
        "window",
        [tensor("edgeasc_window", max(shape))],
        [tensor(result, width)],
        [*inner.initializer, *constants],
    )
    scan = helper.make_node(
        "Scan", ["edgeasc_windows"], ["edgeasc_rows"], body=body, num_scan_inputs=1
    )
    ends = [tensor("edgeasc_windows", None, max(shape))], [tensor("edgeasc_rows", None, width)]
    wrapped = helper.make_model(
        helper.make_graph([scan], "embedder", *ends),
        opset_imports=model.opset_import,
        functions=model.functions,
        ir_version=max(model.ir_version, 4),
    )
    return wrapped.SerializeToString()


def _tested(serialised: bytes, window: int) -> Graph:
    inputs = {"edgeasc_windows": _noise([1, window])}
    (rows,) = open_session(serialised).run(None, inputs)
    if not np.isfinite(rows).all():
        raise EdgeascError("its output is not finite")
    return Graph(serialised, inputs, {"edgeasc_rows": rows})
