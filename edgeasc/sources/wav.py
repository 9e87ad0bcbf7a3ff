"""WAV as a stream, for where libsndfile would trust a wrong length: pipes and unfinished files."""

import io
import re
import struct
from dataclasses import dataclass
from typing import IO, cast

import soundfile

from edgeasc.arrays import Floats
from edgeasc.errors import EdgeascError
from edgeasc.sources import pipes
from edgeasc.sources.audio import Audio, Piece

START = re.compile(rb"(RIFF|RIFX|RF64)....WAVE", re.DOTALL)
START_BYTES = 12
MAX_HEADER_BYTES = 64 * 2**20
MAX_CHUNKS = 1000
PCM, MS_ADPCM, FLOAT, A_LAW, MU_LAW, IMA_ADPCM, EXTENSIBLE = 1, 2, 3, 6, 7, 0x11, 0xFFFE
BLOCK_CODECS = (PCM, MS_ADPCM, FLOAT, A_LAW, MU_LAW, IMA_ADPCM, EXTENSIBLE)
RAW_ENCODINGS = {
    "s16le": (PCM, 16),
    "s24le": (PCM, 24),
    "s32le": (PCM, 32),
    "f32le": (FLOAT, 32),
    "u8": (PCM, 8),
}
SUBTYPES = {
    "PCM_16": (PCM, 16),
    "PCM_24": (PCM, 24),
    "PCM_32": (PCM, 32),
    "FLOAT": (FLOAT, 32),
    "DOUBLE": (FLOAT, 64),
    "ALAW": (A_LAW, 8),
    "ULAW": (MU_LAW, 8),
}
# What may follow the audio: a tag, another file, or a chunk of under 64 MiB, after a pad byte.
_TRAILER = re.compile(
    rb"\0?(ID3[\2-\4]|TAG|APETAGEX|RIF[FX]|RF64|[\w ]{4}(...[\0-\3]|\0...))", re.DOTALL
)
TRAILER_BYTES = 9


@dataclass(frozen=True)
class Header:
    order: str
    """`struct`'s byte order."""
    format_chunk: bytes
    data_bytes: int | None
    """As declared. A recorder that was cut off, or that writes to a pipe, gets it wrong."""

    @property
    def block_coded(self) -> bool:
        """Any run of whole blocks can be decoded alone."""
        return struct.unpack_from(f"{self.order}H", self.format_chunk)[0] in BLOCK_CODECS

    @property
    def block_bytes(self) -> int:
        channels, align, bits = struct.unpack_from(f"{self.order}2xH8xHH", self.format_chunk)
        return max(align, channels * -(-bits // 8), 1)

    @property
    def coding(self) -> tuple[str, bytes]:
        """Equal for files whose samples can be read as one run."""
        return self.order, self.format_chunk.rstrip(b"\0")

    def wrap(self, data: bytes) -> io.BytesIO:
        """A whole WAV file that holds `data`."""

        def chunk(name: bytes, body: bytes) -> bytes:
            return name + struct.pack(f"{self.order}I", len(body)) + body + bytes(len(body) % 2)

        body = b"WAVE" + chunk(b"fmt ", self.format_chunk) + chunk(b"data", data)
        return io.BytesIO(chunk(b"RIFX" if self.order == ">" else b"RIFF", body))


def raw_header(*, rate: int, channels: int, encoding: str) -> Header:
    """The header that headerless PCM would have."""
    return _header("<", rate, channels, *RAW_ENCODINGS[encoding], frames=None)


def header_like(file: soundfile.SoundFile) -> Header:
    """The header that the samples of an AIFF, AU or CAF file would have."""
    order = "<" if file.endian == "LITTLE" else ">"
    return _header(order, file.samplerate, file.channels, *SUBTYPES[file.subtype], file.frames)


def _header(
    order: str, rate: int, channels: int, codec: int, bits: int, frames: int | None
) -> Header:
    align = channels * bits // 8
    chunk = struct.pack(f"{order}HHIIHH", codec, channels, rate, rate * align, align, bits)
    return Header(order, chunk, frames and frames * align)


def read_header(stream: IO[bytes], start: bytes = b"") -> Header | None:
    """Read on from `start` to the first sample. None if the stream is not WAV."""
    start += stream.read(START_BYTES - len(start))
    if not START.match(start):
        return None
    order = ">" if start.startswith(b"RIFX") else "<"
    chunks: dict[bytes, bytes] = {}
    room = MAX_HEADER_BYTES
    for _ in range(MAX_CHUNKS):
        if len(head := stream.read(8)) < 8:
            break
        name, size = struct.unpack(f"{order}4sI", head)
        if name == b"data" and len(chunks.get(b"fmt ", b"")) >= 16:
            if b"ds64" in chunks:
                size = int.from_bytes(chunks[b"ds64"][8:16], "little")
            return Header(order, chunks[b"fmt "], size)
        if (room := room - size) < 0:
            break
        chunks[name] = stream.read(size + size % 2)
    raise EdgeascError(
        "its WAV header is damaged or cut off before any audio: record or copy it again"
    )


def metadata(file: IO[bytes], most_bytes: int) -> dict[bytes, bytes]:
    """The start of each chunk of a seekable file, before the audio or after it."""
    chunks: dict[bytes, bytes] = {}
    file.seek(0)
    if not START.match(start := file.read(START_BYTES)):
        return chunks
    for _ in range(MAX_CHUNKS):
        if len(head := file.read(8)) < 8:
            break
        name, size = struct.unpack(">4sI" if start.startswith(b"RIFX") else "<4sI", head)
        if name == b"data" and b"ds64" in chunks:
            size = int.from_bytes(chunks[b"ds64"][8:13], "little")
        end = file.tell() + size
        chunks.setdefault(name, file.read(min(size, most_bytes)))
        file.seek(end + size % 2)
    return chunks


def is_trailer(following: bytes) -> bool:
    """Whether the bytes after the declared end are something other than more audio."""
    return len(following) < TRAILER_BYTES - 1 or _TRAILER.match(following) is not None


def _next_header(stream: IO[bytes], seen: bytes) -> Header | None:
    """Pass over tags to the first sample of a further file, as after `cat a.wav b.wav`."""
    room = MAX_HEADER_BYTES
    while room > 0 and (ahead := cast(io.BufferedReader, stream).peek()):
        if found := START.search(seen + ahead):
            stream.read(found.end() - len(seen))
            return read_header(stream, found[0])
        seen = (seen + stream.read(len(ahead)))[1 - START_BYTES :]
        room -= len(ahead)
    return None


def as_audio(stream: IO[bytes], header: Header, *, live: bool = False) -> Audio:
    samples = _Samples(stream, header)
    if live:
        pipes.enlarge(stream.fileno())
    return Audio(
        samples.rate, samples.channels, samples.decode, waiting=samples.waiting if live else None
    )


class _Samples:
    """Reads to the real end of the audio. libsndfile decodes it, some blocks at a time."""

    def __init__(self, stream: IO[bytes], header: Header) -> None:
        self._stream, self._header = stream, header
        block, self.rate = self._decode(bytes(header.block_bytes))
        self._block_samples, self.channels = max(len(block), 1), block.shape[1]
        self._position = 0
        self._declared = header.data_bytes
        self._peeked = b""
        self._ended = False

    def waiting(self) -> int:
        # Keep clear of the bytes that `_bytes` peeks at.
        waiting = max(pipes.waiting_bytes(self._stream.fileno()) - TRAILER_BYTES, 0)
        return waiting // self._header.block_bytes * self._block_samples

    def decode(self, count: int) -> Piece | None:
        size = self._header.block_bytes
        data = self._bytes(-(-count // self._block_samples) * size)
        if not (whole := len(data) // size):
            return None
        samples = self._decode(data[: whole * size])[0][: whole * self._block_samples]
        self._position += len(samples)
        return self._position - len(samples), samples

    def _decode(self, data: bytes) -> tuple[Floats, int]:
        return soundfile.read(self._header.wrap(data), dtype="float32", always_2d=True)

    def _bytes(self, count: int) -> bytes:
        data, self._peeked = self._peeked, b""
        while self._declared is not None and len(data) + self._declared < count:
            data += self._stream.read(self._declared)
            following = self._stream.read(TRAILER_BYTES)
            if is_trailer(following):
                data = data[: len(data) - len(data) % self._header.block_bytes]
                self._begin_next_file(following)
            else:
                data, self._declared = data + following, None
        if len(data) > count or self._ended:
            self._peeked = data[count:]
            return data[:count]
        if self._declared is not None:
            self._declared -= count - len(data)
        return data + self._stream.read(count - len(data))

    def _begin_next_file(self, following: bytes) -> None:
        try:
            header = _next_header(self._stream, following)
        except EdgeascError:  # It was cut off before any audio.
            header = None
        if header and header.coding != self._header.coding:
            raise EdgeascError(
                "it is several recordings joined, in different formats: give them one by one"
            )
        self._declared, self._ended = (header.data_bytes if header else None), not header
