"""What a user has taught, as a list of steps. Replaying those not undone gives the present."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

type Kind = Literal["scene", "sound"]
KINDS: tuple[Kind, ...] = ("scene", "sound")
SHORTEST_SECONDS: dict[Kind, float] = {"scene": 3.0, "sound": 0.5}


@dataclass(frozen=True, kw_only=True)
class TaughtExample:
    """A named stretch. Times are Unix seconds."""

    id: int
    """That of the step which taught it."""
    kind: Kind
    label: str
    wrong: str | None
    """The label that the daemon wrongly gave it."""
    start: float
    end: float
    seconds: float
    """Without its silences and gaps."""
    encoder: str
    """The digest of the encoder that made its vectors."""


@dataclass(frozen=True, kw_only=True)
class Step:
    id: int
    time: float
    """When it was taken, or last undone or redone."""
    action: Literal["teach", "rename", "delete", "switch_off", "switch_on"]
    label: str
    """What was taught, deleted or switched, or the new name."""
    example: TaughtExample | None = None
    """What `teach` adds."""
    examples: list[int] = field(default_factory=list)
    """What `rename` and `delete` apply to."""
    undone: bool = False


@dataclass(frozen=True)
class Taught:
    examples: dict[int, TaughtExample]
    off: set[str]
    """Scenes that never occur in this room."""

    def of_kind(self, kind: Kind) -> list[TaughtExample]:
        return [example for example in self.examples.values() if example.kind == kind]


def replay(steps: Iterable[Step]) -> Taught:
    """Any step may be undone: the later ones then apply to the examples that remain."""
    examples: dict[int, TaughtExample] = {}
    off: set[str] = set()
    for step in steps:
        if step.undone:
            continue
        targets = [examples[number] for number in step.examples if number in examples]
        match step.action:
            case "teach" if step.example:
                examples[step.id] = step.example
                off -= {step.label} if step.example.kind == "scene" else set()
            case "rename":
                examples |= {target.id: replace(target, label=step.label) for target in targets}
            case "delete":
                for target in targets:
                    del examples[target.id]
            case "switch_off":
                off.add(step.label)
            case "switch_on":
                off.discard(step.label)
    return Taught(examples, off)


def without_expired(steps: list[Step], before: float) -> list[Step]:
    """Leave out all trace of the examples that were deleted or undone earlier than `before`."""
    kept = set(replay(steps).examples)
    for step in steps:
        if step.time >= before:
            kept.update([step.id, *step.examples])
    remaining = []
    for step in steps:
        targets = [number for number in step.examples if number in kept]
        if step.action.startswith("switch") or targets or (step.example and step.id in kept):
            remaining.append(replace(step, examples=targets))
    return remaining
