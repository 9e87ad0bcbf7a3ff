import itertools

import numpy as np
import pytest
import soundfile


@pytest.fixture
def clip():
    """Write noise that no other call repeats."""
    seeds = itertools.count()

    def write(path, seconds=1):
        path.parent.mkdir(parents=True, exist_ok=True)
        noise = np.random.default_rng(next(seeds)).normal(0, 0.1, 8_000 * seconds)
        soundfile.write(path, noise, 8_000, format="WAV")
        return path

    return write
