"""The recordings that mixtures are made of, each with its talk marked by the teachers."""

import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from edgeasc_export.datasets import Recording
from edgeasc_export.speech.utterances import RATE, STEP, Utterance, marked
from numpy.random import Generator

from edgeasc.arrays import Floats
from edgeasc.sources.file import read_mono
from export.recipes.corpus import seen
from export.recipes.teachers import label_background, label_speech

ASIDES = {"laughing", "breathing", "sniff"}
SYNTHESISED_UTTERANCES = 90
LANGUAGES = ("en-us", "en-gb", "de", "fr", "es", "it", "nl", "pl")
VOICES = ("m1", "m3", "m7", "f1", "f2", "f4", "klatt", "klatt2", "Annie", "john")
# Any prose will do for a synthesiser to read.
PROSE = Path(__file__).parents[3] / "LICENSE"


@dataclass(frozen=True)
class Collection:
    """Recordings at `RATE`, each with its chance of being drawn."""

    items: Sequence[Utterance]
    chances: np.ndarray

    def draw(self, rng: Generator) -> Utterance:
        return self.items[rng.choice(len(self.items), p=self.chances)]


@dataclass(frozen=True)
class Sources:
    speech: Collection
    events: Collection
    places: Collection
    home: Collection
    """What woke a voice assistant: talk, television and clatter, all far from the microphone."""
    music: Collection
    song: Collection
    asides: Collection
    """Laughs and breaths, which come in the midst of talk."""
    rooms: Sequence[Floats]


def wordless(samples: Floats) -> Utterance:
    return marked(samples, np.zeros(len(samples) // STEP, bool))


def _unpadded(path: Path) -> Floats:
    samples = read_mono(path, RATE)
    loud = np.flatnonzero(np.abs(samples) > 1e-5)
    return np.pad(samples[loud[0] : loud[-1] + 1], (0, max(4 * STEP - int(np.ptp(loud)), 0)))


def _collect(rows: list[Recording], label: Callable[[Floats], Utterance]) -> Collection:
    """The rows of a large group or label are each drawn less often."""
    groups = Counter((row.label, row.group) for row in rows)
    chances = np.array([groups[row.label, row.group] ** -0.5 for row in rows])
    labels = np.unique([row.label for row in rows], return_inverse=True)[1]
    chances /= np.bincount(labels, chances)[labels] ** 0.5
    return Collection([label(_unpadded(row.path)) for row in rows], chances / chances.sum())


def _synthesised(rng: Generator) -> Utterance:
    words = [word for word in PROSE.read_text(encoding="utf-8").split() if word[0].isalpha()]
    text = " ".join(words[rng.integers(len(words) - 14) :][:14])
    voice = f"{rng.choice(LANGUAGES)}+{rng.choice(VOICES)}"
    pace, pitch = str(rng.integers(120, 200)), str(rng.integers(25, 85))
    with tempfile.NamedTemporaryFile(suffix=".wav") as file:
        command = ["espeak-ng", "-v", voice, "-s", pace, "-p", pitch, "-w", file.name, text]
        subprocess.run(command, check=True)
        return label_speech(read_mono(Path(file.name), RATE))


def load_sources(corpus: Path, rng: Generator) -> Sources:
    recorded = _collect(seen(corpus, "speech") + seen(corpus, "phones"), label_speech)
    synthesised = [_synthesised(rng) for _ in range(SYNTHESISED_UTTERANCES)]
    chances = np.append(0.95 * recorded.chances, np.full(len(synthesised), 0.05 / len(synthesised)))
    everyday = seen(corpus, "everyday")
    events = seen(corpus, "esc50") + [row for row in everyday if row.label != "unlabelled"]
    return Sources(
        speech=Collection([*recorded.items, *synthesised], chances),
        events=_collect(events, label_background),
        places=_collect(seen(corpus, "places"), label_background),
        home=_collect([row for row in everyday if row.label == "unlabelled"], label_background),
        music=_collect(seen(corpus, "music"), wordless),
        song=_collect(seen(corpus, "song"), wordless),
        asides=_collect([row for row in events if row.label in ASIDES], wordless),
        rooms=[read_mono(row.path, RATE) for row in seen(corpus, "rooms")],
    )
