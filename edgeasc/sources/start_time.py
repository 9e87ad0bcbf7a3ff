"""When a recording began, from its metadata or else its name."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from pathlib import Path
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from edgeasc.errors import EdgeascError
from edgeasc.files import StrPath
from edgeasc.sources import wav

_MOST_METADATA_BYTES = 2**16
_DATE = r"(?P<year>(?:19|20)\d\d)[-_:. ]?(?P<month>\d\d)[-_:. ]?(?P<day>\d\d)"
_TIME = r"(?P<hour>\d\d)[-_:. ]?(?P<minute>\d\d)[-_:. ]?(?P<second>\d\d)"
_OFFSET = r"(?P<offset>Z(?![A-Za-z])|[+-](?:0?\d|1[0-4]):?(?:00|15|30|45)(?![\d.]))"
_ISO = rf"(?<!\d){_DATE}[-T_$ ]?{_TIME}(?P<fraction>\.\d+)?(?!\d)(?:[_( ]?{_OFFSET})?"
_GUANO = re.compile(rf"^\s*Timestamp\s*:\s*{_ISO}", re.MULTILINE)
_AUDIOMOTH_COMMENT = re.compile(
    rf"Recorded at {_TIME}(?P<fraction>\.\d+)? (?P<day>\d\d)/(?P<month>\d\d)/(?P<year>\d{{4}}) "
    r"\((?P<offset>UTC[^)]*)\)"
)
# AudioMoth's names, which are in UTC unless it was set up otherwise. The last is Unix time.
_AUDIOMOTH_NAME = re.compile(r"([0-9A-F]{16}_)?\d{8}_\d{6}")
_AUDIOMOTH_HEX_NAME = re.compile(r"(?!\d+$)[56][0-9A-F]{7}")
_AUDIOMOTH_TRIGGERED_NAME = re.compile(r"(.*\d{8}_\d{6}|[56][0-9A-F]{7})T")
_SOUNDTRAP_NAME = re.compile(r"\d+\.(\d{12})")
_BEXT_ORIGINATION, _BEXT_TIME_REFERENCE = slice(320, 338), slice(338, 346)


def recording_start(path: StrPath, zone: tzinfo | None = None) -> datetime | None:
    """None if the file does not say. A time that it gives without a zone is in `zone`.

    Without either, the result is naive, which Python takes for this machine's time.
    """
    path = Path(path)
    # An AudioMoth leaves the quiet parts out of these, so their seconds are not real ones.
    if _AUDIOMOTH_TRIGGERED_NAME.fullmatch(path.stem):
        return None
    found = [each for each in (*_in_metadata(path), _in_name(path.stem, zone)) if each]
    if not found:
        return None
    # A second source may add the zone to the same reading of the clock.
    start, clock = found[0], found[0].replace(tzinfo=None)
    agreeing = (
        each for each in found if abs(each.replace(tzinfo=None) - clock).total_seconds() < 2
    )
    return start.replace(tzinfo=next((each.tzinfo for each in agreeing if each.tzinfo), zone))


def parse_zone(text: str) -> tzinfo:
    """A name such as Europe/Berlin, or an offset such as +10, -03:30 or UTC+2."""
    offset = re.fullmatch(
        r"(?:UTC|GMT|Z)?(?:([+-])(\d\d?)(?::?([ 0-5]\d))?)?", text.strip().upper()
    )
    try:
        if not (offset and offset[0]):
            return ZoneInfo(text.strip())
        size = timedelta(hours=int(offset[2] or 0), minutes=int(offset[3] or 0))
        return timezone(-size if offset[1] == "-" else size)
    except ZoneInfoNotFoundError, ValueError, OSError:
        raise EdgeascError(
            f"{text!r} is not a time zone: give one such as Europe/Berlin, UTC or +10:00"
        ) from None


def _in_metadata(path: Path) -> Iterator[datetime | None]:
    if not os.path.isfile(path):  # noqa: PTH113  (Path.is_file raises under a closed folder)
        return
    with suppress(OSError), path.open("rb") as file:  # Whoever reads its audio says why.
        head = file.read(_MOST_METADATA_BYTES)
        chunks = wav.metadata(file, _MOST_METADATA_BYTES)
        yield _moment(_GUANO.search(chunks.get(b"guan", b"").decode(errors="replace")))
        # Converters carry the comment over into the tags of other formats.
        comments = head + chunks.get(b"LIST", b"")
        yield _moment(_AUDIOMOTH_COMMENT.search(comments.decode(errors="replace")))
        if bext := chunks.get(b"bext"):
            yield _broadcast(bext, int.from_bytes(chunks.get(b"fmt ", b"")[4:8], "little"))


def _broadcast(bext: bytes, rate: int) -> datetime | None:
    """EBU Tech 3285 gives a local date and time, and a count of samples since midnight."""
    text = bext[_BEXT_ORIGINATION].decode(errors="replace")
    clock = _moment(re.match(_DATE + _TIME, text))
    midnight = _moment(re.match(_DATE + _TIME, f"{text[:10]}000000"))
    seconds = int.from_bytes(bext[_BEXT_TIME_REFERENCE], "little") / max(rate, 1)
    if not midnight or not 0 < seconds < 86_400:
        return clock
    counted = midnight + timedelta(seconds=seconds)
    # Recorders also put a timecode there that has nothing to do with the time of day.
    is_timecode = clock and clock != midnight and abs(counted - clock) > timedelta(minutes=1)
    return clock if is_timecode else counted


def _in_name(stem: str, zone: tzinfo | None) -> datetime | None:
    if _AUDIOMOTH_HEX_NAME.fullmatch(stem):
        return datetime.fromtimestamp(int(stem, 16), UTC)
    soundtrap = _SOUNDTRAP_NAME.fullmatch(stem)
    moment = _moment(re.search(_ISO, f"20{soundtrap[1]}" if soundtrap else stem))
    if moment and not zone and _AUDIOMOTH_NAME.fullmatch(stem):
        return moment.replace(tzinfo=UTC)
    return moment


def _moment(match: re.Match[str] | None) -> datetime | None:
    if not match:
        return None
    parts = match.groupdict()
    fraction, offset = parts.pop("fraction", None), parts.pop("offset", None)
    try:
        zone = parse_zone(offset) if offset else None
        moment = datetime(**{name: int(digits) for name, digits in parts.items()}, tzinfo=zone)
    except ValueError:
        return None
    return moment + timedelta(seconds=float(fraction or 0))
