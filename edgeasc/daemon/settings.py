"""Small TOML files, read strictly: a mistake is named, never ignored."""

import difflib
import re
import tomllib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from edgeasc.errors import EdgeascError

MAX_BYTES = 64 * 1024
# The parser's time grows with the square of a dotted key's length.
MAX_LINE_CHARACTERS = 4096
FORMAT_VERSION = 1
MOST_INPUTS = 16


def read_toml(path: Path) -> dict[str, Any]:
    """The file's keys, with "_" for "-", and without its optional `version`."""
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise EdgeascError(f"{path} is too large: the limit is {MAX_BYTES // 1024} KiB")
    try:
        # Text copied from a web page comes with no-break spaces.
        text = re.sub(r"\r\n?", "\n", data.decode("utf-8-sig")).replace("\N{NBSP}", " ")
        if max(map(len, text.split("\n"))) > MAX_LINE_CHARACTERS:
            raise ValueError(f"a line has over {MAX_LINE_CHARACTERS} characters")
        table = tomllib.loads(text + "\n")  # So that an error in the last line has its number.
    except UnicodeDecodeError as error:
        raise EdgeascError(f"{path} is not UTF-8 text: save it as UTF-8") from error
    except RecursionError as error:
        raise EdgeascError(f"{path} is nested too deeply: use plain values") from error
    except ValueError as error:
        raise EdgeascError(
            f"{path} is not valid TOML: {error}; write each key once, like key = 'text' or "
            "key = 0.5, with straight quotes and a decimal point"
        ) from error
    if table.pop("version", FORMAT_VERSION) not in (FORMAT_VERSION, str(FORMAT_VERSION)):
        raise EdgeascError(f"{path} is not of version {FORMAT_VERSION}: upgrade edgeasc")
    return normalise_keys(table, str(path))


def normalise_keys(table: Mapping[str, Any], where: str) -> dict[str, Any]:
    named = {key.replace("-", "_"): value for key, value in table.items()}
    if len(named) < len(table):
        raise EdgeascError(f"{where} sets a key twice, with - and with _: remove one")
    return named


def nearest(key: str, known: Collection[str], *, cutoff: float = 0.6) -> str | None:
    return next(iter(difflib.get_close_matches(key.lower(), known, 1, cutoff)), None)


def check_keys(
    keys: Collection[str], known: Collection[str], where: str, what: str = "key"
) -> None:
    for key in keys:
        if key not in known:
            match = nearest(key, known)
            advice = f"did you mean {match!r}?" if match else f"the {what}s are {', '.join(known)}"
            raise EdgeascError(f"{where}: unknown {what} {key[:60]!r}; {advice}")
