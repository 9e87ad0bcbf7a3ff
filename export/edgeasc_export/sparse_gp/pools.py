"""From audio to the voiced frames that each hop is judged on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.sparse import csr_array

from edgeasc.arrays import Floats
from edgeasc.features.voiced import BINS, RATE, VoicedSpectrum
from edgeasc.inference.models import Descriptor
from edgeasc_export.features import View, extract

FRAMES = View(features=Descriptor(front_end=VoicedSpectrum(), name="new_frames"))
POOL_HOPS = 4
LAG = 4
"""A frame's code is compared with that of this many voiced frames before."""
FRAMES_A_CLASS = 5_000


class FramePools(NamedTuple):
    """Voiced frames, and for each hop that has any, the run of them in the last second.

    `LAG` frames precede every run. At the start of a clip they are zeros.
    """

    frames: NDArray[np.floating]
    hops: NDArray[np.intp]
    starts: NDArray[np.intp]
    ends: NDArray[np.intp]

    @property
    def sizes(self) -> NDArray[np.intp]:
        return self.ends - self.starts

    def only(self, chosen: NDArray[np.bool_]) -> FramePools:
        return FramePools(self.frames, self.hops[chosen], self.starts[chosen], self.ends[chosen])

    def sums(self, values: Floats) -> Floats:
        """From a row a frame to a row a pool."""
        edges = np.r_[0, np.cumsum(self.sizes)]
        members = np.arange(edges[-1]) + np.repeat(self.starts - edges[:-1], self.sizes)
        ones = np.ones(len(members), np.float32)
        return csr_array((ones, members, edges), (len(self.hops), len(values))) @ values


def spectra(samples: Floats) -> Floats:
    """8 kHz audio as the device frames it: (hops, frames, bins), zeros where not voiced."""
    rows = extract([samples], RATE, [FRAMES])[FRAMES]
    return rows.reshape(len(rows), VoicedSpectrum().frames_per_hop, BINS)


def voiced_pools(frames: Floats, dtype: type[np.floating] = np.float16) -> FramePools:
    """The pools of consecutive hops' frames, as `spectra` gives them.

    Training holds hours of these, for which half precision is enough.
    """
    voiced = frames.any(axis=-1)
    counts = voiced.sum(axis=1)
    edges = LAG + np.r_[0, np.cumsum(counts)]
    hops = np.flatnonzero(counts)
    starts = edges[np.maximum(hops + 1 - POOL_HOPS, 0)]
    return FramePools(led_in(frames[voiced]).astype(dtype), hops, starts, edges[hops + 1])


def led_in(frames: Floats) -> Floats:
    return np.pad(frames, ((LAG, 0), (0, 0)))


def join(clips: Sequence[FramePools]) -> FramePools:
    """Several clips' pools as one, in order."""
    offsets = np.cumsum([0] + [len(clip.frames) for clip in clips[:-1]])
    shift = np.repeat(offsets, [len(clip.hops) for clip in clips])
    frames, hops, starts, ends = map(np.concatenate, zip(*clips, strict=True))
    return FramePools(frames, hops, starts + shift, ends + shift)


def draw(
    clips: Sequence[FramePools], count: int, rng: Generator
) -> tuple[FramePools, NDArray[np.intp]]:
    """Up to `count` different pools, holding only the frames they need, and the clip of each."""
    every = [(owner, index) for owner, clip in enumerate(clips) for index in range(len(clip.hops))]
    chosen = rng.permutation(every)[:count]
    drawn = []
    for owner, index in chosen:
        clip = clips[owner]
        frames = clip.frames[clip.starts[index] - LAG : clip.ends[index]]
        drawn.append(
            FramePools(frames, clip.hops[[index]], np.array([LAG]), np.array([len(frames)]))
        )
    return join(drawn), chosen[:, 0]


def mixed_frames(classes: Sequence[FramePools], rng: Generator) -> Floats:
    """Frames to learn a dictionary from, with an equal limit on each class."""
    voiced = (each.frames[each.frames.any(axis=1)] for each in classes)
    picks = [rng.permutation(frames)[:FRAMES_A_CLASS] for frames in voiced]
    return np.concatenate(picks, dtype=np.float32)
