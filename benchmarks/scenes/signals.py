"""Synthetic sounds that are no scene. They share no code with those of training."""

import numpy as np
from scipy import signal

from benchmarks.scenes.conditions import RATE, like

CLIP = 10 * RATE
TIME = np.arange(CLIP) / RATE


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
            sounds += [noise, noise + like(np.asarray(hum), noise, -3)]
    return sounds
