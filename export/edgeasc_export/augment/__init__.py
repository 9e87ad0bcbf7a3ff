"""Rooms, equipment, noise and synthetic sounds, for training the encoder and every head.

Each function takes mono float32, leaves it untouched, and draws only from the `rng` it is given.
"""

from edgeasc_export.augment.equipment import (
    cheap_microphone,
    codec,
    dropouts,
    equalise,
    gain_control,
    level_steps,
    microphone,
    mu_law,
    noise_suppression,
    overdrive,
    sixteen_bit,
    telephone,
)
from edgeasc_export.augment.installation import Augmentation, Installation, interference
from edgeasc_export.augment.levels import (
    POWER_FLOOR,
    add_noise,
    at_level,
    change_speed,
    level_db,
    log_uniform,
    power,
)
from edgeasc_export.augment.noise import coloured_noise, mains_hum, usb_whine
from edgeasc_export.augment.rooms import convolve, reverberate, room_response, shorten, wall_echo
from edgeasc_export.augment.synthetic import beeps, hiss, music, tones

__all__ = [
    "POWER_FLOOR",
    "Augmentation",
    "Installation",
    "add_noise",
    "at_level",
    "beeps",
    "change_speed",
    "cheap_microphone",
    "codec",
    "coloured_noise",
    "convolve",
    "dropouts",
    "equalise",
    "gain_control",
    "hiss",
    "interference",
    "level_db",
    "level_steps",
    "log_uniform",
    "mains_hum",
    "microphone",
    "mu_law",
    "music",
    "noise_suppression",
    "overdrive",
    "power",
    "reverberate",
    "room_response",
    "shorten",
    "sixteen_bit",
    "telephone",
    "tones",
    "usb_whine",
    "wall_echo",
]
