"""From a manifest of version 1 to one of version 2."""

from dataclasses import asdict
from typing import Any

from edgeasc.inference.models import Steadying

SILENCE_DBFS = -75.0


def migrate(manifest: dict[str, Any]) -> dict[str, Any]:
    """Write out what was a constant in the engine. The scores of a pool stay as they were."""
    added: dict[str, Any] = {"encoder": None, "silence_dbfs": SILENCE_DBFS, "provenance": {}}
    if manifest["kind"] == "speech":
        return {**added, "threshold": 0.5, **_with_features(manifest)}
    added |= {"unknown_threshold": 0.5, "steadying": asdict(Steadying()), "examples": None}
    kept = {key: value for key, value in manifest.items() if key != "cut_columns"}
    return {**added, **kept, "channels": [_with_features(each) for each in manifest["channels"]]}


def _with_features(stage: dict[str, Any]) -> dict[str, Any]:
    rest = dict(stage)
    features = {"front_end": rest.pop("front_end"), "name": rest.pop("descriptor")}
    return {**rest, "features": features}
