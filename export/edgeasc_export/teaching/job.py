"""One training: from a job's examples and base model to a model file and a report."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from edgeasc.errors import EdgeascError
from edgeasc.files import atomic_write
from edgeasc.inference.model_file import load_model, save_model
from edgeasc.inference.models import UNKNOWN, Encoder, SceneModel, SoundModel
from edgeasc_export.bank import SHIPPED_BANK, Bank
from edgeasc_export.teaching.examples import NamedStretch, read_stretch

type Report = dict[str, dict[str, Any]]
# The shares of the time that have passed once all is loaded, and once all is learnt.
LOADED, LEARNT = 0.3, 0.9


def train(job: dict[str, Any], progress: Callable[[float, str], None]) -> dict[str, Any]:
    """Write the job's `output`, and return the report."""
    stretches = [read_stretch(e["label"], e["wrong"], e["file"]) for e in job["examples"]]
    model: SceneModel | SoundModel
    if job["kind"] == SoundModel.kind:
        from edgeasc_export.teaching.sounds import teach_sounds

        def learning(share: float, label: str) -> None:
            progress(LOADED + share * (LEARNT - LOADED), f"learning {label}")

        base = load_model(job["base"], SoundModel)
        bank = kept_bank(base.encoder, Path(job["keep"]))
        model, report, notes = teach_sounds(base, stretches, bank, learning)
    else:
        progress(LOADED, "learning the scenes")
        model, report = _teach_scenes(load_model(job["base"], SceneModel), stretches, job)
        notes = []
    progress(LEARNT, "saving")
    save_model(model, job["output"])
    return {"report": report, "notes": notes}


def kept_bank(encoder: Encoder, keep: Path) -> Bank:
    """The bank of `encoder`. A copy stays in `keep`, for an upgrade may bring another's."""
    copy, data = keep / SHIPPED_BANK.name, SHIPPED_BANK.read_bytes()
    if (shipped := Bank.from_bytes(data)).digest == encoder.digest:
        if not copy.exists() or copy.read_bytes() != data:
            with atomic_write(copy, private=True) as file:
                file.write(data)
        return shipped
    if not copy.exists():
        raise EdgeascError("this model is from another release: train it again with this one")
    return Bank.from_bytes(copy.read_bytes())


def _teach_scenes(
    base: SceneModel, stretches: list[NamedStretch], job: dict[str, Any]
) -> tuple[SceneModel, Report]:
    from edgeasc_export.scenes.teaching import extend_model

    assert base.encoder is not None
    return extend_model(
        base,
        [(each.label, each.embedding) for each in stretches if each.label != UNKNOWN],
        off=job["off"],
        counterexamples=[each.embedding for each in stretches if each.label == UNKNOWN],
        bank=kept_bank(base.encoder, Path(job["keep"])),
    )
