"""Synthetic household sounds, over the hiss of one room."""

import numpy as np
from noises import RATE, noise

from edgeasc import Engine


def room(seconds, seed=0):
    white = np.random.default_rng([seed, 1]).normal(size=int(seconds * RATE))
    return (5e-4 * np.convolve(white, np.ones(8) / 3, "same")).astype(np.float32)


def _times(seconds):
    return np.arange(int(seconds * RATE)) / RATE


def pump(seconds, seed=0):
    """A motor's hum, and a rattle eleven times a second."""
    t = _times(seconds)
    hum = sum(np.sin(2 * np.pi * 147 * order * t) / order for order in range(1, 9))
    rattle = noise("mid", seconds, seed)
    rattle *= (t * 11 % 1 < 0.3) / rattle.std()
    return (0.02 * (hum + 2 * rattle) + room(seconds, seed)).astype(np.float32)


def gong(seconds, seed=0):
    """One stroke, after half a second."""
    t = np.maximum(_times(seconds) - 0.5, 0)
    pitch = np.random.default_rng(seed).uniform(0.99, 1.01)
    partials = sum(np.sin(2 * np.pi * hz * pitch * t) for hz in (410, 1_130, 2_210, 3_660))
    return (0.05 * partials * np.exp(-5 * t) + room(seconds, seed)).astype(np.float32)


def smoke_alarm(seconds, seed=0):
    """The standard pattern: three beeps of half a second, and a pause."""
    t = _times(seconds)
    beeps = np.sin(2 * np.pi * 3_150 * t) * (t % 1 < 0.5) * (t % 4 < 3)
    return (0.1 * beeps + room(seconds, seed)).astype(np.float32)


def times_on(model, label, *parts):
    """When `label` is on, in seconds, as `parts` are played one after the other."""
    decisions = Engine(sound_model=model).push(np.concatenate(parts))
    return [each.t for each in decisions if label in each.sounds]


def is_one_run(times):
    return len(times) > 0 and set(np.diff(times)) <= {0.25}
