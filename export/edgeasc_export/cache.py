"""Results kept on disk, so that a repeated or stopped run does not compute them again."""

import hashlib
import os
import warnings
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from pathlib import Path

import joblib

import edgeasc
import edgeasc_export

MAX_CACHE_BYTES = "4G"
# Those whose arithmetic or decoding a result depends on.
LIBRARIES = ("numpy", "onnxruntime", "scikit-learn", "scipy", "soundfile", "soxr")


def default_cache() -> Path:
    """`EDGEASC_CACHE`, or else the user's cache folder."""
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(os.environ.get("EDGEASC_CACHE") or Path(home, "edgeasc")).absolute()


@cache
def _code_digest() -> str:
    """Of all the source, so that no caller has to know which parts its result depends on."""
    folders = (Path(package.__path__[0]) for package in (edgeasc, edgeasc_export))
    sources = [file.read_bytes() for folder in folders for file in sorted(folder.rglob("*.py"))]
    return hashlib.sha256(repr([*map(version, LIBRARIES)]).encode() + b"".join(sources)).hexdigest()


def _result[Result](key: object, compute: Callable[[], Result]) -> Result:
    return compute()


def cached[Result](folder: Path | None, key: object, compute: Callable[[], Result]) -> Result:
    """What `compute` returned before for `key`, with this code, or else what it returns now."""
    if folder is None:
        return compute()
    stored = joblib.Memory(folder, verbose=0).cache(_result, ignore=["compute"])
    with warnings.catch_warnings():
        # On a busy machine, joblib blames its own slowness on the arguments.
        warnings.filterwarnings("ignore", "Persisting input arguments")
        return stored(joblib.hash((_code_digest(), key)), compute)


def trim(folder: Path | None) -> None:
    """Drop the results that were used longest ago."""
    joblib.Memory(folder, verbose=0).reduce_size(MAX_CACHE_BYTES)
