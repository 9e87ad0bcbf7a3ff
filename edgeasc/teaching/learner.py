"""Keeps one kind's taught model in step with the examples."""

import hashlib
import json
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edgeasc.errors import EdgeascError
from edgeasc.files import atomic_write, make_private_folder
from edgeasc.inference.model_file import load_model, save_model
from edgeasc.inference.models import SceneModel, SoundModel
from edgeasc.teaching.labels import NOTHING
from edgeasc.teaching.overlaps import without_overlaps
from edgeasc.teaching.steps import Kind, TaughtExample
from edgeasc.teaching.store import Store
from edgeasc.teaching.trainer import Training

type Teachable = SceneModel | SoundModel


@dataclass(frozen=True)
class Plan:
    """What the taught model is to be made of."""

    base: Teachable
    """The model that is extended."""
    copy: Path
    """Where the trainer finds `base`."""
    encoder: str
    examples: list[TaughtExample]
    off: list[str]
    outdated: bool
    """Whether `base` is the copy of what an earlier release shipped."""

    @property
    def key(self) -> str:
        """Empty if there is nothing to learn."""
        if not self.examples and not self.off:
            return ""
        graph = self.base.classifier if isinstance(self.base, SceneModel) else self.base.graph
        parts = repr((self.base.labels, self.examples, self.off)).encode()
        return hashlib.sha256(graph.onnx + parts).hexdigest()


class Learner:
    """`KIND.easc` is the taught model, and `KIND.json` holds its plan's key and its report.

    Vectors are of use only with the encoder that made them. So the shipped model is copied to
    `encoders/`, and after an upgrade to another encoder the copy goes on being extended.
    """

    def __init__(self, kind: Kind, store: Store) -> None:
        self.kind, self._store = kind, store
        self.path = store.folder / f"{kind}.easc"
        self._result_path = store.folder / f"{kind}.json"
        self._copies: dict[Path, Teachable] = {}
        self.model: Teachable | None = None
        self.result: dict[str, Any] = {"key": ""}
        # What is missing or damaged here is trained again.
        with suppress(OSError, ValueError):
            self.model = self._load(self.path)
            self.result = {"key": None}
            self.result |= json.loads(self._result_path.read_bytes())

    def plan(self, configured: Teachable | None, *, shipped: bool) -> Plan | None:
        """None if the model has no encoder, and so cannot be taught."""
        if configured is None or configured.encoder is None:
            return None
        taught = self._store.taught
        examples = taught.of_kind(self.kind)
        base, encoder = configured, configured.encoder.digest
        if shipped and examples and (earlier := examples[-1].encoder) != encoder:
            with suppress(EdgeascError):  # There is none if they were taught to another model.
                base, encoder = self._read_copy(self._copy_path(earlier, shipped)), earlier
        off = taught.off if self.kind == "scene" else set()
        return Plan(
            base,
            self._copy_path(encoder, shipped),
            encoder,
            [each for each in examples if each.encoder == encoder and each.label not in off],
            sorted(off.intersection(base.labels)),
            outdated=base is not configured,
        )

    def train(self, plan: Plan, training: Training, progress: Callable[[float, str], None]) -> None:
        """Unless it succeeds, the model stays as it was, here and on disk."""
        scratch = self._store.folder / ".training"
        make_private_folder(scratch)
        try:
            result = training.run(self._job(plan, scratch), progress) | {"key": plan.key}
            model = self._load(scratch / self.path.name)
            with atomic_write(scratch / self._result_path.name, private=True) as file:
                file.write(json.dumps(result).encode())
            # In this order, no crash leaves a model beside another's key.
            self._result_path.unlink(missing_ok=True)
            for path in (self.path, self._result_path):
                (scratch / path.name).replace(path)
            self.model, self.result = model, result
        finally:
            shutil.rmtree(scratch, ignore_errors=True)

    def forget(self) -> None:
        self.model, self.result = None, {"key": ""}
        for path in (self._result_path, self.path):
            path.unlink(missing_ok=True)

    def _job(self, plan: Plan, scratch: Path) -> dict[str, Any]:
        if self._copies.get(plan.copy) is not plan.base or not plan.copy.exists():
            for folder in (plan.copy.parent.parent, plan.copy.parent):
                make_private_folder(folder)
            save_model(plan.base, partial := scratch / "base.easc")
            partial.chmod(0o600)
            partial.replace(plan.copy)
            self._copies[plan.copy] = plan.base
        labels = {*plan.base.labels, *(each.label for each in plan.examples)} - {*plan.off}
        examples = []
        for example, file in without_overlaps(self._store, plan.examples, scratch):
            wrong = example.wrong if example.wrong in labels - {example.label} else None
            # "Not X" says nothing once X is gone, and must not turn into "none of the sounds".
            if wrong or not example.wrong or example.label != NOTHING["sound"]:
                examples.append({"label": example.label, "wrong": wrong, "file": file})
        return {
            "kind": self.kind,
            "base": plan.copy,
            "keep": plan.copy.parent,
            "examples": examples,
            "off": plan.off,
            "output": scratch / self.path.name,
        }

    def _load(self, path: Path) -> Teachable:
        if self.kind == "scene":
            return load_model(path, SceneModel)
        return load_model(path, SoundModel)

    def _copy_path(self, encoder: str, shipped: bool) -> Path:
        name = f"{'shipped' if shipped else 'own'}-{self.kind}.easc"
        return self._store.folder / "encoders" / encoder[:16] / name

    def _read_copy(self, path: Path) -> Teachable:
        if path not in self._copies:
            self._copies[path] = self._load(path)
        return self._copies[path]
