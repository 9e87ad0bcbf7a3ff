"""Recordings as the engine hears them."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

import joblib
import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from edgeasc.arrays import Floats
from edgeasc.errors import EdgeascError
from edgeasc.features.front_end import FrontEnd, make_descriptor
from edgeasc.features.gammatone import Gammatone
from edgeasc.features.pcm import to_mono
from edgeasc.features.stream import Hops, HopStream
from edgeasc.inference.graph import Graph
from edgeasc.inference.sounding import SILENCE_DBFS, SILENT, SoundCounter, due
from edgeasc.sources.file import blocks, open_audio
from edgeasc.timing import HOPS_PER_SECOND
from edgeasc_export.cache import cached, trim
from edgeasc_export.datasets import Recording

ALTERED_SECONDS = 10
MAX_FILES_PER_JOB = 32

Indices = NDArray[np.intp]
Augmentation = Callable[[Floats, int, np.random.Generator], Floats]
"""From ten seconds or less of mono samples, and their rate, to as many altered ones."""


@dataclass(frozen=True, kw_only=True)
class View:
    """What is measured on one sounding segment in `every`: a descriptor, or a `network` on it."""

    front_end: FrontEnd
    descriptor: str
    every: int = 1
    network: Graph | None = field(default=None, repr=False)

    @cached_property
    def key(self) -> str:
        settings = repr(self).encode()
        return hashlib.sha256(settings + (self.network.onnx if self.network else b"")).hexdigest()


# Neighbouring segments overlap by half, so every second one still covers the audio.
TEXTURE = View(front_end=Gammatone(), descriptor="texture", every=2)


@dataclass(frozen=True, kw_only=True)
class Take:
    """One hearing of a recording, or of a stretch of it."""

    hops: int
    """Its length."""
    ends: Indices
    """For each sounding segment, the hop that ends it: from 2 to `hops`."""
    values: Mapping[str, Floats]
    """By view key, one row for each segment that was measured."""
    sources: Mapping[str, Indices]
    """By view key, the row that stands for each sounding segment."""

    def between(self, start: int, stop: int) -> slice:
        """The sounding segments that lie wholly between two hop boundaries."""
        return slice(*np.searchsorted(self.ends, (start + 2, stop + 1)))

    def stretch(self, start: int, stop: int) -> "Take":
        inside = self.between(start, stop)
        values, sources = {}, {}
        for key, rows in self.values.items():
            used, sources[key] = np.unique(self.sources[key][inside], return_inverse=True)
            values[key] = rows[used]
        ends = self.ends[inside] - start
        return Take(hops=stop - start, ends=ends, values=values, sources=sources)


@dataclass(frozen=True)
class Heard:
    """A recording with its takes: as it is, then once for each augmentation."""

    recording: Recording
    takes: tuple[Take, ...]
    digest: str
    """Of the audio and of all settings."""
    problem: str | None = None
    """Why the file could not be read to its end. Its takes are then empty."""

    @property
    def sounding_seconds(self) -> float:
        return len(self.takes[0].ends) / HOPS_PER_SECOND

    def stretch(self, start: int, stop: int) -> "Heard":
        return replace(self, takes=tuple(take.stretch(start, stop) for take in self.takes))


def problems_of(heard: Iterable[Heard]) -> list[str]:
    return [each.problem for each in heard if each.problem]


def hear_audio(
    audio: Iterable[Floats], rate: int, views: Sequence[View], *, silence_dbfs: float = SILENCE_DBFS
) -> Take:
    """Run blocks of samples through the engine's own stream."""
    stream = HopStream([view.front_end for view in views], rate)
    counter = SoundCounter(silence_dbfs)
    describers = [make_descriptor(view.descriptor, view.front_end) for view in views]
    measured: list[list[Floats]] = [[] for _ in views]
    all_ages: list[int] = []

    def batches() -> Iterator[Hops]:
        for block in audio:
            yield from stream.push(block)
        yield from stream.flush()

    for hops in batches():
        all_ages += (ages := counter.push(hops))
        for view, describe, rows in zip(views, describers, measured, strict=True):
            if chosen := due(ages, view.every):
                values = describe(hops.segments[stream.front_ends.index(view.front_end)][chosen])
                rows.append(view.network.run(values)[0] if view.network else values)

    age = np.array(all_ages, int)
    sounding = np.flatnonzero(age != SILENT)
    return Take(
        hops=len(age),
        ends=sounding + 1,
        values={
            view.key: np.concatenate(rows) if rows else np.zeros((0, 0), np.float32)
            for view, rows in zip(views, measured, strict=True)
        },
        sources={view.key: np.cumsum(age[sounding] % view.every == 0) - 1 for view in views},
    )


def _hear_file(path: Path, views: Sequence[View], alter: Augmentation | None, seed: int) -> Take:
    def altered(block: Floats) -> Floats:
        if alter is None:
            return block
        return alter(to_mono(block), audio.rate, random)

    random = np.random.default_rng(seed)
    with open_audio(path) as audio:
        return hear_audio(map(altered, blocks(audio, ALTERED_SECONDS)), audio.rate, views)


def _hear_files(
    recordings: Sequence[Recording],
    views: Sequence[View],
    augmentations: Sequence[Augmentation],
    cache: Path | None,
) -> list[Heard]:
    heard = []
    for recording in recordings:
        with recording.path.open("rb") as file:
            content = hashlib.file_digest(file, "sha256").hexdigest()
        takes, keys, problem = [], [], None
        for number, alter in enumerate([None, *augmentations]):
            keys.append(joblib.hash((content, [view.key for view in views], number, alter)))
            seed = int(content[:8], 16) + number
            compute = partial(_hear_file, recording.path, views, alter, seed)
            try:
                takes.append(cached(cache, keys[-1], compute))
            except EdgeascError as error:
                takes.append(hear_audio([], views[0].front_end.rate, views))
                problem = str(error)
        heard.append(Heard(recording, tuple(takes), joblib.hash(keys), problem))
    return heard


def hear(
    recordings: Sequence[Recording],
    views: Iterable[View],
    *,
    augmentations: Sequence[Augmentation] = (),
    cache: Path | None = None,
) -> list[Heard]:
    """Measure recordings on joblib's workers, which must see the same paths."""
    distinct = list({view.key: view for view in views}.values())
    size = int(
        np.clip(len(recordings) // (8 * joblib.effective_n_jobs(None)), 1, MAX_FILES_PER_JOB)
    )
    jobs = (
        joblib.delayed(_hear_files)(
            recordings[start : start + size], distinct, augmentations, cache
        )
        for start in range(0, len(recordings), size)
    )
    heard: list[Heard] = []
    with tqdm(desc="Listening", total=len(recordings), unit="file", disable=None) as progress:
        for part in joblib.Parallel(return_as="generator")(jobs):
            heard += part
            progress.update(len(part))
    trim(cache)
    return heard
