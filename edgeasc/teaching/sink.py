"""The sink that remembers the last hour, and takes the user's steps."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from edgeasc.errors import EdgeascError
from edgeasc.events import Decided, Event, ModelChange
from edgeasc.inference.models import UNKNOWN
from edgeasc.teaching.labels import NOTHING, typed_label
from edgeasc.teaching.learner import Plan
from edgeasc.teaching.memory import Stretch, VectorMemory, check_range
from edgeasc.teaching.retraining import Retraining
from edgeasc.teaching.steps import (
    KINDS,
    SHORTEST_SECONDS,
    Kind,
    Step,
    Taught,
    TaughtExample,
    replay,
)
from edgeasc.teaching.store import Store
from edgeasc.timing import HOP_SECONDS

if TYPE_CHECKING:
    from edgeasc.sinks import Stream

# Each for scenes, and again for sounds. They keep training short, and within a Pi's memory.
MOST_LABELS = 50
MOST_EXAMPLES = 1000
MOST_HOURS = 4
EXPIRY_CHECK_SECONDS = 3600


class Teaching:
    """One input's teaching. Any thread may take a step, which is on disk when the call returns."""

    def __init__(self, folder: Path, stream: Stream) -> None:
        self._stream = stream
        self.store = Store(folder.absolute())
        self.retraining = Retraining(self.store, stream)
        self._configured = stream.configured
        self._memories: dict[str, VectorMemory] = {}
        self._remembering, self._stepping = threading.Lock(), threading.Lock()
        self._expiry_check = 0.0

    def send(self, events: list[Event]) -> None:
        for event in events:
            match event:
                case Decided(decision=decision, time=float(when)) if decision.detail:
                    self._remember(decision.detail.vectors, decision.level_dbfs, when)
                case ModelChange() if self._stream.configured is not self._configured:
                    self._configured = self._stream.configured
                    self.retraining.request()
        if time.monotonic() > self._expiry_check:
            self._expiry_check = time.monotonic() + EXPIRY_CHECK_SECONDS
            with self._stepping, suppress(OSError):
                self.store.expire()

    def close(self) -> None:
        self.retraining.close()
        self.store.close()

    def levels(self, start: float, end: float, bins: int) -> list[int | None]:
        with self._remembering:
            memory = next(iter(self._memories.values()), None)
            return memory.levels(start, end, bins) if memory else [None] * bins

    def labels(self, kind: Kind, taught: Taught | None = None) -> list[str]:
        """The model's own and the taught ones, whether on or off."""
        plan, examples = self.retraining.plan(kind), (taught or self.store.taught).of_kind(kind)
        labels = (*plan.base.labels, *(each.label for each in examples)) if plan else ()
        return [label for label in dict.fromkeys(labels) if label != NOTHING[kind]]

    def teach(
        self, kind: Kind, label: str, start: float, end: float, wrong: str | None = None
    ) -> Step:
        """`wrong` is the label that the stretch was wrongly given."""
        with self._stepping:
            encoder, known = self._plan(kind).encoder, self.labels(kind)
            label = typed_label(label, kind, known)
            wrong = None if wrong in (None, UNKNOWN) else self._known(str(wrong), kind)
            if wrong == label:
                raise EdgeascError(f"it cannot both be {label} and not be: choose another label")
            stretch = self._stretch(encoder, start, end, SHORTEST_SECONDS[kind])
            example = TaughtExample(
                id=self.store.next_id,
                kind=kind,
                label=label,
                wrong=wrong,
                start=float(stretch.time.min()) - 1.5 * HOP_SECONDS,
                end=float(stretch.time.max()) - 0.5 * HOP_SECONDS,
                seconds=len(stretch.time) * HOP_SECONDS,
                encoder=encoder,
            )
            return self._take(stretch, action="teach", label=label, example=example)

    def rename(self, numbers: Sequence[int], label: str) -> Step:
        with self._stepping:
            examples = self._examples(numbers)
            kind = examples[0].kind
            # A label that loses all its examples is free to be spelt anew.
            others = replay([*self.store.steps, self._step("delete", "", examples=[*numbers])])
            label = typed_label(label, kind, self.labels(kind, others))
            return self._take(action="rename", label=label, examples=[e.id for e in examples])

    def delete(self, numbers: Sequence[int]) -> Step:
        with self._stepping:
            examples = self._examples(numbers)
            label = ", ".join(dict.fromkeys(example.label for example in examples))
            return self._take(action="delete", label=label, examples=[e.id for e in examples])

    def switch(self, scene: str, on: bool) -> Step:
        with self._stepping:
            self._plan("scene")
            label = self._known(scene, "scene")
            return self._take(action="switch_on" if on else "switch_off", label=label)

    def undo(self, number: int | None, undone: bool = True) -> Step:
        """Without a number, undo the latest step, or redo the one that was last undone."""
        with self._stepping:
            steps = self.store.steps if undone else sorted(self.store.steps, key=lambda s: s.time)
            found = [s for s in steps if number in (None, s.id) and s.undone != undone]
            if not found:
                raise EdgeascError(f"there is no such step to {'undo' if undone else 'redo'}")
            step = replace(found[-1], undone=undone, time=time.time())
            self._check([step if old.id == step.id else old for old in self.store.steps])
            self.store.replace(step)
            self.retraining.request()
            return step

    def _remember(self, vectors: dict[str, Any], level_dbfs: float, when: float) -> None:
        with self._remembering:
            self._memories = {
                encoder: self._memories.get(encoder) or VectorMemory(len(vector))
                for encoder, vector in vectors.items()
            }
            for encoder, vector in vectors.items():
                self._memories[encoder].push(vector, level_dbfs, when)

    def _stretch(self, encoder: str, start: float, end: float, shortest: float) -> Stretch:
        check_range(start, end, shortest)
        with self._remembering:
            if (memory := self._memories.get(encoder)) is None:
                raise EdgeascError("that stretch is not held: nothing has been heard yet")
            floor = self._stream.silence_dbfs
            return memory.stretch(start, end, shortest=shortest, silence_dbfs=floor)

    def _plan(self, kind: Kind) -> Plan:
        if (plan := self.retraining.plan(kind)) is None:
            raise EdgeascError(
                f"this {kind} model has no encoder, so it cannot be taught: "
                "use the shipped one, or train yours again"
            )
        return plan

    def _known(self, text: str, kind: Kind) -> str:
        if (label := typed_label(text, kind, known := self.labels(kind))) not in known:
            raise EdgeascError(f"there is no {kind} called {label}")
        return label

    def _examples(self, numbers: Sequence[int]) -> list[TaughtExample]:
        examples = self.store.taught.examples
        if missing := [number for number in numbers if number not in examples]:
            raise EdgeascError(f"there is no example {missing[0]}: it may have been deleted")
        if len({examples[number].kind for number in numbers}) != 1:
            raise EdgeascError("name one or more examples, all of scenes or all of sounds")
        return [examples[number] for number in dict.fromkeys(numbers)]

    def _step(self, action: Any, label: str, **fields: Any) -> Step:
        return Step(id=self.store.next_id, time=time.time(), action=action, label=label, **fields)

    def _take(self, stretch: Stretch | None = None, **fields: Any) -> Step:
        step = self._step(**fields)
        self._check([*self.store.steps, step])
        self.store.append(step, stretch)
        self.retraining.request()
        return step

    def _check(self, steps: list[Step]) -> None:
        """Refuse steps that would leave something which cannot be trained."""
        taught = replay(steps)
        scenes = self.labels("scene", taught)
        if scenes and len(set(scenes) - taught.off) < 2:
            raise EdgeascError("at least two scenes must stay on: switch another one on first")
        for kind in KINDS:
            examples = taught.of_kind(kind)
            for count, most, unit in (
                (len({example.label for example in examples}), MOST_LABELS, "labels"),
                (len(examples), MOST_EXAMPLES, "examples"),
                (sum(example.seconds for example in examples) / 3600, MOST_HOURS, "hours"),
            ):
                if count > most:
                    raise EdgeascError(f"that is over {most} {unit} of {kind}s: delete some first")
