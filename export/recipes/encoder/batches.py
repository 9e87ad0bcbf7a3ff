"""Fresh training batches from stored mixtures, by overlaying and splicing their band powers.

That costs far less than mixing samples and asking YAMNet, so no two steps need be alike.
"""

from collections.abc import Iterator

import numpy as np
import torch
from edgeasc_export.speech.utterances import FRAMES_PER_SECOND, TURN_PAUSE_SECONDS
from sklearn.decomposition import PCA
from torch import Tensor
from torch.nn import functional

from edgeasc.features.gammatone import centre_frequencies, gammatone_weights
from edgeasc.timing import HOPS_PER_SECOND
from export.recipes.encoder.mixtures import KINDS, Mixture
from export.recipes.encoder.network import COMPONENTS, FILTER_BANK, HOP_FRAMES, HOP_STEPS
from export.recipes.teachers import YAMNET_CLASSES

SECOND_FRAMES = HOPS_PER_SECOND * HOP_FRAMES
BANK = {name: getattr(FILTER_BANK, name) for name in ("bands", "low_hz", "high_hz")}
# 0 keeps the teacher's variances, and 1 makes them equal.
WHITENING = 0.4
TURN_PAUSE_STEPS = round(TURN_PAUSE_SECONDS * FRAMES_PER_SECOND / 2)
# Between these, talk counts in part. An I2S microphone hears a talker across a room at -65 dBFS.
MURMUR_DBFS, TALK_DBFS = -82, -58
# The bands' powers add up to about this many times the mean square.
BAND_OVERLAP = 4
# In nepers of power, as all gains here are.
DB = np.log(10) / 10


def teacher_components(vectors: np.ndarray) -> Tensor:
    """Partly whitened principal components, in which scores and embedding count alike."""
    sample = vectors[:12_000].reshape(-1, vectors.shape[-1]).astype(np.float32)
    halves = np.split(sample.var(axis=0), [YAMNET_CLASSES])
    scale = np.concatenate([np.full_like(half, half.sum() ** -0.5) for half in halves])
    pca = PCA(COMPONENTS, svd_solver="covariance_eigh").fit(sample * scale)
    variances = pca.explained_variance_
    gains = variances ** (-WHITENING / 2) / np.sqrt(np.mean(variances ** (1 - WHITENING)))
    matrix, centre = torch.tensor(pca.components_.T * gains), torch.tensor(pca.mean_)
    parts = torch.from_numpy(vectors).split(1_000)
    return torch.cat([((part * torch.tensor(scale) - centre) @ matrix).half() for part in parts])


def _uniform(count: int, low: float, high: float) -> Tensor:
    return torch.empty(count, 1, 1).uniform_(low, high)


def _chance(count: int, chance: float) -> Tensor:
    return torch.rand(count, 1, 1) < chance


def _responses(count: int, *, spread_db: float, narrow: float) -> Tensor:
    """Smooth random gains, (count, 1, bands). A share of them are of a telephone's width."""
    knots = torch.randn(count, 1, 7) + torch.randn(count, 1, 1) * torch.linspace(-1, 1, 7)
    gains = functional.interpolate(knots, FILTER_BANK.bands, mode="linear", align_corners=True)
    bands = torch.arange(FILTER_BANK.bands)
    beyond = (
        9 * (bands - _uniform(count, 48, 53)).relu() + 4 * (_uniform(count, 0, 11) - bands).relu()
    )
    cut = _chance(count, narrow) * beyond.clamp(max=70)
    return (DB * (gains * _uniform(count, 0, spread_db) - cut)).exp()


def _combs(count: int) -> Tensor:
    """The gains that a wall's echo of up to 10 ms gives the bands, (count, 1, bands)."""
    weights = (
        torch.tensor(gammatone_weights(rate=FILTER_BANK.rate, fft_size=4_096, **BANK))
        .float()
        .square()
    )
    turns = torch.linspace(0, torch.pi, weights.shape[1]) * _uniform(count, 1.5, 5.1).exp()
    echo = _uniform(count, 0.2, 0.7) * torch.where(_chance(count, 0.7), 1, -1)
    return (1 + echo**2 + 2 * echo * turns.cos()) @ (weights.T / weights.sum(1))


class Batches:
    """`mixtures.teacher` holds the teacher's components. All draws are from PyTorch's generator."""

    def __init__(self, mixtures: Mixture) -> None:
        self._kinds, self._roots, self._marks, self._teacher = map(torch.as_tensor, mixtures)
        self._is_talk = self._kinds == list(KINDS).index("talk")
        self._combs = _combs(4_000)
        # Two sounds add with a chance phase, which a band of few FFT bins averages out the least.
        self._beats = torch.randn(64_000, FILTER_BANK.bands) * torch.linspace(
            1.1, 0.45, FILTER_BANK.bands
        )

    def _draw(self, chances: Tensor, count: int, seconds: int) -> tuple[Tensor, Tensor, Tensor]:
        """The power, marks and components of `count` excerpts."""
        clips = torch.searchsorted(chances, torch.rand(count) * chances[-1])[:, None]
        whole = self._teacher.shape[1]
        picked = torch.randint(whole - seconds + 1, (count, 1)) + torch.arange(seconds)
        roots, marks = (
            each.unflatten(1, (whole, -1))[clips, picked].flatten(1, 2).float()
            for each in (self._roots, self._marks)
        )
        return roots.square_().square_(), marks, self._teacher[clips, picked].float()

    def _chances(self, talk: float, **emphasis: float) -> Tensor:
        """Cumulative, with a share of `talk` for the mixtures that talk leads."""
        others = (
            torch.tensor([emphasis.get(name, 1.0) for name in KINDS])[self._kinds] * ~self._is_talk
        )
        return (
            talk * self._is_talk / self._is_talk.sum() + (1 - talk) * others / others.sum()
        ).cumsum(0)

    def _overlay(self, first: Tensor, second: Tensor) -> Tensor:
        rows = first.shape[0] * first.shape[1]
        beats = self._beats[int(torch.randint(len(self._beats) - rows, ())) :][:rows].view_as(first)
        total = first + second
        return torch.maximum(total.addcmul(first.sqrt() * second.sqrt(), beats), 0.05 * total)

    def scenes(self, count: int, seconds: int) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        """Power; and for each second the components, and the share of the power that is not talk.

        YAMNet names only the loudest of two sounds. Here both keep their components, as far as
        they can be heard, so that a tap is still a tap under talk.
        """
        leads, overlays = self._chances(0.05), self._chances(0.4, music=2.5)
        while True:
            first, first_marks, first_target = self._draw(leads, count, seconds)
            second, second_marks, second_target = self._draw(overlays, count, seconds)
            second *= _chance(count, 0.3) * (DB * _uniform(count, -14, 14)).exp()
            total = first + second + 1e-30
            cells = (second / total).unflatten(1, (seconds, -1)).mean((2, 3))[..., None]
            target = _audibility(1 - cells) * first_target + _audibility(cells) * second_target
            talk = sum(
                _by_second(power.sum(2) * marks[..., 1].repeat_interleave(2, 1), seconds)
                for power, marks in ((first, first_marks), (second, second_marks))
            )
            power = self._overlay(first, second) * _responses(count, spread_db=3, narrow=0.02)
            combs = self._combs[torch.randint(len(self._combs), (count,))]
            power *= torch.where(_chance(count, 0.25), combs, 1)
            yield _nudged(power), target, 1 - talk / _by_second(total.sum(2), seconds)

    def speech(self, count: int, seconds: int) -> Iterator[tuple[Tensor, Tensor]]:
        """Power, and the targets of `SpeechBranch`."""
        leads = self._chances(0.6, home=3, song=1.2, place=0.6)
        overlays = self._chances(0.0, music=4, song=0.8, noise=4, place=0.7)
        while True:
            first, first_marks, _ = self._draw(leads, count, seconds)
            second, second_marks, _ = self._draw(overlays, count, seconds)
            first = _raised(first, count // 5) * _responses(count, spread_db=3, narrow=0.06)
            snr_db = torch.where(
                _chance(count, 0.85), _uniform(count, -6, 25), _uniform(count, -30, 0)
            )
            second *= _chance(count, 0.65) * (-DB * snr_db).exp()
            share = _by_mark(first.sum(2)) / _by_mark((first + second).sum(2) + 1e-30)
            marks = torch.maximum(_heard(first_marks, share), _heard(second_marks, 1 - share))
            power, marks = _spliced(self._overlay(first, second), marks)
            gains = (DB * (_uniform(count, -36, 8) + _uniform(count, -26, 0))).exp()
            power *= gains * _responses(count, spread_db=2, narrow=0.05)
            word, _, song, music = marks.unflatten(1, (-1, 2)).mean(2).unbind(2)
            near = _nearness(power)
            steps = torch.stack((near * word, near * _bridged(word), song, music), 2)
            steps = steps.unflatten(1, (-1, HOP_STEPS))
            yield power, torch.cat((steps, steps.mean(2, keepdim=True)), 2)


def _audibility(cells: Tensor) -> Tensor:
    """How much of a sound is heard, given the share of the frames' bands that it fills."""
    return (1.6 * cells).clamp(max=1).sqrt()


def _raised(power: Tensor, count: int) -> Tensor:
    """With the first `count` clips up to eight semitones higher, as a child's voice is."""
    centres = centre_frequencies(**BANK)
    sources = centres / float(_uniform(1, 1.1, 1.6))
    matrix = np.array([np.interp(sources, centres, band) for band in np.eye(len(centres))])
    return torch.cat((power[:count] @ torch.tensor(matrix).float(), power[count:]))


def _nudged(power: Tensor) -> Tensor:
    """Up to 50 ms earlier or later, and up to a band higher or lower."""
    bands = torch.arange(FILTER_BANK.bands) + torch.tensor([-1, 0, 0, 1])[torch.randint(4, ())]
    return power[..., bands.clamp(0, FILTER_BANK.bands - 1)].roll(int(torch.randint(-4, 5, ())), 1)


def _by_second(frames: Tensor, seconds: int) -> Tensor:
    """The sum over the segment that ends each second."""
    return frames.unflatten(1, (seconds, -1))[..., -2 * HOP_FRAMES :].sum(2)


def _by_mark(frames: Tensor) -> Tensor:
    return frames.unflatten(1, (-1, SECOND_FRAMES // FRAMES_PER_SECOND)).sum(2)


def _widened(flags: Tensor, width: int) -> Tensor:
    return functional.max_pool1d(flags[:, None], width, 1, width // 2)[:, 0]


def _heard(marks: Tensor, share: Tensor) -> Tensor:
    """The marks of a layer that has `share` of the power."""
    audible = _widened(share, FRAMES_PER_SECOND // 2 + 1) > 0.1
    return torch.cat((marks[..., :1] * audible[..., None], marks[..., 1:] * share[..., None]), 2)


def _nearness(power: Tensor) -> Tensor:
    """For each step, how fully talk at its level counts, rather than as a murmur from next door."""
    steps = power.sum(2).unflatten(1, (-1, HOP_FRAMES // HOP_STEPS)).mean(2)
    second = functional.avg_pool1d(steps[:, None], 21, 1, 10, count_include_pad=False)[:, 0]
    dbfs = (second / BAND_OVERLAP + 1e-30).log() / DB
    return ((dbfs - MURMUR_DBFS) / (TALK_DBFS - MURMUR_DBFS)).clamp(0, 1)


def _bridged(words: Tensor) -> Tensor:
    """With the pauses inside a turn filled in."""
    return -_widened(-_widened(words, TURN_PAUSE_STEPS), TURN_PAUSE_STEPS)


def _spliced(power: Tensor, marks: Tensor) -> tuple[Tensor, Tensor]:
    """A third of the clips begin as their neighbour, up to 30 dB louder or softer."""
    count, length, _ = marks.shape
    before = torch.arange(length)[:, None] < _chance(count, 0.33) * _uniform(count, 0, 0.8 * length)
    earlier = power.roll(1, 0) * (DB * _uniform(count, -20, 30)).exp()
    power = torch.where(before.repeat_interleave(2, 1), earlier, power)
    return power, torch.where(before, marks.roll(1, 0), marks)
