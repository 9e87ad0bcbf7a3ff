"""The features of recordings, by the engine's own stream."""

import hashlib
import inspect
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from itertools import chain
from pathlib import Path

import joblib
import numpy as np
import soxr
from numpy.typing import NDArray
from tqdm import tqdm

from edgeasc.arrays import Floats
from edgeasc.errors import EdgeascError
from edgeasc.features.pcm import to_mono
from edgeasc.inference.extractor import Batch, Extractor, reader
from edgeasc.inference.graph import Graph
from edgeasc.inference.models import EMBEDDING, Descriptor, Encoder
from edgeasc.inference.sounding import SILENCE_DBFS, SILENT, SoundCounter, due
from edgeasc.sources.file import blocks
from edgeasc.timing import HOP_SECONDS, hop_boundary
from edgeasc_export.augment import Augmentation
from edgeasc_export.cache import cached, trim
from edgeasc_export.datasets import Recording

# Each block of this length is augmented on its own.
BLOCK_SECONDS = 10
MAX_RECORDINGS_PER_JOB = 32


@dataclass(frozen=True, kw_only=True)
class View:
    """What is measured on each hop: an encoder's `output` or a descriptor, then any `graph`.

    As in the engine, a period of `every` hops counts from the start of each sound, and one result
    stands in for the hops after it.
    """

    features: Encoder | Descriptor
    graph: Graph | None = field(default=None, repr=False)
    every: int = 1
    output: str = EMBEDDING

    @cached_property
    def key(self) -> str:
        source = self.features.digest if isinstance(self.features, Encoder) else self.features
        settings = repr((source, self.every, self.output)).encode()
        return hashlib.sha256(settings + (self.graph.onnx if self.graph else b"")).hexdigest()


@dataclass(frozen=True, kw_only=True)
class Features:
    """A row for each hop. Row i ends at (i + 1) / 4 seconds, so row 0 is half a segment."""

    values: Mapping[str, Floats]
    """By the key of a view."""
    power: NDArray[np.float64]
    """The hop's mean square."""
    sounding: NDArray[np.bool_]
    """Whether the engine would pool the segment that the hop ends."""

    def __getitem__(self, view: View) -> Floats:
        return self.values[view.key]

    def __len__(self) -> int:
        return len(self.sounding)

    def cut(self, start: int, stop: int) -> Features:
        values = {key: rows[start:stop] for key, rows in self.values.items()}
        return Features(
            values=values, power=self.power[start:stop], sounding=self.sounding[start:stop]
        )

    def clips(self, seconds: float) -> list[Features]:
        """Consecutive whole ones that hold sound, or all of a recording that is shorter."""
        length = max(min(round(seconds / HOP_SECONDS), len(self)), 1)
        # A clip's first hop ends a segment that began before it.
        cuts = (self.cut(at + 1, at + length) for at in range(0, len(self) - length + 1, length))
        return [clip for clip in cuts if clip.sounding.any()]


@dataclass(frozen=True)
class Example:
    """The features of one labelled recording."""

    label: str
    group: str
    features: Features
    augmented: tuple[Features, ...] = ()
    """Of altered copies, hop for hop."""
    fold: str | None = None
    source: str = ""
    """Its name in messages."""
    problem: str | None = None
    """Why it could not be read to its end. Its features are then empty."""
    weight: float = 1.0


def problems_of(examples: Iterable[Example]) -> list[str]:
    return list(dict.fromkeys(each.problem for each in examples if each.problem))


class _Collector:
    """Gathers the features of one stream."""

    def __init__(self, views: Sequence[View], rate: int, silence_dbfs: float) -> None:
        self._views = list({view.key: view for view in views}.values())
        self._readers = [reader(view.features, view.output) for view in self._views]
        self._extractor = Extractor([view.features for view in self._views], rate)
        self._counter = SoundCounter(silence_dbfs)
        self._rows: list[list[Floats]] = [[] for _ in self._views]
        self._power: list[float] = []
        self._ages: list[int] = []

    def push(self, samples: Floats) -> None:
        for batch in self._extractor.push(samples):
            self._measure(batch)

    def finish(self) -> Features:
        for batch in self._extractor.flush():
            self._measure(batch)
        values = {}
        for view, rows in zip(self._views, self._rows, strict=True):
            values[view.key] = np.concatenate(rows) if rows else np.zeros((0, 0), np.float32)
            if view.every > 1 and rows:
                latest = np.searchsorted(
                    due(self._ages, view.every), range(len(self._ages)), "right"
                )
                values[view.key] = values[view.key][np.maximum(latest - 1, 0)]
        sounding = np.array(self._ages, int) != SILENT
        return Features(values=values, power=np.array(self._power), sounding=sounding)

    def _measure(self, batch: Batch) -> None:
        ages = self._counter.push(batch)
        self._ages += ages
        self._power += batch.power
        for view, read, rows in zip(self._views, self._readers, self._rows, strict=True):
            if chosen := due(ages, view.every) if view.every > 1 else list(range(len(ages))):
                values = read(batch, chosen)
                rows.append(view.graph.run(values)[0] if view.graph else values)


def extract(
    audio: Iterable[Floats], rate: int, views: Sequence[View], silence_dbfs: float = SILENCE_DBFS
) -> Features:
    """From blocks of samples at `rate` Hz."""
    return extract_copies(audio, rate, views, silence_dbfs=silence_dbfs)[0]


def extract_copies(
    audio: Iterable[Floats],
    rate: int,
    views: Sequence[View],
    augmentations: Sequence[Augmentation] = (),
    *,
    seed: int = 0,
    silence_dbfs: float = SILENCE_DBFS,
) -> list[Features]:
    """Of the audio as it is, then through each augmentation, which hears it at the views' rate."""
    inner = max(view.features.rate for view in views)
    plain = _Collector(views, rate, silence_dbfs)
    copies = [_Collector(views, inner, silence_dbfs) for _ in augmentations]
    rngs = np.random.default_rng(seed).spawn(len(copies))
    for block in audio:
        plain.push(block)
        if copies:
            mono = to_mono(block) if rate == inner else soxr.resample(to_mono(block), rate, inner)
            for copy, augment, rng in zip(copies, augmentations, rngs, strict=True):
                copy.push(augment(mono, inner, rng) if len(mono) >= HOP_SECONDS * inner else mono)
    features = plain.finish()
    for copy in copies:
        # Resampling may leave a copy one sample short of its last hop.
        copy.push(np.zeros(hop_boundary(1, inner), np.float32))
    return [features, *(copy.finish().cut(0, len(features)) for copy in copies)]


def _extract_recording(
    recording: Recording,
    views: Sequence[View],
    augmentations: Sequence[Augmentation],
    lead_in: int,
    seed: int,
) -> list[Features]:
    with recording.open() as audio:
        rest = blocks(audio, BLOCK_SECONDS)
        first = [each for _, each in zip(range(2), rest, strict=False)]
        lead = hop_boundary(lead_in, audio.rate)
        if len(first) != 1 or not HOP_SECONDS * audio.rate <= len(first[0]) <= 2 * lead:
            return extract_copies(chain(first, rest), audio.rate, views, augmentations, seed=seed)
        led_in = np.pad(to_mono(first[0]), (lead, 0), "reflect")
        copies = extract_copies([led_in], audio.rate, views, augmentations, seed=seed)
        return [each.cut(lead_in, len(each)) for each in copies]


@lru_cache(maxsize=256)
def _file_digest(path: Path, *changed: int) -> str:
    """Many ranges may share one long file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _content(path: Path) -> str:
    status = path.stat()
    return _file_digest(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def _code_of(augmentation: Augmentation) -> str:
    """A function is pickled by its name alone, and may be a user's own."""
    module = inspect.getmodule(getattr(augmentation, "func", augmentation))
    file = getattr(module, "__file__", None)
    return _content(Path(file)) if file else ""


def _extract_some(
    recordings: Sequence[Recording],
    views: Sequence[View],
    augmentations: Sequence[Augmentation],
    lead_in: int,
    cache: Path | None,
    settings: str,
) -> list[list[Features] | str]:
    """For each recording, its features or its problem."""
    results: list[list[Features] | str] = []
    for recording in recordings:
        try:
            audio = joblib.hash((_content(recording.path), recording.start, recording.end))
            seed = int(audio[:8], 16)
            compute = partial(_extract_recording, recording, views, augmentations, lead_in, seed)
            results.append(cached(cache, (audio, settings), compute))
        except EdgeascError as error:
            results.append(str(error))
    return results


def extract_examples(
    recordings: Sequence[Recording],
    views: Sequence[View],
    augmentations: Sequence[Augmentation] = (),
    cache: Path | None = None,
    *,
    lead_in: int = 0,
) -> list[Example]:
    """One for each recording, measured on joblib's workers, which must see the same paths.

    A clip that is no longer than twice `lead_in` hops follows that many of its own mirror image,
    so that the encoder hears it as in a stream, and not as at a start.
    """
    code = [_code_of(each) for each in augmentations]
    settings = joblib.hash(([view.key for view in views], augmentations, code, lead_in))
    share = len(recordings) // (8 * joblib.effective_n_jobs(None))
    size = int(np.clip(share, 1, MAX_RECORDINGS_PER_JOB))
    jobs = (
        joblib.delayed(_extract_some)(
            recordings[start : start + size], views, augmentations, lead_in, cache, settings
        )
        for start in range(0, len(recordings), size)
    )
    results = chain.from_iterable(joblib.Parallel(return_as="generator")(jobs))
    # Given folds may part two files that hold the same audio.
    folds = {each.same_as: each.fold for each in recordings if each.same_as}
    examples = []
    progress = tqdm(results, "Listening", len(recordings), unit="file", disable=None)
    for recording, result in zip(recordings, progress, strict=True):
        problem = result if isinstance(result, str) else None
        features, *augmented = [extract([], 16_000, views)] if isinstance(result, str) else result
        fold = folds[recording.same_as] if recording.same_as else recording.fold
        examples.append(
            Example(
                recording.label,
                recording.group,
                features,
                tuple(augmented),
                fold,
                str(recording),
                problem,
            )
        )
    trim(cache)
    return examples
