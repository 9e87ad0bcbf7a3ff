"""The engine's fixed grid."""

HOPS_PER_SECOND = 4
HOP_SECONDS = 1 / HOPS_PER_SECOND
SEGMENT_SECONDS = 2 * HOP_SECONDS
RATE = 16_000
"""In Hz, of the audio that the encoder hears."""
HOP = RATE // HOPS_PER_SECOND


def hop_boundary(hops: int, rate: int) -> int:
    """The samples that `hops` hops need. Integer arithmetic, so nothing drifts at 22,050 Hz."""
    return -(-hops * rate // HOPS_PER_SECOND)
