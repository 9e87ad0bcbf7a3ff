"""The thread that trains after each step, and hands the new models to the pipeline."""

import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from edgeasc.errors import EdgeascError
from edgeasc.inference.model_file import SHIPPED_NAMES
from edgeasc.teaching.learner import Learner, Plan, Teachable
from edgeasc.teaching.steps import KINDS, Kind
from edgeasc.teaching.store import Store
from edgeasc.teaching.trainer import Training

if TYPE_CHECKING:
    from edgeasc.sinks import Stream

FAULT = "teaching"
CLOSE_SECONDS = 0.3


class Retraining:
    """Puts the saved models back at once, and trains again if they are out of date."""

    def __init__(self, store: Store, stream: Stream) -> None:
        self._stream = stream
        self.learners = {kind: Learner(kind, store) for kind in KINDS}
        self.progress: dict[str, Any] | None = None
        """None unless training is due or under way."""
        self.revision = time.time_ns() // 1_000_000
        """It rises with every step and every result, also across a restart."""
        self._failures: dict[Kind, str] = {}
        self._in_use: list[Any] = [None, None]
        self._due = self._closed = False
        self._training = Training()
        self._aim: tuple[Kind, str] = ("scene", "")
        """The kind and the plan's key of that training."""
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._run, name="teaching", daemon=True)
        for kind, learner in self.learners.items():
            if (name := self._configured(kind)[1]) and Path(
                name
            ).resolve() == learner.path.resolve():
                raise EdgeascError(
                    f"teaching rewrites {name}: copy it elsewhere, and name the copy"
                )
        stream.faults.watch(FAULT)
        self._swap()
        self.request()
        self._thread.start()

    @property
    def problems(self) -> list[str]:
        return list(self._failures.values())

    def plan(self, kind: Kind) -> Plan | None:
        model, name = self._configured(kind)
        return self.learners[kind].plan(model, shipped=name is None or name in SHIPPED_NAMES)

    def request(self) -> None:
        """Catch up with the examples. A training that they have overtaken is given up."""
        with self._changed:
            kind, key = self._aim
            if self._closed or (plan := self.plan(kind)) is None or plan.key != key:
                self._training.cancel()
            self._due, self.progress = True, self.progress or {"progress": 0.0, "stage": "starting"}
            self.revision += 1
            self._changed.notify()

    def close(self) -> None:
        self._closed = True
        self.request()
        self._thread.join(CLOSE_SECONDS)

    def _configured(self, kind: Kind) -> tuple[Teachable | None, str | None]:
        """The model that the settings name, and that name."""
        configured = self._stream.configured
        if kind == "scene":
            return configured.model, configured.settings.model
        return configured.sound_model, configured.settings.sound_model

    def _run(self) -> None:
        while True:
            with self._changed:
                if not self._due:
                    self.progress = None
                    self.revision += 1
                self._changed.wait_for(lambda: self._due)
                if self._closed:
                    return
                self._due = False
            for kind in KINDS:
                self._update(kind)
            self._report()

    def _update(self, kind: Kind) -> None:
        learner = self.learners[kind]
        try:
            with self._changed:
                if self._closed:
                    return
                plan = self.plan(kind)
                self._training, self._aim = Training(), (kind, plan.key if plan else "")
            if plan is None or not plan.key:
                learner.forget()
            elif plan.key != learner.result["key"]:
                learner.train(plan, self._training, self._show_progress)
            self._failures.pop(kind, None)
        except Exception as error:  # Whatever it was, the next step deserves another try.
            if not self._training.cancelled:
                self._failures[kind] = (
                    f"could not learn the {kind}s, so the earlier model goes on: {_cause(error)}"
                )
        self._swap()

    def _show_progress(self, share: float, stage: str) -> None:
        self.progress = {"progress": round(share, 3), "stage": stage}

    def _swap(self) -> None:
        models: list[Any] = []
        for kind, learner in self.learners.items():
            plan = self.plan(kind)
            models.append(learner.model if plan and plan.key else None)
        if any(new is not old for new, old in zip(models, self._in_use, strict=True)):
            self._in_use = models
            self._stream.swap(*models)

    def _report(self) -> None:
        if self._failures:
            self._stream.faults.report(FAULT, "; ".join(self.problems))
        elif self._stream.faults.active[FAULT]:
            self._stream.faults.clear(FAULT, "training works again")


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return str(error) if isinstance(error, EdgeascError) else repr(error)
