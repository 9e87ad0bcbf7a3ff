"""Acoustic scene and speech decisions from a stream of audio.

Glossary: a *sample* is one PCM value; a *frame* is a few tens of milliseconds of them; a *hop* is
the 250 ms between decisions; a *segment* is the last two hops; the *pool* is the recent segments
that a scene is judged on.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

# ONNX Runtime reads this once, at import, and otherwise reports to its makers.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

if TYPE_CHECKING:
    from edgeasc.engine import Decision, Engine
    from edgeasc.errors import EdgeascError
    from edgeasc.recordings.analysis import timeline

__all__ = ["Decision", "EdgeascError", "Engine", "timeline"]
__version__ = "0.1.0"

_HOMES = {
    "Decision": "engine",
    "Engine": "engine",
    "EdgeascError": "errors",
    "timeline": "recordings.analysis",
}


def __getattr__(name: str) -> Any:
    # Lazy, so that `--help` and the capture process load no NumPy.
    if name not in _HOMES:
        raise AttributeError(f"module 'edgeasc' has no attribute {name!r}")
    return getattr(import_module(f"edgeasc.{_HOMES[name]}"), name)
