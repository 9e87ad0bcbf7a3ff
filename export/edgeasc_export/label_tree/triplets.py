"""Phone triplets as samples: a category is three phones, and a sample the audio that they span."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import joblib
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from tqdm import tqdm

from edgeasc.arrays import Floats
from edgeasc.errors import EdgeascError
from edgeasc.features.phonetic import Phonetic
from edgeasc.inference.models import Descriptor
from edgeasc.sources.file import read_mono
from edgeasc_export.cache import cached
from edgeasc_export.features import View
from edgeasc_export.label_tree.alignments import AlignedAudio, Interval, find_utterances
from edgeasc_export.label_tree.profile import CEPSTRA
from edgeasc_export.scenes.kernels import Indices

PHONETIC = View(features=Descriptor(front_end=Phonetic(), name="phonetic_statistics"))
# A category needs ENOUGH_SAMPLES, unless that would leave under MIN_CATEGORIES.
ENOUGH_SAMPLES, MAX_SAMPLES = 10, 100
MIN_CATEGORIES, MAX_CATEGORIES = 50, 1_000
MIN_FRAMES = 3
MAX_TRIPLET_SECONDS, MAX_OVERRUN_SECONDS = 2.0, 0.1


@dataclass(frozen=True, kw_only=True)
class Triplets:
    """The arrays have one entry a sample."""

    names: list[str]
    categories: Indices
    utterances: Indices
    cepstra: Floats
    """As a scene's segment would be described, for equation 6."""
    features: Floats
    """The Speech-LTE's own."""


def load_triplets(folder: Path, cache: Path | None = None) -> tuple[Triplets, list[str]]:
    """The samples of the commonest categories, and a line for each file that is left out."""
    utterances, problems = find_utterances(folder)
    utterances = _common(utterances)
    jobs = (joblib.delayed(_measure_once)(each, cache) for each in utterances)
    results = joblib.Parallel(return_as="generator")(jobs)
    samples = []
    for number, result in enumerate(tqdm(results, "Phones", len(utterances), disable=None)):
        if isinstance(result, str):
            problems.append(result)
        else:
            spans = utterances[number].triplets
            samples += [(s.name, number, *row) for s, *row in zip(spans, *result, strict=True)]
    if len({name for name, *_ in samples}) < 2:
        cause = problems[0] if problems else "no two phone triplets occur in two utterances each"
        raise EdgeascError(f"{folder} holds too little aligned speech: {cause}")
    spoken, numbers, cepstra, features = map(np.array, zip(*samples, strict=True))
    names, categories = np.unique(spoken, return_inverse=True)
    triplets = Triplets(
        names=names.tolist(),
        categories=categories,
        utterances=numbers,
        cepstra=cepstra,
        features=features,
    )
    return triplets, problems


def _common(utterances: Sequence[AlignedAudio]) -> list[AlignedAudio]:
    """With only the samples that are worth measuring."""
    places = defaultdict(list)
    for number, each in enumerate(utterances):
        for span in each.triplets:
            if span.end - span.start <= MAX_TRIPLET_SECONDS:
                places[span.name].append((number, span))
    counts = Counter({name: len(at) for name, at in places.items() if at[0][0] != at[-1][0]})
    kept = defaultdict(list)
    for rank, (name, count) in enumerate(counts.most_common(MAX_CATEGORIES)):
        if count >= ENOUGH_SAMPLES or rank < MIN_CATEGORIES:
            for index in np.linspace(0, count - 1, min(count, MAX_SAMPLES)).astype(int):
                number, span = places[name][index]
                kept[number].append(span)
    return [AlignedAudio(utterances[number].audio, sorted(kept[number])) for number in sorted(kept)]


def _measure_once(utterance: AlignedAudio, cache: Path | None) -> list[Floats] | str:
    """Or why it cannot be measured."""
    status = utterance.audio.stat()
    key = (utterance, status.st_size, status.st_mtime_ns)
    try:
        return cached(cache, key, partial(_measure, utterance))
    except EdgeascError as error:
        return str(error)


def _measure(utterance: AlignedAudio) -> list[Floats]:
    rows, end = [], max(span.end for span in utterance.triplets)
    for view in (CEPSTRA, PHONETIC):
        samples = read_mono(utterance.audio, view.features.rate)
        if end > len(samples) / view.features.rate + MAX_OVERRUN_SECONDS:
            raise EdgeascError(f"{utterance.audio} ends before its phones do: align it again")
        rows.append(describe_spans(samples, utterance.triplets, view))
    return rows


def describe_spans(samples: Floats, spans: Sequence[Interval], view: View) -> Floats:
    """One row a span, by the device's own front end and descriptor. A short span is widened."""
    assert isinstance(view.features, Descriptor)
    front_end, describe = view.features.front_end, view.features.describer()
    shortest = front_end.window + (MIN_FRAMES - 1) * front_end.step
    padded = np.pad(samples, (0, shortest + round(MAX_OVERRUN_SECONDS * front_end.rate)))
    rows = []
    for span in spans:
        start, end = round(span.start * front_end.rate), round(span.end * front_end.rate)
        audio = padded[start : max(end, start + shortest)]
        frames = sliding_window_view(audio, front_end.window)[None, :: front_end.step]
        measured = np.empty((*frames.shape[:2], front_end.width), np.float32)
        front_end.measure(frames, measured)
        rows.append(describe(measured))
    return np.concatenate(rows)
