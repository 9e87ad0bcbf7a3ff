"""Whether an input that delivers audio is dead or clipping."""

from collections import deque

import numpy as np

from edgeasc.arrays import Floats
from edgeasc.timing import HOPS_PER_SECOND

# Under the rounding noise of a 16-bit converter, and the hiss of any microphone.
DEAD_DBFS = -110.0
DEAD_HOPS = 2 * HOPS_PER_SECOND
# Quieter audio cannot clip as often as `CLIPPED_SHARE`, and is not searched.
LOUD_DBFS = -30.0
FULL_SCALE = 0.99
CLIPPED_SHARE = 0.01
# One slammed door is no fault. Once reported, it lasts until the whole window is clean.
CLIPPED_HOPS = HOPS_PER_SECOND
WINDOW_HOPS = 5 * HOPS_PER_SECOND

ADVICE = {
    "dead": "delivers a constant signal: check its wiring, its mute switch and --channel",
    "clipping": "is clipping: lower its gain, for example with alsamixer",
}


class Health:
    def __init__(self) -> None:
        self.state = "ok"
        self._flat_hops = 0
        self._clipped: deque[bool] = deque(maxlen=WINDOW_HOPS)

    def push(self, samples: Floats, levels: list[float]) -> str:
        """Take the block, (n, channels), that completed hops with these levels in dBFS."""
        clipped = max(levels) > LOUD_DBFS and _clips(samples)
        for level in levels:
            self._flat_hops = self._flat_hops + 1 if level <= DEAD_DBFS else 0
            self._clipped.append(clipped and level > LOUD_DBFS)
        if self._flat_hops >= DEAD_HOPS:
            self.state = "dead"
        elif sum(self._clipped) >= (1 if self.state == "clipping" else CLIPPED_HOPS):
            self.state = "clipping"
        else:
            self.state = "ok"
        return self.state


def _clips(samples: Floats) -> bool:
    if samples.min() > -FULL_SCALE and samples.max() < FULL_SCALE:
        return False
    # A dead channel may sit at full scale.
    moving = samples[:, np.ptp(samples, axis=0) > 0]
    return bool(((np.abs(moving) >= FULL_SCALE).mean(axis=0) >= CLIPPED_SHARE).any())
