"""All that a real installation may do to sound, from the room to the converter."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from numpy.random import Generator

from edgeasc.arrays import Floats
from edgeasc_export.augment import equipment
from edgeasc_export.augment.levels import add_noise, at_level, level_db, log_uniform
from edgeasc_export.augment.noise import mains_hum, usb_whine
from edgeasc_export.augment.rooms import convolve, reverberate, shorten, wall_echo

type Augmentation = Callable[[Floats, int, Generator], Floats]
"""From mono samples and their rate to as many altered ones."""


def interference(samples: Floats, rate: int, rng: Generator) -> Floats:
    """With mains buzz or USB whine, 8 to 35 dB down."""
    make = mains_hum if rng.random() < 0.7 else usb_whine
    return add_noise(samples, make(len(samples), rate, rng), snr_db=rng.uniform(8, 35))


def _some_microphone(samples: Floats, rate: int, rng: Generator) -> Floats:
    kinds: list[Augmentation] = [
        equipment.microphone,
        equipment.cheap_microphone,
        equipment.telephone,
    ]
    return kinds[rng.choice(len(kinds), p=[0.4, 0.4, 0.2])](samples, rate, rng)


# In the order that sound meets them, each with its chance.
_STAGES: tuple[tuple[Augmentation, float], ...] = (
    (wall_echo, 0.25),
    (_some_microphone, 0.4),
    (interference, 0.2),
    (equipment.overdrive, 0.04),
    (equipment.noise_suppression, 0.06),
    (equipment.gain_control, 0.08),
    (equipment.level_steps, 0.05),
    (equipment.codec, 0.15),
    (equipment.dropouts, 0.12),
)


@dataclass(frozen=True)
class Installation:
    """An `Augmentation` that draws a room and a chain of equipment, and keeps the level.

    `responses` are measured rooms at the audio's rate. Without any, all rooms are simulated.
    """

    responses: Sequence[Floats] = field(default=(), repr=False)
    room_chance: float = 0.4

    def __call__(self, samples: Floats, rate: int, rng: Generator) -> Floats:
        heard = self.room(samples, rate, rng) if rng.random() < self.room_chance else samples
        for stage, chance in _STAGES:
            if rng.random() < chance:
                heard = stage(heard, rate, rng)
        return at_level(heard, level_db(samples))

    def room(self, samples: Floats, rate: int, rng: Generator) -> Floats:
        if not len(self.responses) or rng.random() < 0.25:
            return reverberate(samples, rate, rng)
        response = self.responses[int(rng.integers(len(self.responses)))]
        return convolve(samples, shorten(response, rate, rt60=log_uniform(rng, 0.4, 8)))
