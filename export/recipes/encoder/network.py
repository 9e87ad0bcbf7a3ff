"""The encoder in PyTorch: two causal branches on the same normalised frames.

Audio is (clips, frames, bands) throughout, and every clip starts from a state of zeros.
`graph.py` writes the same computation for a stream.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from edgeasc.inference.models import FILTER_BANK

HOP_FRAMES = FILTER_BANK.frames_per_hop
# Both stems shorten time by four, so they step every 50 ms.
HOP_STEPS = HOP_FRAMES // 4
# In fourth roots of power: 52 dB under the recent mean, and -200 dBFS.
RELATIVE_FLOOR, ABSOLUTE_FLOOR = 0.05, 1e-5
# These bring the second plane and the level near zero.
PLANE_OFFSET, LEVEL_OFFSET = 3, 6
COMPONENTS = 192
SPEECH_TARGETS = ("word", "turn", "song", "music")


def recent_mean_matrix() -> Tensor:
    """From two hops of frames to the mean of one hop's length up to each frame of the second."""
    lags = HOP_FRAMES + torch.arange(HOP_FRAMES)[:, None] - torch.arange(2 * HOP_FRAMES)
    return ((lags >= 0) & (lags < HOP_FRAMES)) / HOP_FRAMES


@torch.autocast("cpu", enabled=False)
def normalise(power: Tensor) -> tuple[Tensor, Tensor]:
    """Two planes that ignore gain, (clips, 2, frames, bands), and the log level of each frame.

    One is each band against its own recent mean, and the other against that of all bands. The
    means are of fourth roots, so that neither a bang nor a run of zeros drags them far.
    """
    roots = power.sqrt().sqrt()
    hops = roots.unflatten(1, (-1, HOP_FRAMES))
    earlier = functional.pad(hops, (0, 0, 0, 0, 1, 0))[:, :-1]
    by_band = (recent_mean_matrix() @ torch.cat((earlier, hops), 2)).flatten(1, 2)
    floor = RELATIVE_FLOOR * by_band.mean(2, keepdim=True) + ABSOLUTE_FLOOR
    logs, level = (roots + floor).log(), floor.log()
    return torch.stack((logs - (by_band + floor).log(), logs - level - PLANE_OFFSET), 1), level


class CausalConv(nn.Module):
    """A convolution over time and frequency that halves the bands, then a rectifier."""

    def __init__(self, inputs: int, outputs: int, kernel: tuple[int, int], stride: int) -> None:
        super().__init__()
        self.history = kernel[0] - stride
        self.kernel, self.strides, self.margin = kernel, (stride, 2), (kernel[1] - 1) // 2
        # Held as a matrix, which is what the optimiser works on.
        self.linear = nn.Linear(kernel[0] * kernel[1] * inputs, outputs, bias=False)
        self.norm = nn.BatchNorm2d(outputs, momentum=0.02)

    def forward(self, x: Tensor) -> Tensor:
        x = functional.pad(x, (0, 0, self.history, 0)) if self.history else x
        filters = self.linear.weight.unflatten(1, (*self.kernel, -1)).permute(0, 3, 1, 2)
        return self.norm(
            functional.conv2d(x, filters, None, self.strides, (0, self.margin))
        ).relu_()


class Dense(nn.Module):
    """A rectified layer over the last `span` steps of (clips, steps, features)."""

    def __init__(self, inputs: int, outputs: int, span: int = 1) -> None:
        super().__init__()
        self.span = span
        self.linear = nn.Linear(span * inputs, outputs, bias=False)
        self.norm = nn.BatchNorm1d(outputs, momentum=0.02)

    def forward(self, x: Tensor) -> Tensor:
        if self.span > 1:
            padded = functional.pad(x, (0, 0, self.span - 1, 0))
            x = torch.cat([padded[:, lag : lag + x.shape[1]] for lag in range(self.span)], 2)
        return self.norm(self.linear(x).flatten(0, 1)).relu_().unflatten(0, x.shape[:2])


class Stem(nn.Module):
    """From planes to one vector every 50 ms."""

    def __init__(self, convs: list[CausalConv], width: int) -> None:
        super().__init__()
        self.convs = nn.Sequential(*convs)
        channels = convs[-1].linear.out_features
        self.project = Dense(channels * (FILTER_BANK.bands >> len(convs)), width)

    def forward(self, planes: Tensor) -> Tensor:
        maps = self.convs(planes.contiguous(memory_format=torch.channels_last))
        return self.project(maps.permute(0, 2, 3, 1).flatten(2))


class SceneBranch(nn.Module):
    """For each hop: the teacher's components, then the logit of the share that is not talk."""

    def __init__(self) -> None:
        super().__init__()
        convs = [
            CausalConv(2, 16, (4, 4), 2),
            CausalConv(16, 32, (4, 3), 2),
            CausalConv(32, 64, (3, 3), 1),
            CausalConv(64, 96, (1, 3), 1),
        ]
        self.stem = Stem(convs, 256)
        self.segment = nn.Sequential(Dense(512, 320), Dense(320, 320, 2), Dense(320, 448, 3))
        self.output = nn.Linear(448, COMPONENTS + 1)

    def forward(self, power: Tensor) -> Tensor:
        steps = self.stem(normalise(power)[0]).unflatten(1, (-1, HOP_STEPS))
        return self.output(self.segment(torch.cat((steps.mean(2), steps.amax(2)), 2)))


class SpeechBranch(nn.Module):
    """For each hop: the logits of `SPEECH_TARGETS` at each of its steps, then for all of it."""

    def __init__(self) -> None:
        super().__init__()
        convs = [
            CausalConv(2, 16, (4, 4), 2),
            CausalConv(16, 32, (4, 3), 2),
            CausalConv(32, 48, (1, 3), 1),
        ]
        self.stem = Stem(convs, 95)
        self.gru = nn.GRU(96, 80, batch_first=True)
        self.output = nn.Linear(80, len(SPEECH_TARGETS))
        self.hop_output = nn.Linear(HOP_STEPS * 80, len(SPEECH_TARGETS))

    def forward(self, power: Tensor) -> Tensor:
        planes, level = normalise(power)
        steps = torch.cat((self.stem(planes).float(), level[:, 3::4] + LEVEL_OFFSET), 2)
        with torch.autocast("cpu", enabled=False):
            states = self.gru(steps)[0].unflatten(1, (-1, HOP_STEPS))
            whole = self.hop_output(states.flatten(2))
            return torch.cat((self.output(states), whole[:, :, None]), 2)
