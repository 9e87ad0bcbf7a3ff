"""A network stream, through ffmpeg."""

import re
import shutil
import struct
import time
from contextlib import suppress
from dataclasses import replace

import numpy as np

from edgeasc.arrays import Floats
from edgeasc.errors import EdgeascError
from edgeasc.features.front_end import MAX_RATE, MIN_RATE
from edgeasc.features.pcm import MAX_CHANNELS
from edgeasc.sources.child import Child
from edgeasc.sources.source import AudioBlock, InputLost, Source, Timing
from edgeasc.timing import HOPS_PER_SECOND

# Streams come in bursts, so a late block is no sign of loss until it is as late as a stall.
TIMING = Timing(timeout=10.0, jitter=10.0, longest_pause=4.0, bursts=True)
# A playlist's parts are up to ten seconds long, and may come that far apart.
PLAYLIST_TIMEOUT = 30.0
# What a server sends at once when it is opened is the recent past, and is taken as one block.
MOST_PAST_SECONDS = 30
MOST_PAST_VALUES = 2**21
LULL_SECONDS = 0.1
MAX_URL_BYTES = 3000

# Of ffmpeg's formats, Sun audio has the simplest header that gives the rate and the channels.
_HEADER = struct.Struct(">16xII8x")
_OUTPUT = "-map 0:a:0 -map_metadata -1 -codec:a pcm_f32be -flush_packets 1 -f au pipe:1"
# The URL goes in a playlist on standard input: every user can read a command line.
_INPUT = "-nostdin -loglevel error -analyzeduration 1 -f concat -safe 0"
# What streams are built on. Not "file": a server's playlist must not reach our files.
_PROTOCOLS = "pipe,tcp,udp,tls,http,https,httpproxy,rtp,srtp,crypto,ffrtmphttp,ffrtmpcrypt"
_SCHEME = r"[A-Za-z][\w+.-]+:"


def public_part(url: str) -> str:
    """The scheme, host and port. Cameras put passwords in paths and queries too."""
    clear = re.fullmatch(rf"({_SCHEME}//)(?:[^/?#]*@)?([^/?#@]*)(?:[/?#][^@]*)?", url)
    return clear[1] + clear[2] if clear else "the URL"


class UrlStream(Source):
    def __init__(self, url: str, *, timeout: float | None = None) -> None:
        scheme, colon, rest = url.strip().partition(":")
        self._url = url = scheme.lower() + colon + rest
        if not re.match(_SCHEME, url) or not url.isprintable():
            raise EdgeascError(
                "the URL must be one line that starts like rtsp:// or http://; "
                "for a file, use edgeasc replay"
            )
        if len(url.encode()) > MAX_URL_BYTES:
            raise EdgeascError(f"the URL is too long: the limit is {MAX_URL_BYTES} bytes")
        if not (program := shutil.which("ffmpeg")):
            raise EdgeascError("a URL needs ffmpeg: run sudo apt install ffmpeg")
        self.name = public_part(url)
        timeout = timeout or (PLAYLIST_TIMEOUT if ".m3u8" in url else TIMING.timeout)
        self.timing = replace(TIMING, timeout=timeout, jitter=timeout)
        protocols = f"{_PROTOCOLS},{scheme.lower()}"
        self._command = [program, *_INPUT.split(), "-protocol_whitelist", protocols]
        self._command += ["-i", "pipe:0", *_OUTPUT.split()]
        self._child: Child | None = None
        self._format: tuple[int, int] | None = None
        self._opened = False
        self._frames = 0
        """The size of the block that has partly come."""

    def start(self) -> None:
        self._child, self._format = Child(self._command), None
        self._opened, self._frames = False, 0
        quoted = self._url.replace("'", r"'\''")
        # So that ffmpeg ends by itself if the daemon is killed during a stall.
        limit = "timeout" if self._url.startswith("rtsp") else "rw_timeout"
        playlist = (
            f"ffconcat version 1.0\nfile '{quoted}'\n"
            "option rtsp_flags prefer_tcp\noption allowed_media_types audio\n"
            "option analyzeduration 500000\n"
            f"option {limit} {round(3e6 * self.timing.timeout)}\n"
        )
        with suppress(BrokenPipeError), self._child.stdin as stdin:
            stdin.write(playlist.encode())

    def read(self, wait: float, due: int) -> AudioBlock | None:
        assert self._child
        try:
            if self._format is None:
                if header := self._child.read(_HEADER.size, wait):
                    self._format = _HEADER.unpack(header)
                return None
            rate, channels = self._format
            if not (MIN_RATE <= rate <= MAX_RATE and 1 <= channels <= MAX_CHANNELS):
                raise InputLost(f"{channels} channels at {rate} Hz are not supported")
            if self._opened:
                # Sleep through the packets that make up a hop, instead of waking for each.
                lacking = self._child.lacking(4 * (self._frames or due) * channels)
                time.sleep(pause := min(lacking / (4 * channels * rate), wait))
                samples = self._take(due, wait - pause)
            else:
                samples = self._take_past(rate, channels, wait)
        except EOFError:
            raise InputLost(self._reason(self._child.last_words())) from None
        return None if samples is None else AudioBlock(samples, rate, time.monotonic())

    def _take(self, frames: int, wait: float) -> Floats | None:
        assert self._child and self._format
        self._frames, channels = self._frames or frames, self._format[1]
        if (data := self._child.read(4 * self._frames * channels, wait)) is None:
            return None
        self._frames = 0
        return np.frombuffer(data, ">f4").astype(np.float32).reshape(-1, channels)

    def _take_past(self, rate: int, channels: int, wait: float) -> Floats | None:
        frames = rate // HOPS_PER_SECOND
        if (first := self._take(frames, wait)) is None:
            return None
        self._opened, parts, deadline = True, [first], time.monotonic() + wait
        most = min(MOST_PAST_SECONDS * rate, MOST_PAST_VALUES // channels) // frames
        with suppress(EOFError):  # The next read meets it again.
            while len(parts) < most and time.monotonic() < deadline:
                if (part := self._take(frames, LULL_SECONDS)) is None:
                    break
                parts.append(part)
        return np.concatenate(parts)

    def stop(self) -> None:
        if self._child:
            self._child.kill()
            self._child = None

    def _reason(self, lines: list[str]) -> str:
        """The cause that ends ffmpeg's last line, without any part of the URL."""
        if any("trailing '?'" in line for line in lines):
            return "the stream has no audio"
        line = lines[-1].strip()
        reason = re.sub(r"^\[.*?\] ", "", line.replace(self._url, self.name).rpartition(": ")[2])
        private = set(re.findall(r"\w+", self._url)) - set(re.findall(r"\w+", self.name))
        reason = re.sub(r"\w+", lambda word: "***" if word[0] in private else word[0], reason)
        return reason or "the stream ended"
