"""What an installation may do to a scene. None of it shares code or voices with training."""

import subprocess
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy import signal

from edgeasc.sources.file import read_mono
from export.recipes.corpus import unseen

RATE = 16_000

type Condition = Callable[[np.ndarray, Generator], np.ndarray]


def like(sound: np.ndarray, other: np.ndarray, decibels: float) -> np.ndarray:
    """`sound`, at `decibels` over the level of `other`."""
    return sound * other.std() / sound.std() * 10 ** (decibels / 20)


def holes(sound: np.ndarray, _: Generator) -> np.ndarray:
    return sound * (np.arange(len(sound)) % RATE >= 0.064 * RATE)


def buzz(sound: np.ndarray, _: Generator) -> np.ndarray:
    orders = np.arange(1, 71)[:, None]
    period = (np.sin(2 * np.pi * 100 * orders * np.arange(160) / RATE) / orders**0.7).sum(axis=0)
    return sound + like(np.resize(period, len(sound)), sound, -20)


def in_room(responses: Sequence[np.ndarray], sound: np.ndarray, rng: Generator) -> np.ndarray:
    heard = signal.fftconvolve(sound, responses[int(rng.integers(len(responses)))])[: len(sound)]
    return like(heard, sound, 0)


def i2s(sound: np.ndarray, _: Generator) -> np.ndarray:
    """At -80 dBFS in 24 bits."""
    return np.rint(sound / sound.std() * 1e-4 * 2**23) / 2**23


def cheap_microphone(sound: np.ndarray, rng: Generator) -> np.ndarray:
    """200 Hz to 6 kHz, a tilt of up to 3 dB an octave, and white noise 25 dB down."""
    band = signal.butter(4, (200, 6_000), "bandpass", fs=RATE, output="sos")
    octaves = np.log2(np.linspace(0, RATE / 2, 257).clip(100) / 1_000)
    gains = 10 ** (rng.uniform(-3, 3) * octaves / 20)
    tilt = signal.firwin2(129, np.linspace(0, 1, 257), gains)
    heard = signal.oaconvolve(signal.sosfilt(band, sound), tilt, "same")
    return like(heard + like(rng.normal(size=len(heard)), heard, -25), sound, 0)


def talk_over(voices: Sequence[np.ndarray], sound: np.ndarray, rng: Generator) -> np.ndarray:
    """Five seconds of speech in every ten, 0 to 12 dB over the scene."""
    mixed = sound.copy()
    for clip in np.split(mixed, range(10 * RATE, len(mixed), 10 * RATE)):
        half = len(clip) // 2
        talk = np.concatenate([voices[index] for index in rng.integers(len(voices), size=4)])
        start = rng.integers(half + 1)
        clip[start : start + half] += like(np.resize(talk, half), sound, rng.uniform(0, 12))
    return mixed


def through_codec(options: str, sound: np.ndarray, _: Generator) -> np.ndarray:
    raw = f"-f f32le -ar {RATE} -ac 1"
    data = sound.astype(np.float32).tobytes()
    for step in (f"{raw} -i - {options} -", f"-i - {raw} -"):
        command = ["ffmpeg", "-v", "error", *step.split()]
        data = subprocess.run(command, input=data, capture_output=True, check=True).stdout
    return np.resize(np.frombuffer(data, np.float32), len(sound))


def unseen_voices(corpus: Path) -> list[np.ndarray]:
    return [read_mono(path, RATE) for path in sorted(corpus.glob("timit-sample/*/*.wav"))]


@cache
def unseen_rooms(corpus: Path) -> list[np.ndarray]:
    return [each.read(RATE) for each in unseen(corpus, "rooms")]


@cache
def conditions(corpus: Path) -> dict[str, Condition]:
    return {
        "as recorded": lambda sound, _: sound,
        "a wall's echo": lambda sound, _: sound + 0.5 * np.roll(sound, 48),
        "64 ms of zeros a second": holes,
        "mains buzz": buzz,
        "a measured room": partial(in_room, unseen_rooms(corpus)),
        "-80 dBFS": i2s,
        "a cheap microphone": cheap_microphone,
        "talk half the time": partial(talk_over, unseen_voices(corpus)),
        "MP3, 32 kbit/s": partial(through_codec, "-b:a 32k -compression_level 9 -f mp3"),
        "8 kHz mu-law": partial(through_codec, "-ar 8000 -c:a pcm_mulaw -f wav"),
    }
