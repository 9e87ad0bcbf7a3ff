"""Names for what is written about each recording, which no two recordings may share."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from edgeasc.errors import EdgeascError


def absolute(path: str | Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100  (links keep their names)


def distinct_names(files: Sequence[str], preferred: Iterable[str]) -> dict[str, str]:
    """The `preferred` names if they differ, or else the files' paths under their common folder."""
    paths = [absolute(file) for file in files]
    names = list(preferred)
    if _clash(paths, names):
        root = os.path.commonpath([path.parent for path in paths])
        names = [str(path.relative_to(root)) for path in paths]
    return dict(zip(files, names, strict=True))


def rttm_names(names: dict[str, str]) -> dict[str, str]:
    """RTTM's fields are separated by spaces."""
    plain = {file: re.sub(r"\s", "_", name) for file, name in names.items()}
    if clash := _clash(list(map(absolute, plain)), list(plain.values())):
        raise EdgeascError(f"{clash[0]} and {clash[1]} would share an ID in RTTM: rename one")
    return plain


def _clash(paths: Sequence[Path], names: Sequence[str]) -> tuple[Path, Path] | None:
    owners: dict[str, Path] = {}
    for path, name in zip(paths, names, strict=True):
        if (owner := owners.setdefault(name.casefold(), path)) != path:
            return owner, path
    return None
