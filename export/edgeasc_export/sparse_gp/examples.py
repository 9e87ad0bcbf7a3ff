"""Training examples: pieces of recordings, as they are and as a device in a room hears them."""

from collections.abc import Iterator, Sequence
from itertools import compress
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from tqdm import tqdm

from edgeasc.arrays import Floats
from edgeasc.features.voiced import RATE
from edgeasc.sources.file import read_mono
from edgeasc.timing import HOPS_PER_SECOND
from edgeasc_export import augment
from edgeasc_export.sparse_gp.pools import FramePools, spectra, voiced_pools

HOP = RATE // HOPS_PER_SECOND
PIECE = 4 * RATE
# The classifier keeps a few hundred hops, so more audio than this would only cost time.
MAX_PIECES = 1_500
MAX_PIECES_A_FILE_AMONG_MANY = 12
FEWEST_VERSIONS = 300
MAX_ROUNDS = 10
SPEEDS = (0.6, 1.6)
# A hop of a speech recording counts as speech if it is voiced, and near the loudest one.
LEAST_VOICED_FRAMES = 3
SPEECH_RANGE_DB = 25


def read_pieces(paths: Sequence[Path], rng: Generator, *, speech: bool) -> list[Floats]:
    """Up to `MAX_PIECES` pieces of about 4 s that hold sound, shared out between the files."""
    chosen = rng.permutation(len(paths))[:MAX_PIECES]
    share = max(MAX_PIECES // max(len(paths), 1), MAX_PIECES_A_FILE_AMONG_MANY)
    name = "Reading speech" if speech else "Reading other sounds"
    pieces: list[Floats] = []
    for index in tqdm(chosen, name, unit="file", disable=None):
        samples = read_mono(paths[index], RATE)
        cut = np.split(samples, range(PIECE, len(samples) - RATE, PIECE))
        usable = [piece for piece in cut if len(piece) >= HOP and np.ptp(piece) > 0]
        if speech and usable:  # A long pause would pass the room's hum off as speech.
            usable = list(compress(usable, _near_loudest(np.array([p.var() for p in usable]))))
        pieces += [piece - piece.mean() for piece in _some(usable, share, rng)]
        if len(pieces) > 2 * MAX_PIECES:
            pieces = _some(pieces, MAX_PIECES, rng)
    return _some(pieces, MAX_PIECES, rng)


def speech_examples(
    pieces: Sequence[Floats], backgrounds: Sequence[Floats], rng: Generator
) -> Iterator[FramePools]:
    """The hops in which someone speaks. Pauses are found before any noise is added."""
    for piece in tqdm(pieces, "Analysing speech", unit="piece", disable=None):
        frames = spectra(piece)
        powers = piece[: len(frames) * HOP].reshape(-1, HOP).var(axis=1)
        speaking = _near_loudest(powers)
        speaking &= frames.any(axis=-1).sum(axis=1) >= LEAST_VOICED_FRAMES
        rounds = range(_rounds(pieces))
        for version in [frames, *(spectra(_in_a_room(piece, backgrounds, rng)) for _ in rounds)]:
            pools = voiced_pools(version)
            yield pools.only(speaking[pools.hops])


def other_examples(pieces: Sequence[Floats], rng: Generator) -> Iterator[FramePools]:
    """The hops that have a fundamental and no speech, with hum and beeps added to any set."""
    for piece in tqdm(pieces, "Analysing other sounds", unit="piece", disable=None):
        yield voiced_pools(spectra(piece))
        for _ in range(_rounds(pieces)):
            # Another speed gives other notes, so few recordings cover many pitches.
            shifted = augment.change_speed(piece, augment.log_uniform(rng, *SPEEDS))
            yield voiced_pools(spectra(_in_a_room(shifted, pieces, rng)))
    for _ in range(max(len(pieces), FEWEST_VERSIONS) // 4):
        drone = augment.mains_hum(RATE, RATE, rng) if rng.random() < 0.6 else _beep(rng)
        yield voiced_pools(spectra(_in_a_room(drone, [], rng) if rng.random() < 0.6 else drone))


def _near_loudest(powers: Floats) -> NDArray[np.bool_]:
    return powers >= powers.max() * 10 ** (-SPEECH_RANGE_DB / 10)


def _some(pieces: list[Floats], count: int, rng: Generator) -> list[Floats]:
    return [pieces[index] for index in rng.permutation(len(pieces))[:count]]


def _rounds(pieces: Sequence[Floats]) -> int:
    """Few recordings are each heard in more rooms."""
    return min(FEWEST_VERSIONS // len(pieces) + 1, MAX_ROUNDS)


def _beep(rng: Generator) -> Floats:
    phase = 2 * np.pi * augment.log_uniform(rng, 70, 3_500) * np.arange(RATE) / RATE
    tone = np.sin(phase).astype(np.float32)
    return augment.overdrive(tone, RATE, rng)


def _in_a_room(samples: Floats, backgrounds: Sequence[Floats], rng: Generator) -> Floats:
    if rng.random() < 0.6:
        samples = augment.reverberate(samples, RATE, rng)
    if backgrounds and rng.random() < 0.4:
        background = np.resize(backgrounds[rng.choice(len(backgrounds))], len(samples))
        samples = augment.add_noise(samples, background, snr_db=rng.uniform(10, 30))
    hiss = augment.coloured_noise(len(samples), rng, exponent=rng.uniform(0, 2))
    samples = augment.add_noise(samples, hiss, snr_db=rng.uniform(8, 45))
    return augment.microphone(samples, RATE, rng, narrow=0)
