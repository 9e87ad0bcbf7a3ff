"""What the shipped network and scene model learn from, given the project's corpus."""

from collections import Counter
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import soundfile
from numpy.random import Generator
from tqdm import trange

from edgeasc.arrays import Floats
from edgeasc.inference.graph import open_session
from edgeasc.sources.file import read_mono
from edgeasc_export import augment
from edgeasc_export.cache import cached
from edgeasc_export.datasets import Recording, load_dataset
from edgeasc_export.scenes import strangers
from edgeasc_export.scenes.alterations import TalkOver, other_link, small_microphone
from edgeasc_export.scenes.distillation import Lessons, joined, make_lessons
from edgeasc_export.scenes.features import Augmentation
from edgeasc_export.scenes.mixtures import Source, Sources
from edgeasc_export.scenes.network import DistilledNetwork
from edgeasc_export.scenes.profiles import Profile, edge
from edgeasc_export.scenes.strangers import RATE

TABLES = {
    "places": "places/places.csv",
    "events": "esc50/esc50.csv",
    "music": "music/music.csv",
    "speech": "speech/speech.csv",
}
BATCHES, MIXTURES_PER_BATCH = 200, 500
STRANGERS_PER_MAKER = 400
YAMNET_WINDOW = 15_600
# The classes of ESC-50 that stand for a scene.
EVENTS = {
    "home": ("clock_tick", "keyboard_typing", "vacuum_cleaner", "washing_machine"),
    "night": ("crickets", "frog"),
    "park": ("chirping_birds", "crow"),
    "rain": ("rain", "thunderstorm"),
    "transport": ("train",),
    "water": ("sea_waves",),
    "wind": ("wind",),
}
ROOMS, ROOM_SECONDS = 24, 10


def recordings(corpus: Path, kind: str) -> list[Recording]:
    """ESC-50 numbers its groups as Freesound does, and shares some with the places."""
    prefix = "freesound-" if kind == "events" else ""
    listed = load_dataset(corpus / TABLES[kind])
    return [replace(each, group=prefix + each.group) for each in listed]


def shippable(listed: list[Recording]) -> list[Recording]:
    return [each for each in listed if each.columns["ship"] == "yes"]


def load_sources(corpus: Path) -> Sources:
    sources: dict[str, list[Source]] = {}
    for kind in TABLES:
        listed = shippable(recordings(corpus, kind))
        sizes = Counter(each.label for each in listed)
        sources[kind] = []
        for each in listed:
            audio = read_mono(each.path, RATE)
            loud = np.flatnonzero(np.abs(audio) > 1e-5)  # Many clips are padded.
            # A label with few recordings has each drawn more often.
            turns = round((max(sizes.values()) / sizes[each.label]) ** 0.5)
            sources[kind] += [Source(each.group, audio[loud[0] : loud[-1]])] * turns
    random = np.random.default_rng(0)
    makers = (strangers.tones, strangers.music, strangers.hiss) * STRANGERS_PER_MAKER
    return sources | {"strangers": [Source("", make(3 * RATE, random)) for make in makers]}


def lessons(corpus: Path, yamnet: Path, kept: Path | None) -> Lessons:
    """`kept` is a folder for finished batches. Empty it after a change to the corpus or code."""
    session = open_session(yamnet.read_bytes())
    sources = cache(partial(load_sources, corpus))

    def teacher(sound: Floats) -> tuple[Floats, Floats]:
        feed = {"waveform": sound[None, :YAMNET_WINDOW]}
        scores, embedding = session.run(["scores", "embedding"], feed)
        # Roots keep the faint classes, which say most about a background, from being lost.
        return np.cbrt(scores[0]), np.sqrt(embedding[0])

    def batch(number: int) -> Lessons:
        return make_lessons(sources(), teacher, MIXTURES_PER_BATCH, number)

    numbers = trange(BATCHES, desc="Mixing", disable=None)
    return joined([cached(kept, ("lessons", n), partial(batch, n)) for n in numbers])


def events(corpus: Path) -> list[Recording]:
    """Each class is one group, and so counts as much as one place."""
    places = {each.group for each in recordings(corpus, "places")}
    scenes = {event: scene for scene, names in EVENTS.items() for event in names}
    return [
        replace(each, label=scenes[each.label], group=each.label, fold=None)
        for each in shippable(recordings(corpus, "events"))
        if each.label in scenes and each.group not in places
    ]


def _voices(corpus: Path) -> list[Path]:
    return [each.path for each in shippable(recordings(corpus, "speech"))]


def _conversation(floor: Floats, voices: list[Path], random: Generator) -> Floats:
    """Utterances, with the rooms that they were recorded in, over `floor`."""
    talk = np.zeros(0, np.float32)
    while len(talk) < len(floor):
        voice = read_mono(voices[int(random.integers(len(voices)))], RATE)
        pause = np.zeros(int(random.exponential(1.5) * RATE), np.float32)
        talk = np.concatenate((talk, augment.at_level(voice, random.uniform(-12, 0)), pause))
    talk = augment.reverberate(talk[: len(floor)], RATE, random)
    return augment.add_noise(talk, floor, snr_db=random.uniform(8, 30))


def rooms(corpus: Path, folder: Path) -> list[Recording]:
    """Write hiss, alone and under talk, into `folder`: as examples of home, it is not weather."""
    random, voices = np.random.default_rng(1), _voices(corpus)
    listed = []
    for kind in ("quiet-room", "talk-room"):
        for number in range(ROOMS):
            sound = strangers.hiss(ROOM_SECONDS * RATE, random)
            if kind == "talk-room":
                sound = _conversation(sound, voices, random)
            path = folder / f"{kind}-{number}.wav"
            soundfile.write(path, augment.at_level(sound, -50), RATE, "PCM_24")
            # Each kind is two groups, and so counts as much as two places.
            listed.append(Recording(path, "home", f"{kind}-{number % 2}"))
    return listed


def profile(corpus: Path, network: DistilledNetwork | None = None) -> Profile:
    plain = edge(network)
    talk = TalkOver(_voices(corpus))
    more: list[Augmentation] = [talk, other_link, small_microphone, small_microphone]
    # Cross-validation would choose a harder margin, which suffers more from other equipment.
    return replace(plain, augmentations=(*plain.augmentations, *more)).with_svm(
        C=2, max_support=450
    )
