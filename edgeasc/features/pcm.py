"""From PCM as callers hold it to clean mono float32."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edgeasc.arrays import Floats
from edgeasc.errors import EdgeascError

MAX_CHANNELS = 64
# Far over full scale, yet squares and sums of such samples stay finite in float32.
MAX_SAMPLE = 1e6
# A channel with under this share of the strongest one's power is dead.
DEAD_POWER_RATIO = 0.01
OPPOSITE_CORRELATION = -0.5


def as_float(samples: ArrayLike) -> NDArray[np.floating]:
    """PCM of shape (n,) or (n, channels), with integers scaled so that their type's range is ±1."""
    pcm = np.asarray(samples)
    if pcm is not samples and isinstance(samples, bytes | bytearray | memoryview):
        raise EdgeascError('bytes have no sample type: pass numpy.frombuffer(data, "int16")')
    if pcm.ndim != 1 and not (pcm.ndim == 2 and 0 < pcm.shape[1] <= MAX_CHANNELS):
        raise EdgeascError(
            f"samples have shape {pcm.shape}: pass (n,) or (n, channels), "
            f"with at most {MAX_CHANNELS} channels"
        )
    kind, size = pcm.dtype.kind, pcm.dtype.itemsize
    if kind == "f":
        return pcm
    if kind == "i" and size == 8 and (pcm == pcm.astype(np.int16)).all():
        size = 2  # A list of Python integers. No recorder makes 64-bit PCM.
    if kind not in "iu" or size > 4:
        raise EdgeascError(
            f"samples of type {pcm.dtype} have no known full scale: "
            "pass an array of floats, int16, int32 or 8-bit integers"
        )
    scaled = np.multiply(pcm, 2.0 ** (1 - 8 * size), dtype=np.float32)
    return scaled - 1 if kind == "u" else scaled


class NarrowSamples:
    """Hears 16-bit samples that came in an int32 array, which would otherwise be silence.

    They are taken for such until one sample needs more bits. Quiet 24-bit samples, which fill
    the upper three bytes, are told apart by their empty lowest one.
    """

    def __init__(self) -> None:
        self._fits = True

    def widen(self, samples: Floats) -> None:
        """In place, on what `as_float` made of int32."""
        self._fits = self._fits and np.abs(samples).max(initial=0) <= 2.0**-16
        if self._fits and (samples * 2.0**23 % 1).any():
            samples *= 2.0**16


def to_mono(samples: Floats) -> Floats:
    """(n,) or (n, channels) as (n,), all finite. It may be a view of `samples`."""
    return mix(samples)[0]


def mix(samples: Floats) -> tuple[Floats, list[int]]:
    """`to_mono`, and the sign with which each channel entered the average; 0 for a dead one."""
    samples = _repaired(samples)
    if samples.ndim == 1:
        return samples, [1]
    if samples.shape[1] == 1 or not len(samples):
        return samples.reshape(-1), [1]
    signs = _signs(centred(samples.T.copy()))
    live = len(signs) - signs.count(0)
    return samples @ np.array([sign / live for sign in signs], np.float32), signs


def centred(samples: Floats) -> Floats:
    """Each row without its mean."""
    return samples - np.add.reduce(samples, axis=1, keepdims=True) / samples.shape[1]


def _repaired(samples: Floats) -> Floats:
    """With zeros for NaN and infinite samples, and the rest bounded."""
    if np.vdot(samples, samples) < MAX_SAMPLE**2:
        return samples
    return np.nan_to_num(samples, posinf=0, neginf=0).clip(-MAX_SAMPLE, MAX_SAMPLE)


def _signs(channels: Floats) -> list[int]:
    powers = np.vecdot(channels, channels).tolist()
    most = max(powers)
    products = np.vecdot(channels, channels[powers.index(most)]).tolist()
    signs = []
    for product, power in zip(products, powers, strict=True):
        opposite = product < OPPOSITE_CORRELATION * (power * most) ** 0.5
        signs.append(0 if power < DEAD_POWER_RATIO * most else -1 if opposite else 1)
    # The first live channel keeps its sign, so near-equal channels do not swap it between hops.
    first = next(filter(None, signs))
    return [sign * first for sign in signs]
