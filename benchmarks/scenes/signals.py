"""What scene models are tested with. None of it shares code or voices with their training."""

import subprocess
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from edgeasc_export.datasets import Recording
from numpy.random import Generator
from scipy import signal

from edgeasc.sources.file import read_mono

RATE, SOURCE_RATE = 16_000, 22_050
CLIP = 10 * RATE
TIME = np.arange(CLIP) / RATE
# ffmpeg's options, by the name of the condition.
CODECS = {
    "MP3, 32 kbit/s": (".mp3", "-b:a", "32k", "-compression_level", "7"),
    "Opus, 24 kbit/s": (".opus", "-b:a", "24k", "-compression_level", "1"),
    "8 kHz mu-law": (".wav", "-ar", "8000", "-c:a", "pcm_mulaw"),
}

Alter = Callable[[np.ndarray, Generator], np.ndarray]


def _like(sound: np.ndarray, other: np.ndarray, decibels: float) -> np.ndarray:
    return sound * other.std() / sound.std() * 10 ** (decibels / 20)


def cheap_microphone(sound: np.ndarray, random: Generator) -> np.ndarray:
    """200 Hz to 6 kHz, a tilt of up to 3 dB an octave, and white noise 25 dB down."""
    band = signal.butter(4, (200, 6_000), "bandpass", fs=RATE, output="sos")
    octaves = np.log2(np.linspace(0, RATE / 2, 257).clip(100) / 1_000)
    gains = 10 ** (random.uniform(-3, 3) * octaves / 20)
    tilt = signal.firwin2(129, np.linspace(0, 1, 257), gains)
    heard = signal.oaconvolve(signal.sosfilt(band, sound), tilt, "same")
    return _like(heard + _like(random.normal(size=len(heard)), heard, -25), sound, 0)


def talk_over(voices: Sequence[np.ndarray], sound: np.ndarray, random: Generator) -> np.ndarray:
    """Five seconds of speech in every ten, 0 to 12 dB over the scene."""
    mixed = sound.copy()
    for clip in mixed[: len(mixed) // CLIP * CLIP].reshape(-1, CLIP):
        talk = np.concatenate([voices[index] for index in random.integers(len(voices), size=4)])
        start = random.integers(CLIP // 2)
        clip[start : start + CLIP // 2] += _like(talk[: CLIP // 2], clip, random.uniform(0, 12))
    return mixed


def _write(path: Path, sound: np.ndarray) -> None:
    soundfile.write(path, sound / max(np.abs(sound).max(), 1), RATE, "PCM_16")


def conditions(
    places: Sequence[Recording], corpus: Path, folder: Path
) -> dict[str, list[Recording]]:
    """The places as they are, and altered copies in `folder`. Those that it holds are kept."""
    voices = [read_mono(path, RATE) for path in sorted(corpus.glob("timit-sample/*/*.wav"))]
    alterations: dict[str, Alter] = {
        "20 dB quieter": lambda sound, _: sound / 10,
        "cheap microphone": cheap_microphone,
        "talk half the time": partial(talk_over, voices),
    }
    found = {"as recorded": list(places)}
    for name in [*alterations, *CODECS]:
        suffix, *options = CODECS.get(name, (".wav",))
        (own := folder / name.replace("/", "")).mkdir(parents=True, exist_ok=True)
        found[name] = [replace(e, path=own / f"{n}{suffix}") for n, e in enumerate(places)]
        for number, (place, copy) in enumerate(zip(places, found[name], strict=True)):
            if copy.path.exists():
                continue
            if name in CODECS:
                raw = ["-f", "f32le", "-ar", str(SOURCE_RATE), "-i", "-"]
                samples = read_mono(place.path, SOURCE_RATE).tobytes()
                command = ["ffmpeg", "-v", "error", *raw, *options, str(copy.path)]
                subprocess.run(command, input=samples, check=True)
            else:
                sound = read_mono(place.path, RATE)
                _write(copy.path, alterations[name](sound, np.random.default_rng(number)))
    return found


def tones() -> list[np.ndarray]:
    """Sines, square waves, telephone pairs, beeps and sweeps."""
    phases = [2 * np.pi * hz * TIME for hz in (100, 220, 440, 1_000, 2_000, 3_100, 4_400, 6_000)]
    sounds = [np.sin(phase) for phase in phases]
    sounds += [signal.square(phase) for phase in phases[:4]]
    sounds += [np.sin(phase) + np.sin(1.73 * phase) for phase in phases[1:5]]
    sounds += [np.sin(phase) * (TIME % 0.5 < 0.25) for phase in phases[2:7]]
    sounds += [signal.chirp(TIME % span, 100, span, 7_000, "logarithmic") for span in (1, 3, 10)]
    return [0.1 * sound for sound in sounds]


def hisses() -> list[np.ndarray]:
    """White, pink, brown and band-limited noise, alone and with hum, from -70 to -40 dBFS."""
    random = np.random.default_rng(0)
    hz = np.fft.rfftfreq(CLIP, 1 / RATE).clip(20)
    shapes = [hz**0, hz**-0.5, hz**-1, (hz > 200) & (hz < 6_000), 1 / (1 + hz / 3_000)]
    hum = sum(np.sin(2 * np.pi * 50 * order * TIME) / order for order in (1, 2, 3, 5))
    sounds = []
    for shape in shapes:
        for dbfs in (-70, -60, -50, -40):
            noise = np.fft.irfft(np.fft.rfft(random.normal(size=CLIP)) * shape)
            noise *= 10 ** (dbfs / 20) / noise.std()
            sounds += [noise, noise + _like(np.asarray(hum), noise, -3)]
    return sounds


def written(label: str, sounds: Sequence[np.ndarray], folder: Path) -> list[Recording]:
    (own := folder / label).mkdir(parents=True, exist_ok=True)
    listed = [Recording(own / f"{number}.wav", label, label) for number in range(len(sounds))]
    for recording, sound in zip(listed, sounds, strict=True):
        _write(recording.path, sound)
    return listed
