"""New voices from recorded ones: other intonations, whispers, song, calls and instruments.

Song that may be shipped is scarce, so it is made from speech, by pitch-synchronous overlap-add.
Speech is put through the same process, so that its artefacts say nothing about the label.
"""

from functools import cache

import numpy as np
from edgeasc_export.augment import POWER_FLOOR, change_speed, equalise, log_uniform
from edgeasc_export.speech.utterances import (
    FRAMES_PER_SECOND,
    RATE,
    STEP,
    Flags,
    Utterance,
    frame_power,
    marked,
)
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import fft, ndimage, signal

from edgeasc.arrays import Floats

type Curve = NDArray[np.float64]

SHORTEST_PERIOD, LONGEST_PERIOD = RATE // 500, RATE // 65
UNVOICED_PERIOD = 80
MAJOR_SCALE = np.array([0, 2, 4, 5, 7, 9, 11])


def track_pitch(samples: Floats) -> tuple[Curve, Flags]:
    """Each frame's pitch in Hz, carried through the unvoiced ones, and whether it is voiced."""
    taper = _hann(STEP)
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(samples, STEP // 2), 2 * STEP)[::STEP]
    lags = np.arange(SHORTEST_PERIOD, LONGEST_PERIOD)
    # A compressed spectrum keeps one strong formant from passing for the pitch.
    likeness = fft.irfft(np.abs(fft.rfft(frames * taper, 3 * STEP)))
    likeness = likeness[:, lags] / (likeness[:, :1] + POWER_FLOOR)
    power = frame_power(samples)
    voiced = (likeness.max(axis=1) > 0.2) & (power > power.max() / 1000)
    if not voiced.any():
        return np.full(len(voiced), 150.0), voiced
    periods = ndimage.median_filter(lags[likeness.argmax(axis=1)][voiced], 3)
    return RATE / np.interp(np.arange(len(voiced)), np.flatnonzero(voiced), periods), voiced


@cache
def _hann(half: int) -> Floats:
    return np.hanning(2 * half + 1)[:-1].astype(np.float32)


def _source_frames(stretch: Curve) -> Curve:
    """Where each new frame lies among the old ones, once each lasts `stretch` times as long."""
    edges = np.concatenate(([0], np.cumsum(stretch)))
    return np.interp(np.arange(int(edges[-1])), edges, np.arange(len(edges)))


def _overlap_add(
    samples: Floats, pitch: Curve, voiced: Flags, source: Curve, tune: Curve
) -> Floats:
    """Rebuild `samples` so that new frame i says old frame `source[i]` at `tune[i]` Hz."""
    margin = 2 * LONGEST_PERIOD
    padded = np.pad(samples, margin)
    periods = np.rint(RATE / pitch).astype(int).tolist()
    pulses = [margin]
    while pulses[-1] < len(samples) + margin:
        period = periods[(pulses[-1] - margin) // STEP]
        first = pulses[-1] + period * 4 // 5
        pulses.append(first + int(padded[first : first + period * 2 // 5].argmax()))

    frames = np.arange(len(source))
    sung = voiced[source.astype(int)]
    cycles = np.cumsum(np.where(sung, tune, RATE / UNVOICED_PERIOD)) / FRAMES_PER_SECOND
    times = np.interp(np.arange(int(cycles[-1])), np.r_[0, cycles[:-1]], frames)
    origins = np.interp(times, frames, source)
    centres = (origins * STEP).astype(int) + margin
    nearest = np.array(pulses)[np.searchsorted(pulses, centres, side="right") - 1]
    in_vowel = sung[times.astype(int)]
    halves = np.where(in_vowel, np.take(periods, origins.astype(int)), UNVOICED_PERIOD)

    result = np.zeros(len(source) * STEP + 2 * margin, np.float32)
    places = np.rint(times * STEP).astype(int) + margin
    grains = np.column_stack((places, np.where(in_vowel, nearest, centres), halves)).tolist()
    for place, centre, half in grains:
        result[place - half : place + half] += padded[centre - half : centre + half] * _hann(half)
    return result[margin:-margin]


def _wander(frames: int, rng: Generator, *, over: int) -> Curve:
    """A random curve of about unit size that turns every `over` frames."""
    knots = rng.normal(size=frames // over + 2)
    return np.interp(np.arange(frames) / over, np.arange(len(knots)), knots)


def intone(utterance: Utterance, rng: Generator) -> Utterance:
    """Spoken higher or lower, flatter or livelier, at an uneven pace and with hesitations."""
    pitch, voiced = track_pitch(utterance.samples)
    pace = np.exp(rng.uniform(-0.3, 0.25) + 0.35 * _wander(len(pitch), rng, over=8))
    if rng.random() < 0.5:
        pace[rng.integers(len(pace)) :][:5] *= rng.uniform(2, 7)
    source = _source_frames(np.where(voiced, pace, 1))
    if not len(source):
        return utterance
    old = source.astype(int)
    middle = np.median(pitch)
    tune = middle * log_uniform(rng, 0.75, 1.4) * (pitch[old] / middle) ** rng.uniform(0.5, 1.5)
    tune *= np.exp(0.015 * _wander(len(old), rng, over=3))
    samples = _overlap_add(utterance.samples, pitch, voiced, source, np.clip(tune, 60, 550))
    return marked(samples, utterance.active[old])


def transpose(utterance: Utterance, factor: float) -> Utterance:
    """With pitch and formants `factor` times as high, at the same pace: a child, or a giant."""
    pitch, voiced = track_pitch(utterance.samples)
    source = _source_frames(np.full(len(pitch), factor))
    slowed = _overlap_add(utterance.samples, pitch, voiced, source, pitch[source.astype(int)])
    return marked(change_speed(slowed, factor), utterance.active)


def whisper(utterance: Utterance, rng: Generator) -> Utterance:
    """With noise in place of the vocal folds."""
    hz, _, spectra = signal.stft(np.pad(utterance.samples, (0, STEP)), RATE, nperseg=STEP)
    envelope = ndimage.gaussian_filter1d(np.abs(spectra), 2.5, axis=0)
    envelope *= np.minimum(hz / 900, 1)[:, None] ** 2
    _, samples = signal.istft(envelope * np.exp(2j * np.pi * rng.random(envelope.shape)))
    return marked(samples.astype(np.float32), utterance.active)


def melody(notes: NDArray[np.integer], rng: Generator, *, middle_hz: float, scoop: float) -> Curve:
    """A pitch for each frame, given the number of its note: steps, slides, drift and vibrato.

    Notes begin and end up to `scoop` semitones flat.
    """
    frames = len(notes)
    degrees = signal.lfilter([1], [1, -0.8], rng.normal(0, 1.4, notes[-1] + 1))
    octaves, steps = np.divmod(np.rint(degrees).astype(int), len(MAJOR_SCALE))
    semitones = (12.0 * octaves + MAJOR_SCALE[steps])[notes]
    rises, falls = (np.diff(notes, prepend=-1) > 0) * scoop * rng.random((2, frames)) ** 2
    semitones -= signal.lfilter([1], [1, -0.65], rises)
    semitones -= signal.lfilter([0, 1], [1, -0.55], falls[::-1])[::-1]
    semitones = ndimage.gaussian_filter1d(semitones, rng.uniform(0.3, 1.4))
    semitones += rng.uniform(0.03, 0.3) * _wander(frames, rng, over=4)
    vibrato = np.sin(2 * np.pi * rng.uniform(4.5, 7) * np.arange(frames) / FRAMES_PER_SECOND)
    semitones += vibrato * log_uniform(rng, 0.03, 0.7) * np.abs(_wander(frames, rng, over=20))
    return middle_hz * 2 ** (semitones / 12)


def sing(utterance: Utterance, rng: Generator) -> Floats:
    """With each syllable's vowel held on a note."""
    pitch, voiced = track_pitch(utterance.samples)
    loudness = ndimage.gaussian_filter1d(np.sqrt(frame_power(utterance.samples)), 1)
    syllables = np.cumsum(ndimage.minimum_filter1d(loudness, 5) == loudness)
    holds = log_uniform(rng, 0.15, 3) * rng.lognormal(0, 0.8, syllables[-1] + 1)
    nucleus = (loudness / ndimage.maximum_filter1d(loudness, 7)) ** 2
    stretch = 1 + voiced * nucleus * np.minimum(holds[syllables], 12)
    source = _source_frames(stretch * np.where(voiced, 1, 0.6))
    if not len(source):
        return utterance.samples
    old = source.astype(int)
    notes = syllables[old] + np.cumsum(rng.random(len(old)) < 0.02)
    middle_hz = np.median(pitch) ** 0.6 * 160**0.4 * log_uniform(rng, 1.1, 2.0)
    tune = melody(notes, rng, middle_hz=middle_hz, scoop=rng.uniform(0.5, 6))
    # Consonants bend a singer's pitch as they do a talker's.
    bends = (pitch / ndimage.gaussian_filter1d(pitch, 4)).clip(0.85, 1.15)
    tune *= bends[old] ** rng.uniform(0, 1)
    samples = _overlap_add(utterance.samples, pitch, voiced, source, np.clip(tune, 80, 800))
    # Singers, and those who mix them, even out the level.
    gains = (loudness.max() / (loudness[old] + 0.1 * loudness.max())) ** rng.uniform(0.2, 0.9)
    return samples * _per_sample(gains)


def call(utterance: Utterance, rng: Generator) -> Floats:
    """One vowel made into a wail, a bleat or a laugh: high, and held or said over and over."""
    pitch, voiced = track_pitch(utterance.samples)
    vowel = np.argmax(frame_power(utterance.samples) * voiced)
    length = int(log_uniform(rng, 5, 60))
    frames = np.arange(length * max(int(rng.uniform(20, 70) / length), 1))
    phase = frames % length / length
    source = np.clip(vowel + rng.uniform(0.5, 4) * (phase - 0.5), 0, len(pitch) - 1)
    tune = log_uniform(rng, 230, 650) * np.exp(
        rng.uniform(0, 0.35) * np.sin(np.pi * phase ** log_uniform(rng, 0.4, 2))
        - rng.uniform(-0.1, 0.3) * frames / len(frames)
        + log_uniform(rng, 0.005, 0.06) * _wander(len(frames), rng, over=2)
    )
    samples = _overlap_add(utterance.samples, pitch, voiced, source, tune)
    swell = np.sin(np.pi * np.minimum(phase / rng.uniform(0.5, 1), 1)).clip(0)
    return samples * _per_sample(swell ** rng.uniform(0.3, 1.5))


def _per_sample(curve: Curve) -> Floats:
    values = curve.astype(np.float32)[:, None]
    slopes = np.diff(values, axis=0, append=values[-1:])
    return (values + slopes * np.linspace(0, 1, STEP, endpoint=False, dtype=np.float32)).ravel()


def surge(samples: Floats, rng: Generator) -> Floats:
    """Whole frames of a steady sound, made to swell and fade at about the pace of syllables."""
    swell = _wander(len(samples) // STEP, rng, over=int(log_uniform(rng, 2, 30)))
    return samples * _per_sample(np.exp(rng.uniform(0.3, 1.5) * swell))


def instrument(frames: int, rng: Generator, *, beat: int, middle_hz: float) -> Floats:
    """A synthetic lead, alarm or siren: plucked or held notes through fixed resonances."""
    notes = np.cumsum((np.arange(frames) % beat == 0) & (rng.random(frames) < 0.65))
    tune = melody(notes, rng, middle_hz=middle_hz, scoop=log_uniform(rng, 0.05, 2))
    if rng.random() < 0.2:
        tune = tune[0] * np.exp(0.3 * _wander(frames, rng, over=int(rng.integers(3, 40))))
    orders = np.arange(1, max(min(RATE / 2 / tune.max(), 60), 2))
    wave = fft.irfft(
        np.r_[0, rng.lognormal(0, 0.6, len(orders)) / orders ** rng.uniform(0.4, 2)], 4096
    )
    phase = np.cumsum(_per_sample(tune * len(wave) / RATE), dtype=np.float64).astype(int)
    age = np.arange(frames) - np.searchsorted(notes, notes)
    envelope = np.exp(-age * log_uniform(rng, 0.005, 0.4)) * (
        1 - np.exp(-(age + 0.2) * log_uniform(rng, 0.3, 5))
    )
    envelope *= (rng.random(notes[-1] + 1) < 0.8)[notes]
    samples = wave.astype(np.float32).take(phase & (len(wave) - 1)) * _per_sample(envelope)
    return equalise(samples, RATE, rng, spread_db=7)
