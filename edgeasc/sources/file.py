"""Audio files and pipes: which decoder reads each, and finding them in folders."""

import os
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import IO

import numpy as np
import soundfile

from edgeasc.arrays import Floats
from edgeasc.errors import EdgeascError
from edgeasc.features.front_end import MAX_RATE, MIN_RATE
from edgeasc.features.pcm import MAX_CHANNELS, to_mono
from edgeasc.files import StrPath
from edgeasc.sources import ffmpeg, sndfile, wav
from edgeasc.sources.audio import Audio, blocks

_AUDIO = """3g2 3ga 3gp 3gpp aac ac3 adts aif aifc aiff amr ape asf au avi awb bwf caf dss dts dv
    eac3 f4a f4v flac flv gsm m2ts m4a m4b m4r m4v mka mkv mov mp2 mp3 mp4 mpc mpeg mpg mpga mts mxf
    nut oga ogg ogv oma opus qta ra rf64 rm shn snd sph spx tak ts tta vob voc w64 wav wave weba
    webm wma wmv wv"""
_DOCUMENTS = """aup3 cfg csv db doc docx easc gif gpx htm html ini jpeg jpg json kml log md ods pdf
    phn png py rtf rttm svg textgrid toml tsv txt wrd xls xlsx xml yaml yml"""
AUDIO_SUFFIXES = frozenset(f".{suffix}" for suffix in _AUDIO.split())
_DOCUMENT_SUFFIXES = frozenset(f".{suffix}" for suffix in _DOCUMENTS.split())
RAW_FORMATS = tuple(wav.RAW_ENCODINGS)
_MOST_TAG_BYTES = 2**22
_PLAIN_CONTAINERS = ("AIFF", "AU", "CAF")


@dataclass(frozen=True)
class RawFormat:
    """How to read PCM that has no header."""

    rate: int
    channels: int = 1
    encoding: str = "s16le"


@contextmanager
def open_audio(
    path: StrPath, raw: RawFormat | None = None, *, start: float = 0.0, end: float | None = None
) -> Iterator[Audio]:
    """Open a file, or standard input for "-", to read it from `start` to `end` seconds."""
    name = "standard input" if path == "-" else os.fspath(path)
    with ExitStack() as stack:
        with _naming(name):
            audio = _open(path, raw, start, stack)
            _check(audio.rate, audio.channels)
        audio.decode = _naming(name)(audio.decode)
        audio.position = round(start * audio.rate)
        audio.end = None if end is None else round(end * audio.rate)
        yield audio


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise EdgeascError(f"cannot read {name}: no such file; check the path") from error
    except OSError as error:
        raise EdgeascError(f"cannot read {name}: {error.strerror}; name a readable file") from error
    except soundfile.LibsndfileError as error:
        raise EdgeascError(
            f"cannot read {name}: {error.error_string.rstrip('.')}; convert it to WAV or FLAC"
        ) from error
    except EdgeascError as error:
        raise EdgeascError(f"cannot read {name}: {error}") from error


def _check(rate: int, channels: int) -> None:
    if not (MIN_RATE <= rate <= MAX_RATE and 1 <= channels <= MAX_CHANNELS):
        raise EdgeascError(
            f"{channels} channels at {rate} Hz are not supported: "
            f"use 1 to {MAX_CHANNELS} channels at {MIN_RATE} to {MAX_RATE} Hz"
        )


def _open(path: StrPath, raw: RawFormat | None, start: float, stack: ExitStack) -> Audio:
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
        return wav.as_audio(stream, wav.raw_header(**asdict(raw)), live=live)
    header = wav.read_header(stream)
    if header and header.block_coded and (live or _outruns_header(stream, header)):
        return wav.as_audio(stream, header, live=live)
    if live:
        raise EdgeascError(
            "no WAV header came: a pipe must carry WAV, or headerless PCM with --raw and --rate"
        )
    if not os.fstat(stream.fileno()).st_size:
        raise EdgeascError("it is empty: record or copy it again")
    path = "/dev/stdin" if path == "-" else os.fspath(path)
    os.lseek(stream.fileno(), 0, os.SEEK_SET)
    try:
        # libsndfile closes the descriptor that it is given, even when it fails.
        file = stack.enter_context(sndfile.ForwardOnly(os.dup(stream.fileno())))
    except soundfile.LibsndfileError:
        track = ffmpeg.probe(path)
        rate, channels, seconds = track.rate, track.channels, track.stated_seconds
        pieces = ffmpeg.decode(track, rate, channels, round(start * rate))
    else:
        rate, channels, seconds = file.samplerate, file.channels, file.frames / file.samplerate
        if file.format in _PLAIN_CONTAINERS and file.subtype in wav.SUBTYPES:
            _check(rate, channels)
            # libsndfile has left the descriptor at the first sample.
            samples = stack.enter_context(os.fdopen(os.dup(stream.fileno()), "rb"))
            if _outruns_header(samples, header := wav.header_like(file)):
                return wav.as_audio(samples, header)
        pieces = sndfile.decode(file, path, round(start * rate))
    stack.enter_context(closing(pieces))
    return Audio(rate, channels, lambda count: next(pieces, None), stated_seconds=seconds)


def _outruns_header(file: IO[bytes], header: wav.Header) -> bool:
    end = min(file.tell() + (header.data_bytes or 0), os.fstat(file.fileno()).st_size)
    following = os.pread(file.fileno(), _MOST_TAG_BYTES, end)
    return not (header.data_bytes and wav.is_trailer(following) and not wav.START.search(following))


def read_mono(path: StrPath, rate: int, start: float = 0.0, end: float | None = None) -> Floats:
    """A file or a range of it in memory, (n,), at `rate` Hz, with zeros in its gaps."""
    import soxr

    with open_audio(path, start=start, end=end) as audio:
        parts, position = [np.zeros(0, np.float32)], audio.position
        for block in blocks(audio):
            parts += np.zeros(audio.position - len(block) - position, np.float32), to_mono(block)
            position = audio.position
        samples = np.concatenate(parts)
        return samples if audio.rate == rate else soxr.resample(samples, audio.rate, rate)


def duration(path: StrPath) -> float:
    """A file's real length in seconds. Only its end is decoded, unless its header overstates it."""
    with open_audio(path) as audio:
        near_end = max(audio.stated_seconds - 2, 0)
    for start in (near_end, 0):
        with open_audio(path, start=start) as audio:
            if sum(map(len, blocks(audio))):
                break
    return audio.position / audio.rate


def _raise(error: OSError) -> None:
    raise error


def find_audio(
    folder: Path,
    suffixes: Collection[str] = AUDIO_SUFFIXES,
    onerror: Callable[[OSError], None] = _raise,
    passed_over: Callable[[Path], None] = lambda path: None,
) -> list[Path]:
    """The audio files at any depth under `folder`, sorted, without hidden files and folders.

    `passed_over` hears of each other file that is not a kind of document or picture.
    """
    found = []
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True, onerror=onerror):
        if (real := Path(parent).resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        for path in (Path(parent, name) for name in sorted(names) if not name.startswith(".")):
            if path.suffix.lower() in suffixes:
                found.append(path)
            elif path.suffix.lower() not in _DOCUMENT_SUFFIXES:
                passed_over(path)
    return sorted(found)
