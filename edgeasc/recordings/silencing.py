"""Copies of recordings with some spans silenced, and all else as near the original as can be."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple, cast

import numpy as np
import soundfile

from edgeasc.arrays import Floats
from edgeasc.errors import EdgeascError
from edgeasc.sources import ffmpeg, wav
from edgeasc.sources.audio import block_samples, pieces
from edgeasc.sources.file import open_audio
from edgeasc.spans import Span

_CHUNK_BYTES = 2**20
_PCM_CONTAINERS = ("WAV", "WAVEX", "RF64", "W64", "AIFF", "AU", "CAF", "NIST")
_SILENT_SAMPLES = {
    **{"PCM_U8": b"\x80", "ULAW": b"\xff", "ALAW": b"\xd5", "PCM_S8": bytes(1)},
    **{"PCM_16": bytes(2), "PCM_24": bytes(3), "PCM_32": bytes(4)},
    **{"FLOAT": bytes(4), "DOUBLE": bytes(8)},
}
_A_LAW_ZERO = 2**-12
_FLAC_SEEK_TABLE = 3
_ENCODERS = {"mp3": "libmp3lame", "opus": "libopus", "speex": "libspeex", "vorbis": "libvorbis"}


class _Layout(NamedTuple):
    container: str
    subtype: str
    rate: int
    channels: int
    first_byte: int


def write_silenced(source: Path, copy: Path, spans: Sequence[Span]) -> None:
    """Talk is never written, so a copy that a crash leaves unfinished holds none."""
    layout = _layout(source)
    if not layout and ffmpeg.probe(str(source)).has_more_talk:
        raise EdgeascError("it has several audio tracks or subtitles: save the one track alone")
    if not spans:
        shutil.copyfile(source, copy)
    elif layout and layout.container in _PCM_CONTAINERS and layout.subtype in _SILENT_SAMPLES:
        _patch(source, copy, spans, layout)
        _check_silent(copy, spans[-1])
    elif layout and layout.container == "FLAC":
        _write_flac(source, copy, spans, layout)
    else:
        _transcode(source, copy, spans)


def _layout(source: Path) -> _Layout | None:
    """None if libsndfile cannot read it."""
    with source.open("rb", buffering=0) as stream, suppress(soundfile.LibsndfileError):
        # Either way the stream is left at the first sample, even of a WAV that was never finished.
        if (header := wav.read_header(stream)) and header.block_coded:
            file = soundfile.SoundFile(header.wrap(bytes(header.block_bytes)))
        else:
            stream.seek(0)
            file = soundfile.SoundFile(os.dup(stream.fileno()))
        with file:
            return _Layout(file.format, file.subtype, file.samplerate, file.channels, stream.tell())
    return None


def _samples(span: Span, rate: int) -> tuple[int, int]:
    return round(span.start * rate), round(span.end * rate)


def _patch(source: Path, copy: Path, spans: Sequence[Span], layout: _Layout) -> None:
    """Every other byte stays, so metadata of any kind does."""
    silence = _SILENT_SAMPLES[layout.subtype] * layout.channels
    with source.open("rb") as original, copy.open("wb") as file:
        for span in spans:
            start, end = (layout.first_byte + n * len(silence) for n in _samples(span, layout.rate))
            while data := original.read(min(start - original.tell(), _CHUNK_BYTES)):
                file.write(data)
            while count := min(end - file.tell(), _CHUNK_BYTES) // len(silence):
                file.write(silence * count)
            original.seek(end)
        shutil.copyfileobj(original, file, _CHUNK_BYTES)


def _check_silent(copy: Path, last: Span) -> None:
    """Headers among the samples would shift all that follow from where `_patch` expects them."""
    with open_audio(copy, start=last.start, end=last.end) as audio:
        peak = max((np.abs(block).max() for _, block in pieces(audio)), default=0)
        if audio.position != audio.end or peak > _A_LAW_ZERO:
            raise EdgeascError("it is several recordings joined: give them one by one")


def _silenced(source: Path, spans: Sequence[Span]) -> Iterator[Floats]:
    """The file's blocks, with zeros in `spans` and in its gaps."""
    with open_audio(source) as audio:
        ranges = np.array([_samples(span, audio.rate) for span in spans])
        position, most = 0, block_samples(audio.rate, audio.channels)
        for first, block in pieces(audio):
            for start in range(position, first, most):
                yield np.zeros((min(first - start, most), audio.channels), np.float32)
            position = first + len(block)
            for start, end in ranges[(ranges[:, 1] > first) & (ranges[:, 0] < position)] - first:
                block[max(start, 0) : end] = 0
            yield block


def _write_flac(source: Path, copy: Path, spans: Sequence[Span], layout: _Layout) -> None:
    """New frames under the old metadata. Its 24 bits at most are exact in float32."""
    form = layout.rate, layout.channels, layout.subtype
    with tempfile.TemporaryFile(dir=copy.parent) as encoded:
        try:
            with soundfile.SoundFile(os.dup(encoded.fileno()), "w", *form, format="FLAC") as file:
                for block in _silenced(source, spans):
                    file.write((block * 2**31).astype(np.int32))
        except (soundfile.LibsndfileError, AssertionError) as error:  # The latter is a short write.
            raise EdgeascError("FLAC could not be written: is the disk full?") from error
        with source.open("rb") as original, copy.open("wb") as result:
            start = original.read(_CHUNK_BYTES * 16).index(b"fLaC")  # An ID3 tag may come first.
            original.seek(0)
            result.write(original.read(start + 4))
            encoded.seek(4)
            old, new = _flac_metadata(original), _flac_metadata(encoded)
            blocks = [new[0], *(each for each in old[1:] if each[0] != _FLAC_SEEK_TABLE)]
            for index, (kind, body) in enumerate(blocks, start=1):
                is_last = index == len(blocks)
                result.write(bytes([kind | is_last << 7]) + len(body).to_bytes(3) + body)
            shutil.copyfileobj(encoded, result, _CHUNK_BYTES)


def _flac_metadata(file: IO[bytes]) -> list[tuple[int, bytes]]:
    """Each block's type and body. The first describes the frames that follow them."""
    blocks = []
    while head := file.read(4):
        blocks.append((head[0] & 0x7F, file.read(int.from_bytes(head[1:]))))
        if head[0] & 0x80:
            break
    return blocks


def _transcode(source: Path, copy: Path, spans: Sequence[Span]) -> None:
    """The same codec and tags, with any picture or video as it is."""
    track = ffmpeg.probe(str(source))
    with open_audio(source) as audio:
        raw = f"-f f32le -ar {audio.rate} -ac {audio.channels} -i pipe:0"
    if track.sample_format.startswith(("s32", "s64", "dbl")) and not 0 < track.bits <= 24:
        raise EdgeascError("its samples have over 24 bits: convert it to WAV")
    coding = ["-c:a", _ENCODERS.get(track.codec, track.codec)]
    if track.codec == "vorbis":  # Its encoder refuses many bit rates.
        coding += ["-q:a", "7"]
    elif track.bits:
        coding += ["-sample_fmt", track.sample_format, "-bits_per_raw_sample", str(track.bits)]
    elif track.bit_rate:
        coding += ["-b:a", str(track.bit_rate)]
    tags = f"-map_metadata 0 -map_metadata:s:a 0:s:{track.index}"
    command = ["ffmpeg", "-v", "quiet", "-y", "-protocol_whitelist", "file", "-i"]
    command += [f"file:{track.path}", *f"{raw} -map 1:a -map 0:v? -c:v copy {tags}".split()]
    command += [*coding, f"file:{copy}"]
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, process_group=0) as process,
        suppress(BrokenPipeError),
        cast(IO[bytes], process.stdin) as pipe,
    ):
        pipe.writelines(block.tobytes() for block in _silenced(source, spans))
    if process.returncode:
        raise EdgeascError(f"ffmpeg could not write it as {track.codec}: convert it to WAV or FLAC")
