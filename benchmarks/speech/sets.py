"""The clips that speech detectors are scored on. The encoder has heard none of their groups."""

import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from edgeasc_export import augment
from edgeasc_export.datasets import Recording
from edgeasc_export.speech.utterances import RATE, Flags
from numpy.random import Generator
from scipy import signal

from edgeasc.arrays import Floats
from export.recipes.corpus import unseen

TALK_DBFS = -45
TELEPHONE = signal.butter(6, (300, 3_400), "bandpass", fs=RATE, output="sos")


class Labelled(NamedTuple):
    samples: Floats
    speech: Flags
    """Whether each sample is speech."""


def _without_speech(samples: Floats) -> Labelled:
    return Labelled(samples, np.zeros(len(samples), bool))


def meetings(corpus: Path) -> list[Labelled]:
    """Labelled by turn, by people."""
    paths = sorted(corpus.glob("meetings/*.flac"))
    clips = {path.stem: _without_speech(Recording(path, "", "").read(RATE)) for path in paths}
    for line in (corpus / "meetings/meetings.rttm").read_text(encoding="utf-8").splitlines():
        _, name, _, start, duration, *_ = line.split()
        clips[name].speech[int(float(start) * RATE) :][: int(float(duration) * RATE)] = True
    return list(clips.values())


def words(corpus: Path, rng: Generator) -> list[Labelled]:
    """Read speech at `TALK_DBFS` with 1 to 2 s of zeros at each end, labelled by alignment."""
    clips = []
    for row in unseen(corpus, "phones"):
        samples, speech = _without_speech(row.read(RATE))
        for line in row.path.with_suffix(".phn").read_text(encoding="utf-8").splitlines():
            start, end, phone = line.split()
            speech[int(start) : int(end)] = phone != "sil"
        samples *= 10 ** ((TALK_DBFS - augment.level_db(samples[speech])) / 20)
        margins = rng.integers(RATE, 2 * RATE, size=2)
        clips.append(Labelled(np.pad(samples, margins), np.pad(speech, margins)))
    return clips


def _over(clips: Sequence[Labelled], beds: Sequence[Floats], snr_db: float) -> list[Labelled]:
    def bed(index: int, length: int) -> Floats:
        return augment.at_level(np.resize(beds[index % len(beds)], length), TALK_DBFS - snr_db)

    return [Labelled(x + bed(index, len(x)), speech) for index, (x, speech) in enumerate(clips)]


def _after(clips: Sequence[Labelled], loud: Sequence[Floats], over_db: float) -> list[Labelled]:
    """The first 2 s of each clip's talk, 200 ms after a loud sound, which is not scored."""
    joined = []
    for index, (samples, speech) in enumerate(clips):
        before = augment.at_level(loud[index % len(loud)], TALK_DBFS + over_db)
        talk = slice(speech.argmax() - RATE // 5, speech.argmax() + 2 * RATE)
        joined.append(
            Labelled(np.append(before, samples[talk]), np.pad(speech[talk], (len(before), 0)))
        )
    return joined


def _changed(clips: Sequence[Labelled], change: Callable[[Floats], np.ndarray]) -> list[Labelled]:
    return [
        Labelled(np.resize(change(x), len(x)).astype(np.float32), speech) for x, speech in clips
    ]


def _piped(samples: Floats, *commands: str) -> Floats:
    data = samples.tobytes()
    for command in commands:
        data = subprocess.run(command.split(), input=data, capture_output=True, check=True).stdout
    return np.frombuffer(data, np.float32)


def _pitched_up(samples: Floats) -> Floats:
    return _piped(samples, "sox -t f32 -r 16000 -c 1 - -t f32 - pitch 700")


def _through_opus(samples: Floats) -> Floats:
    raw = "-f f32le -ar 16000 -ac 1"
    return _piped(samples, f"ffmpeg {raw} -i - -b:a 12k -f opus -", f"ffmpeg -i - {raw} -")


def buzz(length: int) -> Floats:
    """Harmonics of 100 Hz up to 7 kHz."""
    orders = np.arange(1, 71)[:, None]
    period = np.sin(2 * np.pi * orders * np.arange(160) / 160) / orders**0.7
    return np.resize(period.sum(axis=0), length).astype(np.float32)


def steady_noises(rng: Generator) -> list[Floats]:
    length = 10 * RATE
    noises = [augment.coloured_noise(length, rng, exponent=exponent) for exponent in (0, 1, 2)]
    noises += [
        augment.mains_hum(length, RATE, rng),
        augment.usb_whine(length, RATE, rng),
        buzz(length),
    ]
    return [augment.at_level(noise, dbfs) for noise in noises for dbfs in (-80, -50, -15)]


class Sets(NamedTuple):
    ranked: dict[str, list[Labelled]]
    """Scored by AUC."""
    hard: dict[str, list[Labelled]]
    """Scored by the share of speech that is found."""
    wordless: dict[str, list[Labelled]]


def unseen_sets(corpus: Path) -> Sets:
    def read(rows: Sequence[Recording], wanted: Callable[[Recording], bool]) -> list[Floats]:
        return [row.read(RATE) for row in rows if wanted(row)]

    rng = np.random.default_rng(0)
    events, songs, fields = (unseen(corpus, name) for name in ("esc50", "music", "places"))
    places = read(fields, lambda row: row.label != "cafe")
    music = read(songs, lambda row: row.columns["sung"] == "no")
    rooms = [row.read(RATE) for row in unseen(corpus, "rooms")]
    talk, meeting = words(corpus, rng), meetings(corpus)
    quiet = _over(talk, places, 25)
    far = _changed(talk, lambda x: augment.convolve(x, rooms[rng.integers(len(rooms))]))
    telephone = _changed(quiet, lambda x: signal.sosfilt(TELEPHONE, x))
    decay = np.geomspace(1, 0.01, RATE // 2, dtype=np.float32)
    bangs = [np.pad(decay * augment.coloured_noise(len(decay), rng, exponent=1), (RATE, 0))]
    near = [x[speech.argmax() :][: 3 * RATE] for x, speech in reversed(talk)]
    ranked = {
        "meetings": meeting,
        "meetings at 8 kHz": _changed(
            meeting, lambda x: signal.resample_poly(signal.resample_poly(x, 1, 2), 2, 1)
        ),
        "meetings through Opus at 12 kbit/s": _changed(meeting, _through_opus),
        "words, places 25 dB down": quiet,
        "words, places as loud": _over(talk, places, 0),
        "words in measured rooms, places 12 dB down": _over(far, places, 12),
    }
    hard = {
        "just after a bang 27 dB louder": _after(quiet, bangs, 27),
        "by telephone, just after music 25 dB louder": _after(
            telephone, [x[5 * RATE : 9 * RATE] for x in music], 25
        ),
        "just after a talker 25 dB louder": _after(quiet, near, 25),
        "over music 5 dB down": _over(talk, music, 5),
        "over buzz 10 dB down": _over(talk, [buzz(RATE)], 10),
        "at -65 dBFS": _changed(_over(talk, places, 15), lambda x: x / 10),
        "meetings": meeting,
        "meetings, seven semitones higher": _changed(meeting, _pitched_up),
    }
    wordless = {
        "ESC-50": read(events, lambda _: True),
        "insects": read(events, lambda row: row.label == "insects"),
        "instrumental music": music,
        "song with instruments": read(songs, lambda row: row.columns["sung"] == "yes"),
        "unaccompanied song": read(unseen(corpus, "song"), lambda _: True),
        "places but cafes": places,
        "steady noise": steady_noises(rng),
    }
    return Sets(ranked, hard, {name: list(map(_without_speech, x)) for name, x in wordless.items()})
