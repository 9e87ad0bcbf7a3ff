"""The trained branches as one ONNX graph that carries its state from call to call."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from edgeasc_export.portable.builder import END, Builder, Tensor
from torch import nn

from edgeasc.inference.encoder import make_encoder
from edgeasc.inference.graph import GraphRunner
from edgeasc.inference.models import EMBEDDING, SPEECH_FEATURES, Encoder
from export.recipes.encoder import network
from export.recipes.encoder.network import (
    FRONT_END,
    HOP_FRAMES,
    HOP_STEPS,
    SceneBranch,
    SpeechBranch,
)

LEAST_POOL_WEIGHT = 0.05
# The stems' first convolutions have the same shapes, and run as one.
JOINT_CONVS = 2
# Larger weights could overflow the 16-bit sums of x86 processors that lack VNNI.
MAX_INT8_WEIGHT, MAX_UINT8 = 64, 255
# The share of the embedding's deviation that rounding may change.
MAX_ERROR = 0.06


def _folded(layer: Any) -> tuple[torch.Tensor, torch.Tensor]:
    """Weights, (outputs, inputs), and biases, with the batch norm in them."""
    norm = layer.norm
    gains = norm.weight / (norm.running_var + norm.eps).sqrt()
    return layer.linear.weight * gains[:, None], norm.bias - gains * norm.running_mean


class _EncoderBuilder(Builder):
    """`ceilings` are the largest inputs of the linear layers that are to run on 8-bit integers."""

    def __init__(self, ceilings: dict[nn.Module, float]) -> None:
        super().__init__()
        self._ceilings = ceilings
        self._states = 0

    def state(self, *shape: int) -> Tensor:
        self._states += 1
        return self.input(f"state{self._states}", shape)

    def last(self, x: Tensor, count: int, axis: int) -> Tensor:
        return self("Slice", x, [-count], [END], [axis])

    def after_history(self, x: Tensor, shape: Sequence[int], axis: int = 0) -> Tensor:
        """`x` behind the last entries along `axis` of the call before, which have `shape`."""
        joined = self.join(state := self.state(*shape), x, axis=axis)
        self.carry(state, self.last(joined, shape[axis], axis))
        return joined

    def halved(self, weights: torch.Tensor) -> Tensor:
        """Stored in half the bytes. The runtime widens them once, as it loads."""
        return self.tensor(weights.half().numpy()).to_float()

    def linear(self, x: Tensor, layer: nn.Module, weights: Any, biases: Any) -> Tensor:
        """A hop uses each weight once, so its time goes on fetching them: bytes are quicker."""
        if layer not in self._ceilings:
            return self("Gemm", x, self.halved(weights), biases, transB=1)
        step, scales = self._ceilings[layer] / MAX_UINT8, weights.abs().amax(1) / MAX_INT8_WEIGHT
        rounded = (weights.T / scales).round().to(torch.int8).numpy()
        sums = self("MatMulInteger", self("QuantizeLinear", x, step), rounded)
        return sums.to_float() * self.tensor(scales * step) + self.tensor(biases)

    def dense(self, x: Tensor, layer: Any) -> Tensor:
        if history := layer.span - 1:
            joined = self.after_history(x, (history, layer.linear.in_features // layer.span))
            x = self.join(*(joined[lag : lag - history] for lag in range(history)), x, axis=1)
        return self("Relu", self.linear(x, layer.linear, *_folded(layer)))

    def conv(self, x: Tensor, convs: Sequence[Any], channels: int, depth: int) -> Tensor:
        """Alike convolutions side by side, at `depth` in their stems, on `channels` in all."""
        weights, biases = map(torch.cat, zip(*map(_folded, convs), strict=True))
        conv = convs[0]
        filters = weights.unflatten(1, (*conv.kernel, -1)).permute(0, 3, 1, 2)
        if conv.history:
            x = self.after_history(x, (1, channels, conv.history, FRONT_END.bands >> depth), 2)
        shape = {"strides": conv.strides, "pads": [0, conv.margin] * 2}
        groups = channels // filters.shape[1]
        return self("Relu", self("Conv", x, self.halved(filters), biases, group=groups, **shape))


def _planes(add: _EncoderBuilder) -> tuple[Tensor, Tensor]:
    """`network.normalise`: the planes, (1, 2, frames, bands), and floors, (hops, frames, 1)."""
    bands = FRONT_END.bands
    roots = add("Sqrt", add("Sqrt", add.input("frames", (None, HOP_FRAMES, bands))))
    earlier = add.after_history(roots, (1, HOP_FRAMES, bands))[:-1]
    means = add.tensor(network.recent_mean_matrix()) @ add.join(earlier, roots, axis=1)
    floor = means @ np.full((bands, 1), network.RELATIVE_FLOOR / bands) + network.ABSOLUTE_FLOOR
    roots += floor
    ratios = add.join(roots / (means + floor), roots / (floor * np.exp(network.PLANE_OFFSET)))
    return add("Log", ratios).reshape(1, 2, -1, bands), floor


def _stems(add: _EncoderBuilder, x: Tensor, stems: Sequence[Any]) -> list[Tensor]:
    """Each one's (steps, width)."""
    channels = 2
    for depth in range(JOINT_CONVS):
        convs = [stem.convs[depth] for stem in stems]
        x, channels = add.conv(x, convs, channels, depth), len(convs) * convs[0].norm.num_features
    outputs = []
    for index, stem in enumerate(stems):
        width = channels // len(stems)
        own = add("Slice", x, [index * width], [(index + 1) * width], [1])
        for depth, conv in list(enumerate(stem.convs))[JOINT_CONVS:]:
            own, width = add.conv(own, [conv], width, depth), conv.norm.num_features
        steps = add("Flatten", add("Transpose", own, perm=[0, 2, 3, 1]), axis=2)
        outputs.append(add.dense(steps, stem.project))
    return outputs


def _embedding(add: _EncoderBuilder, branch: SceneBranch, steps: Tensor) -> Tensor:
    hops = steps.reshape(-1, HOP_STEPS, branch.stem.project.linear.out_features)
    x = add.join(*(add(how, hops, [1], keepdims=0) for how in ("ReduceMean", "ReduceMax")), axis=1)
    for layer in branch.segment:
        x = add.dense(x, layer)
    weights, biases = branch.output.weight, branch.output.bias
    background = add("Sigmoid", add("Gemm", x, weights[-1:], biases[-1:], transB=1))
    components = add.linear(x, branch.output, weights[:-1], biases[:-1])
    return add.join(components, background.clip(LEAST_POOL_WEIGHT), axis=1)


def _speech_features(
    add: _EncoderBuilder, branch: SpeechBranch, steps: Tensor, floor: Tensor
) -> Tensor:
    """The logits for the whole hop, then the GRU's last state."""

    def gates(name: str) -> torch.Tensor:
        reset, update, new = getattr(branch.gru, name).chunk(3)
        return torch.cat((update, reset, new))[None]

    every = HOP_FRAMES // HOP_STEPS
    floors = add("Slice", floor, [every - 1], [END], [1], [every]).reshape(-1, 1)
    steps = add.join(steps, add("Log", floors) + network.LEVEL_OFFSET, axis=1)
    size = branch.gru.hidden_size
    states = add(
        "GRU",
        add("Unsqueeze", steps, [1]),
        add.halved(gates("weight_ih_l0")),
        add.halved(gates("weight_hh_l0")),
        torch.cat((gates("bias_ih_l0"), gates("bias_hh_l0")), 1),
        Tensor(add, ""),
        state := add.state(1, 1, size),
        hidden_size=size,
        linear_before_reset=1,
    )
    hops = states.reshape(-1, HOP_STEPS * size)
    latest = add.last(hops, size, 1)
    add.carry(state, latest[-1:].reshape(1, 1, size))
    logits = add("Gemm", hops, branch.hop_output.weight, branch.hop_output.bias, transB=1)
    return add.join(logits, latest, axis=1)


def _ceilings(branch: SceneBranch, power: torch.Tensor) -> dict[nn.Module, float]:
    found: dict[nn.Module, float] = {}

    def note(layer: nn.Module, inputs: tuple[torch.Tensor]) -> None:
        found[layer] = float(np.quantile(inputs[0], 0.99999))

    denses: list[Any] = [branch.stem.project, *branch.segment]
    layers = [*(dense.linear for dense in denses), branch.output]
    hooks = [layer.register_forward_pre_hook(note) for layer in layers]
    branch(power)
    for hook in hooks:
        hook.remove()
    return found


@torch.no_grad()
def export_encoder(scenes: SceneBranch, speech: SpeechBranch, power: torch.Tensor) -> Encoder:
    """`power` is a training batch, which sets the integers' ranges and checks the graph."""
    add = _EncoderBuilder(_ceilings(scenes, power))
    planes, floor = _planes(add)
    scene_steps, speech_steps = _stems(add, planes, (scenes.stem, speech.stem))
    add.output(EMBEDDING, _embedding(add, scenes, scene_steps), (None, scenes.output.out_features))
    features = _speech_features(add, speech, speech_steps, floor)
    add.output(
        SPEECH_FEATURES, features, (None, speech.output.out_features + speech.gru.hidden_size)
    )
    encoder = make_encoder(add.serialise({}))

    runner, clip = GraphRunner(encoder.graph, results=2), power[:8].flatten(0, 1)[None]
    hops = clip.view(-1, 1, HOP_FRAMES, FRONT_END.bands).numpy()
    embedding, logits = np.hsplit(
        np.vstack([np.hstack(runner.run(hop)) for hop in hops]), [encoder.width]
    )
    wanted, wanted_logits = scenes(clip)[0, :, :-1].numpy(), speech(clip)[0, :, -1].numpy()
    np.testing.assert_array_less(np.std(embedding[:, :-1] - wanted), MAX_ERROR * wanted.std())
    np.testing.assert_allclose(logits[:, : wanted_logits.shape[1]], wanted_logits, atol=0.1)
    return encoder
