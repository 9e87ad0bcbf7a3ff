"""Linear layers on 8-bit integers, fitted to the inputs that they get in training."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from export.recipes.encoder.network import CausalConv, Dense

# Larger weights could overflow the 16-bit sums of x86 processors that lack VNNI.
MAX_WEIGHT, MAX_CODE = 64, 255
# A channel that was quiet in training keeps room for this share of the median one's range.
LEAST_RANGE = 0.5
DAMPING = 0.01


class Statistics(NamedTuple):
    """Of the rows that a layer's weights multiply."""

    ceilings: Tensor
    products: Tensor


def measure(
    network: nn.Module, layers: Sequence[nn.Module], batches: Iterable[Tensor]
) -> dict[nn.Module, Statistics]:
    found: dict[nn.Module, Statistics] = {}

    def note(layer: nn.Module, inputs: tuple[Tensor]) -> None:
        rows = _rows(layer, inputs[0])
        ceilings, products = found.get(layer, (rows.new_zeros(()), 0))
        found[layer] = Statistics(rows.amax(0).maximum(ceilings), products + rows.T @ rows)

    hooks = [
        (layer.linear if isinstance(layer, Dense) else layer).register_forward_pre_hook(
            lambda _, inputs, layer=layer: note(layer, inputs)
        )
        for layer in layers
    ]
    for batch in batches:
        network(batch)
    for hook in hooks:
        hook.remove()
    return found


def _rows(layer: nn.Module, x: Tensor) -> Tensor:
    if not isinstance(layer, CausalConv):
        return x.flatten(0, -2)
    patches = functional.unfold(x, layer.kernel, padding=(0, layer.margin), stride=layer.strides)
    return patches.unflatten(1, (x.shape[1], -1)).permute(0, 3, 2, 1).flatten(2).flatten(0, 1)


def steps_of(statistics: Statistics, channels: int) -> Tensor:
    """What one code is worth in each of the layer's input channels."""
    ceilings = statistics.ceilings.view(-1, channels).amax(0)
    return ceilings.maximum(LEAST_RANGE * ceilings.median()) / MAX_CODE


def folded(layer: Any) -> tuple[Tensor, Tensor]:
    """Weights, (outputs, inputs), and biases, with any batch norm in them."""
    if isinstance(layer, nn.Linear):
        return layer.weight, layer.bias
    norm = layer.norm
    gains = norm.weight / (norm.running_var + norm.eps).sqrt()
    return layer.linear.weight * gains[:, None], norm.bias - gains * norm.running_mean


class Quantised(NamedTuple):
    """Each output is its `scales` times the sum of `biases` and of `weights` times codes."""

    weights: Tensor
    biases: Tensor
    scales: Tensor


def quantise(layer: Any, statistics: Statistics, steps: Tensor) -> Quantised:
    """Weights are rounded one input at a time, and the later ones make up for each error.

    This is Frantar and others' GPTQ. `steps` are those of the input channels.
    """
    weights, biases = folded(layer)
    steps = steps.repeat(weights.shape[1] // len(steps)).double()
    scales = (weights * steps).abs().amax(1) / MAX_WEIGHT
    weights = weights * steps / scales[:, None]
    products = statistics.products / torch.outer(steps, steps)
    products += DAMPING * products.diag().mean() * torch.eye(len(products))
    spread = torch.linalg.cholesky(products.inverse(), upper=True)
    for column, row in enumerate(spread):
        rounded = weights[:, column].round().clamp(-MAX_WEIGHT, MAX_WEIGHT)
        weights -= torch.outer(weights[:, column] - rounded, row / row[column])
    return Quantised(weights.round(), (biases / scales).round(), scales)
