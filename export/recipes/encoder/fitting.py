"""The training loop of both branches, and their losses."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from tqdm import trange

from edgeasc.files import atomic_write
from edgeasc.timing import HOPS_PER_SECOND

LEARNING_RATE, WEIGHT_DECAY = 3e-3, 0.05
WARM_UP_STEPS, CHECKPOINT_STEPS = 100, 1_000

type Loss = Callable[..., Tensor]


def scene_loss(outputs: Tensor, components: Tensor, background: Tensor) -> Tensor:
    seconds = outputs[:, HOPS_PER_SECOND - 1 :: HOPS_PER_SECOND]
    errors = seconds[..., :-1] - components
    talk = functional.binary_cross_entropy_with_logits(seconds[..., -1], background.clamp(0, 1))
    # A stream's first hops have had less audio than the teacher, and run wild without a target.
    early = outputs[:, : HOPS_PER_SECOND - 1, :-1]
    start = functional.huber_loss(early, components[:, :1].expand_as(early), delta=2)
    # Pooling averages chance errors away and keeps steady ones, so those count again.
    return errors.square().mean() + errors.mean(1).square().mean() + start + 0.3 * talk


def speech_loss(outputs: Tensor, targets: Tensor) -> Tensor:
    """Words count the most. Song and music only help it to tell them from talk."""
    losses = functional.binary_cross_entropy_with_logits(outputs, targets, reduction="none")
    steps, hops = losses[:, :, :-1].mean((0, 1, 2)), losses[:, :, -1].mean((0, 1))
    return (steps + hops) / 2 @ torch.tensor([1, 0.6, 0.15, 0.1])


def fit(
    network: nn.Module,
    batches: Iterator[tuple[Tensor, ...]],
    loss: Loss,
    steps: int,
    checkpoint: Path,
) -> None:
    """Muon for the hidden matrices and AdamW for the rest, at a rate that falls to nothing.

    It goes on from `checkpoint` if that exists.
    """
    named = dict(network.named_parameters())
    hidden = [name for name, each in named.items() if each.ndim == 2 and "output" not in name]
    optimisers = [
        torch.optim.Muon(
            [named.pop(name) for name in hidden],
            weight_decay=WEIGHT_DECAY,
            adjust_lr_fn="match_rms_adamw",
        ),
        torch.optim.AdamW(named.values(), weight_decay=0.01, fused=True),
    ]
    parts: list[Any] = [network, *optimisers]
    done = 0
    if checkpoint.exists():
        done, generator, states = torch.load(checkpoint)
        torch.set_rng_state(generator)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)

    network.train()
    recent = 0.0
    for step in (progress := trange(done + 1, steps + 1, desc=checkpoint.stem, mininterval=30)):
        power, *targets = next(batches)
        with torch.autocast("cpu"):
            outputs = network(power)
        error = loss(outputs.float(), *targets)
        error.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        rate = LEARNING_RATE * min(step / WARM_UP_STEPS, 1, 1.4 * (1 - step / steps))
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
            optimiser.zero_grad()
        recent += (error.item() - recent) / min(step - done, 200)
        progress.set_postfix(loss=f"{recent:.4f}", refresh=False)
        if step % CHECKPOINT_STEPS == 0 or step == steps:
            with atomic_write(checkpoint) as file:
                torch.save(
                    (step, torch.get_rng_state(), [each.state_dict() for each in parts]), file
                )
    network.eval()
