"""The trained branches as one ONNX graph that carries its state from call to call.

A live hop finds the processor's caches cold, so its time goes on fetching weights and code. All
layers but the GRU therefore run on bytes, and the graph has few kinds of operator. Maps are
(1, steps, bands, channels), which lets ONNX Runtime drop the transposes around each convolution.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from edgeasc_export.graphs.builder import Builder
from edgeasc_export.graphs.encoder import add_band_powers, make_encoder
from edgeasc_export.graphs.tensor import Tensor
from torch import nn
from torch.nn import functional

from edgeasc.arrays import Floats
from edgeasc.inference.graph import open_session
from edgeasc.inference.models import BANDS, EMBEDDING, FILTER_BANK, SPEECH_FEATURES, Encoder
from export.recipes.encoder import network
from export.recipes.encoder.network import HOP_FRAMES, HOP_STEPS, SceneBranch, SpeechBranch
from export.recipes.encoder.quantisation import Quantised, measure, quantise, steps_of

LEAST_POOL_WEIGHT = 0.05
# The stems' first convolutions have the same shapes, and run as one.
JOINT_CONVS = 2
# The planes lie between -3.6 and 3.6, but for one value in 10,000.
PLANES, PLANE_STEP, PLANE_ZERO = 2, 3.6 / 128, np.uint8(128)
# The first convolution takes this many bands as one, since its kernels need several channels.
PACKED_BANDS = 4
ZERO = np.uint8(0)
# The share of an output's deviation that rounding may change.
MAX_ERROR = 0.06


class _Integers:
    """Each linear layer of both branches on integers, for inputs that are codes."""

    def __init__(
        self, scenes: SceneBranch, speech: SpeechBranch, batches: Sequence[torch.Tensor]
    ) -> None:
        self.steps: dict[nn.Module, torch.Tensor] = {}
        """What one code is worth in each of a layer's input channels."""
        self.layers: dict[nn.Module, Quantised] = {}
        for branch, top in ((scenes, [*scenes.segment, scenes.output]), (speech, [])):
            layers: list[Any] = [*branch.stem.convs, branch.stem.project, *top]
            statistics = measure(branch, layers, batches)
            self.steps[layers[0]] = torch.full((PLANES,), PLANE_STEP)
            for before, layer in pairwise(layers):
                pooled = 2 if top and layer is top[0] else 1
                self.steps[layer] = steps_of(statistics[layer], pooled * before.norm.num_features)
            for layer, after in zip(layers, [*layers[1:], None], strict=True):
                made = quantise(layer, statistics[layer], self.steps[layer])
                if after is not None and layer is not branch.stem.project:
                    made = made._replace(scales=made.scales / self.steps[after])
                self.layers[layer] = made


def _conv(add: Builder, codes: Tensor, layer: Quantised, strides: Any, zero: np.uint8) -> Tensor:
    """The weights are (outputs, steps, 3 bands, channels). Codes start at 0, which rectifies."""
    weights = layer.weights.permute(0, 3, 1, 2).to(torch.int8).numpy()
    codes = add(
        "QLinearConv",
        *(add("Transpose", codes, perm=[0, 3, 1, 2]), 1.0, zero),
        *(weights, layer.scales, np.int8(0)),
        *(1.0, ZERO),
        layer.biases.to(torch.int32).numpy(),
        strides=strides,
        pads=[0, 1, 0, 1],
    )
    return add("Transpose", codes, perm=[0, 2, 3, 1])


def _linear(add: Builder, codes: Tensor, layer: Quantised) -> Tensor:
    sums = add("MatMulInteger", codes, layer.weights.T.to(torch.int8).numpy())
    return sums.to_float() * layer.scales + layer.biases * layer.scales


def _dense(add: Builder, x: Tensor, layer: Quantised, span: int = 1) -> Tensor:
    """`x` is in steps of one code, and not yet rectified."""
    if history := span - 1:
        joined = add.after_history(x, (history, layer.weights.shape[1] // span))
        x = add.join(*(joined[lag : lag - history] for lag in range(history)), x, axis=1)
    return _linear(add, add("QuantizeLinear", x, 1.0, ZERO), layer)


def _planes(add: Builder, power: Tensor) -> tuple[Tensor, Tensor]:
    """`network.normalise`: the planes, (2, frames, bands), and the floors, (hops, frames, 1)."""
    bands = FILTER_BANK.bands
    roots = np.sqrt(np.sqrt(power))
    earlier = add.after_history(roots, (1, HOP_FRAMES, bands))[:-1]
    means = network.recent_mean_matrix().numpy() @ add.join(earlier, roots, axis=1)
    floor = means @ np.full((bands, 1), network.RELATIVE_FLOOR / bands) + network.ABSOLUTE_FLOOR
    roots += floor
    ratios = add.join(roots / (means + floor), roots / (floor * np.exp(network.PLANE_OFFSET)))
    return np.log(ratios).reshape(PLANES, -1, bands), floor


def _first_conv(add: Builder, planes: Tensor, convs: Sequence[Any], integers: _Integers) -> Tensor:
    weights, biases, scales = map(torch.cat, zip(*map(integers.layers.get, convs), strict=True))
    conv, bands = convs[0], FILTER_BANK.bands
    (steps, width), (_, stride) = conv.kernel, conv.strides
    weights = weights.unflatten(1, (steps, width, PLANES))
    shifts = range(PACKED_BANDS - conv.margin, 2 * PACKED_BANDS - conv.margin, stride)
    shifted = [functional.pad(weights, (0, 0, n, 3 * PACKED_BANDS - width - n)) for n in shifts]
    weights = torch.cat(shifted).reshape(-1, steps, 3, PACKED_BANDS * PLANES)
    layer = Quantised(weights, biases.repeat(len(shifts)), scales.repeat(len(shifts)))

    planes = add.after_history(planes, (PLANES, conv.history, bands), 1)
    codes = add("QuantizeLinear", planes, PLANE_STEP, PLANE_ZERO)
    codes = add("Transpose", codes, perm=[1, 2, 0])
    codes = codes.reshape(1, -1, bands // PACKED_BANDS, PACKED_BANDS * PLANES)
    codes = _conv(add, codes, layer, (conv.strides[0], 1), PLANE_ZERO)
    return codes.reshape(1, -1, bands // stride, len(biases))


def _convs(
    add: Builder, x: Tensor, convs: Sequence[Any], depth: int, integers: _Integers
) -> Tensor:
    """Alike convolutions at `depth` in their stems, each on its own share of the channels."""
    conv, (weights, biases, scales) = convs[0], zip(*map(integers.layers.get, convs), strict=True)
    taps = conv.kernel[0] * conv.kernel[1]
    by_tap = zip(*(each.unflatten(1, (taps, -1)).unbind(1) for each in weights), strict=True)
    joint = torch.stack([torch.block_diag(*each) for each in by_tap], 1).unflatten(1, conv.kernel)
    if conv.history:
        shape = (1, conv.history, FILTER_BANK.bands >> depth, joint.shape[-1])
        x = add.after_history(x, shape, 1, np.uint8)
    return _conv(add, x, Quantised(joint, torch.cat(biases), torch.cat(scales)), conv.strides, ZERO)


def _stems(add: Builder, planes: Tensor, stems: Sequence[Any], integers: _Integers) -> list[Tensor]:
    """Each one's (hops, steps, width)."""
    first, *joint = zip(*(stem.convs[:JOINT_CONVS] for stem in stems), strict=True)
    x = _first_conv(add, planes, first, integers)
    for depth, convs in enumerate(joint, start=1):
        x = _convs(add, x, convs, depth, integers)
    outputs, width = [], convs[0].norm.num_features
    for index, stem in enumerate(stems):
        own = x[:, :, :, index * width : (index + 1) * width]
        for depth, conv in list(enumerate(stem.convs))[JOINT_CONVS:]:
            own = _convs(add, own, [conv], depth, integers)
        steps = own.reshape(-1, stem.project.linear.in_features)
        steps = add("Relu", _linear(add, steps, integers.layers[stem.project]))
        outputs.append(steps.reshape(-1, HOP_STEPS, stem.project.norm.num_features))
    return outputs


def _embedding(add: Builder, branch: SceneBranch, steps: Tensor, integers: _Integers) -> Tensor:
    x = add.join(*(add(how, steps, [1], keepdims=0) for how in ("ReduceMean", "ReduceMax")), axis=1)
    x /= integers.steps[branch.segment[0]]
    layer: Any
    for layer in branch.segment:
        x = _dense(add, x, integers.layers[layer], layer.span)
    x = _dense(add, x, integers.layers[branch.output])
    components = branch.output.out_features - 1
    weight = add("Sigmoid", x[:, components:]).clip(LEAST_POOL_WEIGHT)
    return add.join(x[:, :components], weight, axis=1)


def _speech_features(add: Builder, branch: SpeechBranch, steps: Tensor, floor: Tensor) -> Tensor:
    """The logits for the whole hop, then the GRU's last state."""

    def gates(name: str) -> torch.Tensor:
        reset, update, new = getattr(branch.gru, name).chunk(3)
        return torch.cat((update, reset, new))[None]

    def halved(name: str) -> Tensor:
        """Stored in half the bytes. The runtime widens them once, as it loads."""
        return add.tensor(gates(name).half().numpy()).to_float()

    every, size = HOP_FRAMES // HOP_STEPS, branch.gru.hidden_size
    levels = np.log(floor[:, every - 1 :: every]) + network.LEVEL_OFFSET
    states = add(
        "GRU",
        add.join(steps, levels, axis=2).reshape(-1, 1, branch.gru.input_size),
        halved("weight_ih_l0"),
        halved("weight_hh_l0"),
        torch.cat((gates("bias_ih_l0"), gates("bias_hh_l0")), 1),
        Tensor(add, ""),
        state := add.state((1, 1, size)),
        hidden_size=size,
        linear_before_reset=1,
    )
    hops = states.reshape(-1, HOP_STEPS * size)
    latest = hops[:, -size:]
    add.carry(state, latest[-1:].reshape(1, 1, size))
    logits = add("Gemm", hops, branch.hop_output.weight, branch.hop_output.bias, transB=1)
    return add.join(logits, latest, axis=1)


def _serialise(
    add: Builder, power: Tensor, scenes: SceneBranch, speech: SpeechBranch, integers: _Integers
) -> bytes:
    planes, floor = _planes(add, power)
    scene_steps, speech_steps = _stems(add, planes, (scenes.stem, speech.stem), integers)
    embedding = _embedding(add, scenes, scene_steps, integers)
    features = _speech_features(add, speech, speech_steps, floor)
    add.output(EMBEDDING, embedding, (None, scenes.output.out_features))
    width = speech.output.out_features + speech.gru.hidden_size
    add.output(SPEECH_FEATURES, features, (None, width))
    add.output(BANDS, power, (None, HOP_FRAMES, FILTER_BANK.bands))
    return add.serialise({})


type Encode = Callable[[torch.Tensor], list[Floats]]
"""From a clip's band powers, (frames, bands), to its embeddings and its speech features."""


@torch.no_grad()
def export_encoder(
    scenes: SceneBranch, speech: SpeechBranch, batches: Sequence[torch.Tensor]
) -> tuple[Encoder, Encode]:
    """The encoder, and the same without its filter bank, for the stored mixtures.

    The last of the training `batches` checks the graph, and the others set the integers.
    """
    integers, whole, later = _Integers(scenes, speech, batches[:-1]), Builder(), Builder()
    encoder = make_encoder(_serialise(whole, add_band_powers(whole), scenes, speech, integers))
    power = later.input("power", shape := (None, HOP_FRAMES, FILTER_BANK.bands))
    session = open_session(_serialise(later, power, scenes, speech, integers))
    start = {each.name: np.zeros(each.shape, np.float32) for each in session.get_inputs()[1:]}

    def encode(clip: torch.Tensor) -> list[Floats]:
        feed = {"power": clip.reshape(-1, *shape[1:]).numpy(), **start}
        return session.run([EMBEDDING, SPEECH_FEATURES], feed)

    wanted = scenes(batches[-1])[..., :-1], speech(batches[-1])[:, :, -1]
    for got, exact in zip(zip(*map(encode, batches[-1]), strict=True), wanted, strict=True):
        error = np.std(np.array(got)[..., : exact.shape[-1]] - exact.numpy()) / exact.std()
        np.testing.assert_array_less(error, MAX_ERROR)
        print(f"Rounding changes an output by {error:.1%} of its deviation")
    return encoder, encode
