"""Writing an input's audio to a new WAV file, for `record`."""

import itertools
import os
import time
from pathlib import Path

import soundfile

from edgeasc.errors import EdgeascError
from edgeasc.files import create_private, make_private_folder
from edgeasc.sources.source import AudioBlock

# WAV holds 4 GiB.
MOST_BYTES = 2**32 - 2**24


class WavRecorder:
    """Leaves out the first `delay` seconds, and then keeps `seconds`."""

    def __init__(self, folder: Path, seconds: float, delay: float) -> None:
        self._folder = folder
        self._file: soundfile.SoundFile | None = None
        self.delay, self.seconds_left = delay, seconds
        self.path: Path | None = None
        self.seconds = 0.0
        self.skips = 0

    def push(self, block: AudioBlock) -> None:
        if self.delay > 0:
            self.delay -= len(block.samples) / block.rate
            return
        file = self._file = self._file or self._create(block)
        room = MOST_BYTES // (3 * file.channels) - file.frames
        wanted = min(round(self.seconds_left * block.rate), room)
        try:
            file.write(samples := block.samples[:wanted])
        except (soundfile.LibsndfileError, AssertionError) as error:  # The latter is a short write.
            raise EdgeascError(f"cannot write more of {self.path}: is the disk full?") from error
        self.seconds = file.frames / block.rate
        self.seconds_left = (wanted - len(samples)) / block.rate
        self.skips += block.overrun

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _create(self, block: AudioBlock) -> soundfile.SoundFile:
        make_private_folder(self._folder)
        stamp = time.strftime("%Y%m%d-%H%M%S")
        suffixes = itertools.chain([""], (f"-{n}" for n in itertools.count(2)))
        path = next(filter(create_private, (self._folder / f"{stamp}{n}.wav" for n in suffixes)))
        try:
            # As bytes, because soundfile cannot encode a name that is not UTF-8.
            name, channels = os.fsencode(path), block.samples.shape[1]
            file = soundfile.SoundFile(name, "w", block.rate, channels, "PCM_24")
        except soundfile.LibsndfileError as error:
            path.unlink()
            raise EdgeascError(f"cannot write {path}: is the disk full?") from error
        self.path = path
        return file
