"""The clips that speech detectors are scored on, all made of held-out recordings."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from edgeasc_export import augment
from edgeasc_export.datasets import Recording
from edgeasc_export.speech.utterances import RATE, STEP, Flags, Utterance
from numpy.random import Generator

from benchmarks.speech.corpus import model_labelled, recordings
from edgeasc.arrays import Floats
from edgeasc.sources.file import read_mono

SNRS_DB = (0, 10, 20)
WORD_FRAMES = 16


class Clip(NamedTuple):
    samples: Floats
    speech: Flags
    """Whether each sample is speech."""


def _without_speech(samples: Floats) -> Clip:
    return Clip(samples, np.zeros(len(samples), bool))


def meetings(corpus: Path) -> list[Clip]:
    folder = corpus / "meetings"
    clips = {
        path.stem: _without_speech(read_mono(path, RATE)) for path in sorted(folder.glob("*.flac"))
    }
    for line in (folder / "meetings.rttm").read_text(encoding="utf-8").splitlines():
        _, name, _, start, duration, *_ = line.split()
        clips[name].speech[int(float(start) * RATE) :][: int(float(duration) * RATE)] = True
    return list(clips.values())


def _mixed(
    utterance: Utterance, noise: Floats, rng: Generator, *, snr_db: float, room: bool
) -> Clip:
    """With 1.5 to 3 s of noise alone on each side. The ratio leaves out the speech's pauses."""
    margins = rng.integers(3 * RATE // 2, 3 * RATE, size=2)
    talk = np.pad(utterance.samples, margins)
    speech = np.pad(np.repeat(utterance.active, STEP), margins)
    if room:
        talk = augment.reverberate(talk, RATE, rng)
    noise = np.resize(np.roll(noise, rng.integers(len(noise))), len(talk))
    level_db = 10 * np.log10(augment.power(talk[speech])) - snr_db
    return Clip(augment.at_level(talk + augment.at_level(noise, level_db), -28), speech)


def _first_word(utterance: Utterance) -> Utterance:
    start = int(utterance.active.argmax())
    end = start + WORD_FRAMES
    return Utterance(utterance.samples[start * STEP : end * STEP], utterance.active[start:end])


def steady_noises(rng: Generator) -> list[Floats]:
    length = 20 * RATE
    noises = [augment.coloured_noise(length, rng, exponent=exponent) for exponent in (0, 1, 2)]
    noises += [augment.mains_hum(length, RATE, rng) for _ in range(4)]
    noises += [
        np.sin(2 * np.pi * hz / RATE * np.arange(length)).astype(np.float32) for hz in (50, 60)
    ]
    return [augment.at_level(noise, dbfs) for noise in noises for dbfs in (-55, -30, -10)]


def held_out_sets(corpus: Path) -> dict[str, list[Clip]]:
    def read(name: str, wanted: Callable[[Recording], bool] = lambda _: True) -> list[Floats]:
        rows = filter(wanted, recordings(corpus, name, held_out=True))
        return [read_mono(row.path, RATE) for row in rows]

    def sung(row: Recording) -> bool:
        return row.columns["sung"] == "yes"

    rng = np.random.default_rng(0)
    labelled = (model_labelled(row.path) for row in recordings(corpus, "speech", held_out=True))
    utterances = [utterance for utterance in labelled if utterance.active.any()]
    events, places, music = read("esc50"), read("places"), read("music", lambda row: not sung(row))

    def mix(
        spoken: Sequence[Utterance], kinds: Sequence[list[Floats]], snr_db: float, *, room: bool
    ) -> list[Clip]:
        noises = (kinds[index % len(kinds)] for index in range(len(spoken)))
        return [
            _mixed(utterance, kind[rng.integers(len(kind))], rng, snr_db=snr_db, room=room)
            for utterance, kind in zip(spoken, noises, strict=True)
        ]

    sets = {"meetings": meetings(corpus)}
    for snr_db in SNRS_DB:
        sets[f"mixtures, {snr_db} dB"] = mix(
            utterances, (events, places, music), snr_db, room=False
        )
    sets["far field, 10 dB"] = mix(utterances, (places,), 10, room=True)
    sets["short words, 15 dB"] = mix(list(map(_first_word, utterances)), (places,), 15, room=False)
    others = {
        "ESC-50": events,
        "instrumental music": music,
        "song": read("music", sung),
        "places": places,
        "cafes alone": read("places", lambda row: row.label == "cafe"),
        "steady noise": steady_noises(rng),
    }
    return sets | {name: list(map(_without_speech, audio)) for name, audio in others.items()}
