"""Files that libsndfile cannot read, such as phone voice memos, through ffmpeg."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from edgeasc.arrays import Floats
from edgeasc.errors import DAMAGED_AUDIO, EdgeascError
from edgeasc.sources.wav import Header, WavStream, read_header

# Containers only. ffmpeg would also follow playlists, to other files and to the network.
CONTAINERS = "mov,aac,matroska,amr,asf,ogg,mp3,flac,aiff,caf,wav,w64"
# ffmpeg skips a packet that it cannot decode, and says so in words that vary with its version.
_SKIPPED = re.compile(rb"Error while decoding|Error submitting packet to decoder|Decoding error")
# Some recorders start with a packet that is not audio, and a cut spoils the last.
_MOST_SKIPPED = 3


class _Transcoded(WavStream):
    def __init__(
        self, ffmpeg: "subprocess.Popen[bytes]", log: IO[bytes], header: Header, name: str
    ) -> None:
        super().__init__(cast(IO[bytes], ffmpeg.stdout), header, name, live=False)
        self._ffmpeg, self._log = ffmpeg, log

    def read(self, count: int) -> Floats:
        block = super().read(count)
        if count and not len(block) and (self._ffmpeg.wait() or self._skipped() > _MOST_SKIPPED):
            raise EdgeascError(f"cannot read {self._name}: {DAMAGED_AUDIO}")
        return block

    def _skipped(self) -> int:
        self._log.seek(0)
        return sum(bool(_SKIPPED.search(line)) for line in self._log)


def _log_of_skips(descriptor: int) -> IO[bytes]:
    """Kept for M4A, whose index names only audio, unless a power cut left its end unwritten."""
    is_m4a = os.pread(descriptor, 4, 4) == b"ftyp"
    if is_m4a and any(os.pread(descriptor, 512, max(os.fstat(descriptor).st_size - 512, 0))):
        return tempfile.TemporaryFile()
    return Path(os.devnull).open("r+b")


@contextmanager
def transcode(file: IO[bytes], name: str) -> Iterator[WavStream]:
    """Decode the first audio track of an open, seekable file."""
    if not (program := shutil.which("ffmpeg")):
        raise EdgeascError(
            "it is not WAV, FLAC, Ogg, MP3 or AIFF; "
            "M4A and other formats need ffmpeg, which is not installed (apt install ffmpeg)"
        )
    os.lseek(file.fileno(), 0, os.SEEK_SET)
    command = [program, "-nostdin", "-loglevel", "repeat+error"]
    command += ["-protocol_whitelist", "file", "-format_whitelist", CONTAINERS]
    command += ["-i", "/dev/stdin", "-map", "0:a:0", "-codec:a", "pcm_f32le", "-f", "wav", "-"]
    with (
        _log_of_skips(file.fileno()) as log,
        subprocess.Popen(
            command, stdin=file, stdout=subprocess.PIPE, stderr=log, process_group=0
        ) as ffmpeg,
    ):
        try:
            if not (header := read_header(cast(IO[bytes], ffmpeg.stdout))):
                raise EdgeascError(
                    "it is not audio, or it is damaged: use WAV, FLAC, Ogg, MP3, AIFF or M4A"
                )
            yield _Transcoded(ffmpeg, log, header, name)
        finally:
            ffmpeg.kill()
