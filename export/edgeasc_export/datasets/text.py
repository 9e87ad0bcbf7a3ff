"""Text files and names as people save and type them."""

import io
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from edgeasc.errors import EdgeascError

MAX_TEXT_BYTES = 64 * 2**20
MOST_NAMED = 20


def read_text(path: Path, *, max_bytes: int = MAX_TEXT_BYTES) -> str:
    """UTF-8, UTF-16 with a byte-order mark, or Windows-1252. Lines end in a line feed."""
    import ftfy  # A device that only learns from its own page reads no tables, and lacks it.

    with path.open("rb") as file:
        data = file.read(max_bytes + 1)
    if len(data) > max_bytes:
        raise EdgeascError(f"{path} is over the limit of {max_bytes // 2**20} MiB: split it")
    try:
        text, _ = ftfy.guess_bytes(data)
    except UnicodeDecodeError as error:
        raise EdgeascError(f"{path} is cut short or damaged: save it again") from error
    if "\0" in text:
        raise EdgeascError(f"{path} is not plain text: save it as text, or as CSV, in UTF-8")
    # Windows may end a file with Ctrl-Z.
    return io.StringIO(text.lstrip("\ufeff").rstrip("\x1a") + "\n", newline=None).read()


def tidy(name: str) -> str:
    """`name` with composed accents, single inner spaces and no invisible characters."""
    spaced = " ".join(unicodedata.normalize("NFC", name).split())
    if spaced.isprintable():
        return spaced
    return " ".join("".join(filter(str.isprintable, spaced)).split())


def spelling_key(name: str) -> str:
    """The same for names that differ only in case, width, underscores or a final full stop."""
    plain = unicodedata.normalize("NFKC", name).casefold().replace("_", " ")
    return tidy(plain).removesuffix(".")


def listed(names: Sequence[object]) -> str:
    """The first few, for a message."""
    more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    return ", ".join(map(str, names[:MOST_NAMED])) + more
