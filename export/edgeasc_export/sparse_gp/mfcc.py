"""The paper's baseline features: MFCCs with two orders of deltas."""

import librosa
import numpy as np

from edgeasc.arrays import Floats
from edgeasc.features.voiced import FRAME, RATE, STEP
from edgeasc_export.sparse_gp.pools import FramePools

ORDERS = 3
MELS = 40


def mfcc_frames(samples: Floats) -> Floats:
    """(frames, 3 * MELS): each cepstrum, less its mean over the clip, and then its two deltas.

    Frame n covers the same 20 ms as the sparse front end's.
    """
    cepstra = librosa.feature.mfcc(
        y=np.pad(samples, (FRAME, 0)),
        sr=RATE,
        n_mfcc=MELS,
        n_mels=MELS,
        n_fft=FRAME,
        hop_length=STEP,
        window="hamming",
        center=False,
    )
    cepstra -= cepstra.mean(axis=1, keepdims=True)
    deltas = [librosa.feature.delta(cepstra, width=5, order=n, mode="nearest") for n in (1, 2)]
    return np.stack([cepstra, *deltas], axis=1).reshape(ORDERS * MELS, -1).T


def pooled_mfcc(pools: FramePools, dimension: int) -> Floats:
    """The mean and deviation of the first `dimension` features in each pool."""
    values = pools.frames[:, :dimension].astype(np.float32)
    mean, square = (pools.sums(each) / pools.sizes[:, None] for each in (values, values**2))
    return np.hstack([mean, np.sqrt(np.maximum(square - mean**2, 0))], dtype=np.float32)
