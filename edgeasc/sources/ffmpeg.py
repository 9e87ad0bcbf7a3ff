"""Files through ffmpeg, with each piece of audio at the time that its container gives it."""

import json
import os
import shutil
import subprocess
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import IO, Any, cast

import numpy as np

from edgeasc.errors import EdgeascError
from edgeasc.files import fingerprint
from edgeasc.sources import pipes
from edgeasc.sources.audio import Piece, block_samples

DAMAGED = "it is damaged part of the way through, and the rest cannot be found"
# Timestamps jitter by less than this. Shorter losses add up until they make a gap.
LEAST_GAP_SECONDS = 0.1
_MOST_TRAILER_BYTES = 2**16
_WARM_UP_SECONDS = 1
_PLAYLISTS = ("concat", "dash", "hls", "imf")
# No packet has a timestamp: ffmpeg counts those that it finds.
_UNTIMED = ("aac", "ac3", "eac3", "mp3")
# They can be joined end to end, and their timestamps then start again.
_JOINABLE = ("mpeg", "mpegts", "ogg")
_TAGS = (b"ID3", b"TAG", b"APETAGEX")
# Each frame comes as a line of text that holds its time and size, and then as its samples.
_FRAMES = ["-codec:a", "pcm_f32le", "-f", "tee"]
_FRAMES += ["[f=framecrc:flush_packets=1]pipe:1|[f=f32le:flush_packets=1]pipe:1"]
# Take an AVI's times from its index, and do not close up the long pauses of a transport stream.
_KEEP_TIMESTAMPS = ["-fflags", "+sortdts", "-dts_delta_threshold", "86400"]
_FILL_PAUSES = "aresample=async=1:min_hard_comp=0.01:first_pts=0"


@dataclass(frozen=True)
class Track:
    """A file's default audio track."""

    path: str
    version: str
    container: str
    is_alone: bool
    index: int
    codec: str
    rate: int
    channels: int
    stated_seconds: float
    sample_format: str
    bits: int
    """Of a lossless codec's samples, or else 0. So is `bit_rate` where it is not stated."""
    bit_rate: int
    has_more_talk: bool
    """The file has other audio tracks, or subtitles."""


@dataclass
class _Packets:
    """What a pass over a track's packets shows, without decoding them."""

    seconds: float = 0.0
    end_byte: int = 0
    in_order: bool = True
    losses: list[tuple[float, float]] = field(default_factory=list)
    """When, by ffmpeg's count, packets are missing from an untimed file, and their seconds."""


def is_installed() -> bool:
    return bool(shutil.which("ffmpeg") and shutil.which("ffprobe"))


@contextmanager
def _run(program: str, path: str, before: list[str], after: list[str]) -> Iterator[IO[bytes]]:
    command = [program, "-v", "quiet", "-protocol_whitelist", "file", *before, "-i", f"file:{path}"]
    with subprocess.Popen([*command, *after], stdout=subprocess.PIPE, process_group=0) as process:
        try:
            yield cast(IO[bytes], process.stdout)
            if process.wait():
                raise EdgeascError(DAMAGED)
        finally:
            process.kill()


def probe(path: str) -> Track:
    if not is_installed():
        raise EdgeascError(
            "it is not plain WAV, FLAC, Ogg, MP3 or AIFF; other formats, and joined or damaged "
            "files, need ffmpeg, which is not installed (apt install ffmpeg)"
        )
    return _probe(os.path.realpath(path), fingerprint(path))


@lru_cache(64)
def _probe(path: str, version: str) -> Track:
    try:
        with _run("ffprobe", path, ["-show_format", "-show_streams", "-of", "json"], []) as output:
            found: dict[str, Any] = json.loads(output.read().decode(errors="replace"))
    except ValueError:
        raise EdgeascError("it is not audio, or it is damaged: use WAV, FLAC or M4A") from None
    if found["format"]["format_name"] in _PLAYLISTS:
        raise EdgeascError("it is not audio but a playlist: name the files that it lists")
    if not (streams := [each for each in found["streams"] if each.get("channels")]):
        raise EdgeascError("it is not audio, and has no audio track")
    stream = max(streams, key=lambda each: each["disposition"]["default"])
    return Track(
        path,
        version,
        found["format"]["format_name"],
        found["format"]["nb_streams"] == 1,
        stream["index"],
        stream.get("codec_name", ""),
        int(stream["sample_rate"]),
        stream["channels"],
        float(found["format"].get("duration", 0)),
        stream.get("sample_fmt", ""),
        int(stream.get("bits_per_raw_sample", 0)),
        int(stream.get("bit_rate", 0)),
        sum(each["codec_type"] in ("audio", "subtitle") for each in found["streams"]) > 1,
    )


def _packets(track: Track, *options: str) -> Iterator[tuple[float, float, int, int]]:
    """Each packet's time, seconds, size and position."""
    query = ["-select_streams", str(track.index), "-of", "csv=p=0", *options]
    query += ["-show_entries", "packet=pts_time,duration_time,size,pos"]
    with _run("ffprobe", track.path, query, []) as lines:
        for row in (line.split(b",") for line in lines if b"," in line and b"N/A" not in line):
            yield float(row[0]), float(row[1]), int(row[2]), int(row[3])


def _true_packets(track: Track) -> Iterator[tuple[float, float, int, int]]:
    """AAC's parser gives positions as if the bytes that its demuxer skipped had not been there."""
    skips, skipped, end = [], 0, None
    unparsed = _packets(track, "-fflags", "noparse") if track.container == "aac" else ()
    for _, _, size, position in unparsed:
        if end is not None and position > end:
            skips.append((end - skipped, skipped := skipped + position - end))
        end = position + size
    skipped = 0
    for time, seconds, size, position in _packets(track):
        while skips and skips[0][0] <= position:
            _, skipped = skips.pop(0)
        yield time, seconds, size, position + skipped


@lru_cache(64)
def _scan(track: Track) -> _Packets:
    found, clock, last, counted = _Packets(), 0.0, 0, 0
    largest_frame = max(1500, 800 * track.channels)  # MP3's, and AAC's.
    for time, seconds, size, position in _true_packets(track):
        step = position - last if found.seconds else 0
        # Damage takes up as many bytes as the audio that was there.
        lost = step * found.seconds / counted - seconds if counted else 0
        if track.container not in _UNTIMED or lost < 3 * seconds or step < largest_frame:
            counted += step
        elif not any(tag in _read_at(track.path, last, 4096) for tag in _TAGS):
            found.losses.append((found.seconds, lost))
        found.in_order &= time > clock - 1
        found.seconds += seconds
        found.end_byte = position + 3 * size  # A cut leaves part of one more.
        clock, last = time, position
    return found


def decode(track: Track, rate: int, channels: int, start: int) -> Generator[Piece]:
    """The track's audio, from sample `start` or earlier."""
    seek = max(start // rate - _WARM_UP_SECONDS, 0)
    must_scan = track.container in _UNTIMED or (seek and track.container in _JOINABLE)
    packets = _scan(track) if must_scan else _Packets()
    if packets.losses or not packets.in_order:
        seek = 0
    before = [*_KEEP_TIMESTAMPS, "-nostdin", "-max_error_rate", "1"]
    before += ["-ss", str(seek)] if seek else []
    after = ["-map", f"0:{track.index}", "-ar", str(rate), "-ac", str(channels)]
    if track.codec.startswith("amr"):  # What ffmpeg cannot decode of it are pauses, and no loss.
        length = max(_scan(track).seconds - seek, 0)
        after += ["-af", f"{_FILL_PAUSES},apad=whole_dur={length}"]
    losses, lost = packets.losses[::-1], 0.0
    first = end = seek * rate
    data, most = bytearray(), block_samples(rate, channels)
    with _run("ffmpeg", track.path, before, [*after, *_FRAMES]) as output:
        pipes.enlarge(output.fileno())
        for line in (line for line in output if not line.startswith(b"#")):
            _, _, timestamp, _, size, *_ = line.split(b",")
            time = seek + int(timestamp) / rate
            while losses and losses[-1][0] <= time + LEAST_GAP_SECONDS / 10:
                lost += losses.pop()[1]
            gap = time + lost - end / rate > LEAST_GAP_SECONDS
            if gap or end - first >= most:
                yield first, np.frombuffer(data, np.float32).reshape(-1, channels)
                first, data = round((time + lost) * rate) if gap else end, bytearray()
            data += output.read(int(size))
            end = first + len(data) // (4 * channels)
    yield first, np.frombuffer(data, np.float32).reshape(-1, channels)
    # A demuxer that gives up at damage reports success.
    early = track.is_alone and end / rate < track.stated_seconds - 1
    if early and not only_zeros_from(track.path, _scan(track).end_byte + _MOST_TRAILER_BYTES):
        raise EdgeascError(DAMAGED)


def only_zeros_from(path: str, position: int) -> bool:
    """After a power cut, a file may end in room that was never written."""
    while data := _read_at(path, position, 2**20):
        if data.strip(b"\0"):
            return False
        position += len(data)
    return True


def _read_at(path: str, position: int, count: int) -> bytes:
    with Path(path).open("rb") as file:
        return os.pread(file.fileno(), count, position)
