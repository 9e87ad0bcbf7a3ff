"""Files through libsndfile, which starts at once but knows no timestamps.

Where it stops early or drops audio, ffmpeg takes over.
"""

import os
from collections.abc import Generator, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import numpy as np
import soundfile

from edgeasc.sources import ffmpeg
from edgeasc.sources.audio import Piece, block_samples

# In these, libsndfile passes over damage without a word, and stops where two files were joined.
_LOSSY = ("MP3", "OGG")
# Up to this size, decoding such a file at once to check its length is quicker than starting ffmpeg.
_MOST_CHECKED_VALUES = 2**22
_MOST_TAG_BYTES = 512


class ForwardOnly(soundfile.SoundFile):
    def seekable(self) -> bool:
        # Otherwise soundfile seeks after every read, which garbles MP3 and fails in cut-off FLAC.
        return False


def decode(file: ForwardOnly, path: str, start: int) -> Generator[Piece]:
    """The audio of a file that was opened by its descriptor, from sample `start` or earlier."""
    position = 0
    if file.format in _LOSSY and ffmpeg.is_installed():
        if file.frames * file.channels <= _MOST_CHECKED_VALUES:
            with _without_stderr() if file.format == "MP3" else nullcontext():
                samples, _ = _read(file, file.frames)
            if len(samples) == file.frames and _is_at_end(file, path):
                yield 0, samples
                return
    else:
        try:
            position = file.seek(min(start, file.frames)) if start else 0
        except soundfile.LibsndfileError:  # It is cut short or damaged there, or cannot seek.
            with ForwardOnly(os.open(path, os.O_RDONLY)) as afresh:
                yield from decode(afresh, path, 0)
            return
        failed = False
        while not failed:
            samples, failed = _read(file, block_samples(file.samplerate, file.channels))
            if not len(samples):
                break
            yield position, samples
            position += len(samples)
        dropped = file.format == "OGG" and position < file.frames < 2**62
        if not dropped and (_is_at_end(file, path) or not (failed or file.format in _LOSSY)):
            return
    yield from ffmpeg.decode(
        ffmpeg.probe(path), file.samplerate, file.channels, max(start, position)
    )


def _read(file: ForwardOnly, count: int) -> tuple[np.ndarray, bool]:
    """Up to `count` samples, and whether an error ended them."""
    if (file.format, file.subtype) == ("WAV", "PCM_16"):  # NumPy converts these faster.
        pcm = file.read(count, "int16", always_2d=True)
        return np.multiply(pcm, 2.0**-15, dtype=np.float32), False
    block = np.full((count, file.channels), np.nan, np.float32)
    try:
        return file.read(count, out=block), False
    except soundfile.LibsndfileError:
        return block[~np.isnan(block[:, 0])], True


@contextmanager
def _without_stderr() -> Iterator[None]:
    """The MP3 decoder writes its complaints there, and has no setting against it."""
    with os.fdopen(os.dup(2), "wb") as kept, Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(kept.fileno(), 2)


def _is_at_end(file: ForwardOnly, path: str) -> bool:
    return ffmpeg.only_zeros_from(path, os.lseek(file.name, 0, os.SEEK_CUR) + _MOST_TAG_BYTES)
