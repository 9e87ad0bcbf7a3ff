"""Audio files and pipes, read in blocks."""

import os
import shutil
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path
from typing import IO, Protocol

import numpy as np
import soundfile

from edgeasc.arrays import Floats
from edgeasc.errors import DAMAGED_AUDIO, EdgeascError
from edgeasc.features.front_end import MAX_RATE, MIN_RATE
from edgeasc.features.pcm import MAX_CHANNELS, to_mono
from edgeasc.sources import mp3, ogg, wav

_SUFFIXES = (
    "3gp aac aif aifc aiff amr au caf flac m4a mp3 mp4 oga ogg opus rf64 sph w64 wav wave webm wma"
)
AUDIO_SUFFIXES = frozenset(f".{suffix}" for suffix in _SUFFIXES.split())
RAW_FORMATS = tuple(wav.RAW_ENCODINGS)
MAX_BLOCK_VALUES = 2**20
_MOST_TAG_BYTES = 2**22
_PLAIN_CONTAINERS = ("AIFF", "AU", "CAF")


@dataclass(frozen=True)
class RawFormat:
    """How to read PCM that has no header."""

    rate: int
    channels: int = 1
    encoding: str = "s16le"


class Audio(Protocol):
    rate: int
    channels: int
    live: bool
    """It is a pipe, whose audio may still be in the making."""

    @property
    def ready(self) -> int:
        """If it is `live`, at least this many samples can be read without waiting."""

    def read(self, count: int) -> Floats:
        """The next `count` samples, (n, channels); fewer only at the end, and then none."""


class _ForwardOnly(soundfile.SoundFile):
    def seekable(self) -> bool:
        # Otherwise soundfile seeks after every read, which garbles MP3 and fails in cut-off FLAC.
        return False


class _Decoded:
    """Any format that libsndfile knows, to the end of what can be decoded."""

    live = False
    ready = 0

    def __init__(self, file: soundfile.SoundFile, descriptor: int, name: str) -> None:
        self._file, self._descriptor, self._name = file, descriptor, name
        self.rate, self.channels = file.samplerate, file.channels
        self._ended = False

    def read(self, count: int) -> Floats:
        block = np.full((0 if self._ended else count, self.channels), np.nan, np.float32)
        try:
            return self._file.read(len(block), out=block)
        except soundfile.LibsndfileError as error:
            if not _only_zeros_follow(self._descriptor):
                raise EdgeascError(f"cannot read {self._name}: {DAMAGED_AUDIO}") from error
            self._ended = True
            return block[~np.isnan(block[:, 0])]


def _only_zeros_follow(descriptor: int) -> bool:
    """After a power cut, a file may end in room that was never written."""
    position = os.lseek(descriptor, 0, os.SEEK_CUR)
    while data := os.pread(descriptor, 2**20, position):
        if data.strip(b"\0"):
            return False
        position += len(data)
    return True


@contextmanager
def open_audio(path: str | PathLike[str], raw: RawFormat | None = None) -> Iterator[Audio]:
    """Open a file, or standard input for "-"."""
    name = "standard input" if path == "-" else os.fspath(path)
    with ExitStack() as stack:
        try:
            audio = _open(path, raw, name, stack)
            _check(audio.rate, audio.channels)
        except FileNotFoundError as error:
            raise EdgeascError(f"cannot read {name}: no such file; check the path") from error
        except OSError as error:
            raise EdgeascError(
                f"cannot read {name}: {error.strerror}; name a readable file"
            ) from error
        except soundfile.LibsndfileError as error:
            raise EdgeascError(
                f"cannot read {name}: {error.error_string.rstrip('.')}; convert it to WAV or FLAC"
            ) from error
        except EdgeascError as error:
            raise EdgeascError(f"cannot read {name}: {error}") from error
        yield audio


def _check(rate: int, channels: int) -> None:
    if not (MIN_RATE <= rate <= MAX_RATE and 1 <= channels <= MAX_CHANNELS):
        raise EdgeascError(
            f"{channels} channels at {rate} Hz are not supported: "
            f"use 1 to {MAX_CHANNELS} channels at {MIN_RATE} to {MAX_RATE} Hz"
        )


def _open(path: str | PathLike[str], raw: RawFormat | None, name: str, stack: ExitStack) -> Audio:
    if path == "-" and sys.stdin is None:
        raise EdgeascError("it is closed: pipe audio into it, or name a file")
    # Standard input gets a reader of its own, never closed: a thread may be blocked in it at exit.
    stream: IO[bytes] = (
        os.fdopen(sys.stdin.fileno(), "rb", closefd=False)
        if path == "-"
        else stack.enter_context(Path(path).open("rb"))  # noqa: SIM115
    )
    if stream.isatty():
        raise EdgeascError("it is a terminal: pipe audio into it, or name a file")
    live = not stream.seekable()
    if raw:
        _check(raw.rate, raw.channels)
        return wav.WavStream(stream, wav.raw_header(**asdict(raw)), name, live=live)
    header = wav.read_header(stream)
    if header and header.block_coded and (live or _outruns_header(stream, header)):
        return wav.WavStream(stream, header, name, live=live)
    if live:
        raise EdgeascError(
            "no WAV header came: a pipe must carry WAV, or headerless PCM with --raw and --rate"
        )
    if not os.fstat(stream.fileno()).st_size:
        raise EdgeascError("it is empty: record or copy it again")
    if ogg.is_damaged(stream.fileno()):
        raise EdgeascError(DAMAGED_AUDIO)
    os.lseek(stream.fileno(), 0, os.SEEK_SET)
    try:
        # libsndfile closes the descriptor that it is given, even when it fails.
        file = stack.enter_context(_ForwardOnly(os.dup(stream.fileno())))
    except soundfile.LibsndfileError:
        file = None
    if file is None or _ffmpeg_reads_more(file, stream.fileno()):
        from edgeasc.sources.transcode import transcode

        return stack.enter_context(transcode(stream, name))
    if file.format == "MP3" and not mp3.states_length(stream.fileno()):
        pipe = stack.enter_context(mp3.as_pipe(stream.fileno()))
        file = stack.enter_context(_ForwardOnly(os.dup(pipe)))
    if file.format in _PLAIN_CONTAINERS and file.subtype in wav.SUBTYPES:
        _check(file.samplerate, file.channels)
        # libsndfile has left the descriptor at the first sample.
        samples = stack.enter_context(os.fdopen(os.dup(stream.fileno()), "rb"))
        if _outruns_header(samples, header := wav.header_like(file)):
            return wav.WavStream(samples, header, name, live=False)
    return _Decoded(file, stream.fileno(), name)


def _ffmpeg_reads_more(file: soundfile.SoundFile, descriptor: int) -> bool:
    """libsndfile ends at the first join, and gives up on the uneven Opus that ffmpeg writes."""
    is_joined = {"MP3": mp3.is_joined, "OGG": ogg.is_joined}.get(file.format)
    if not (is_joined and is_joined(descriptor)):
        return file.subtype == "OPUS" and bool(shutil.which("ffmpeg"))
    if not shutil.which("ffmpeg"):
        raise EdgeascError(
            "it is several recordings joined, which need ffmpeg (apt install ffmpeg)"
        )
    return True


def _outruns_header(file: IO[bytes], header: wav.Header) -> bool:
    end = min(file.tell() + (header.data_bytes or 0), os.fstat(file.fileno()).st_size)
    following = os.pread(file.fileno(), _MOST_TAG_BYTES, end)
    return not (header.data_bytes and wav.is_trailer(following) and not wav.START.search(following))


def blocks(audio: Audio, seconds: float = 8.0) -> Iterator[Floats]:
    """The rest of `audio`, a block at a time."""
    count = min(int(seconds * audio.rate), MAX_BLOCK_VALUES // audio.channels)
    while len(block := audio.read(count)):
        yield block


def read_mono(path: str | PathLike[str], rate: int) -> Floats:
    """A whole file in memory, (n,), at `rate` Hz."""
    import soxr

    with open_audio(path) as audio:
        samples = np.concatenate([np.zeros(0, np.float32), *map(to_mono, blocks(audio))])
        return samples if audio.rate == rate else soxr.resample(samples, audio.rate, rate)


def _raise(error: OSError) -> None:
    raise error


def find_audio(
    folder: Path,
    suffixes: Collection[str] = AUDIO_SUFFIXES,
    onerror: Callable[[OSError], None] = _raise,
) -> list[Path]:
    """The audio files at any depth under `folder`, sorted, without hidden files and folders."""
    found = []
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True, onerror=onerror):
        if (real := Path(parent).resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        paths = (Path(parent, name) for name in names if not name.startswith("."))
        found += [path for path in paths if path.suffix.lower() in suffixes]
    return sorted(found)
