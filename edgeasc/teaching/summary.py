"""What has been taught, as the API gives it. It holds no vectors."""

import time
from collections import defaultdict
from dataclasses import asdict
from typing import Any

from edgeasc.teaching.sink import Teaching
from edgeasc.teaching.steps import KINDS, Step, TaughtExample


def brief(teaching: Teaching) -> dict[str, Any]:
    """`label_order` only grows at its end, so a new label takes no other's colour on the page."""
    retraining, examples = teaching.retraining, teaching.store.taught.examples.values()
    answer = {"revision": retraining.revision, "training": retraining.progress}
    own = [label for plan in map(retraining.plan, KINDS) if plan for label in plan.base.labels]
    return answer | {"label_order": [*dict.fromkeys([*own, *(each.label for each in examples)])]}


def summary(teaching: Teaching) -> dict[str, Any]:
    # Read first, so that a result which comes in meanwhile shows as a newer revision.
    answer = brief(teaching)
    taught, retraining = teaching.store.taught, teaching.retraining
    labels, examples, notes = [], [], []
    for kind in KINDS:
        plan, result = retraining.plan(kind), retraining.learners[kind].result
        seconds: dict[str, float] = defaultdict(float)
        for example in taught.of_kind(kind):
            seconds[example.label] += example.seconds
            usable = plan is not None and example.encoder == plan.encoder
            examples.append(_example(example) | {"usable": usable})
        for label, total in seconds.items():
            report = {"accuracy": None, "confused_with": {}} | result.get("report", {}).get(
                label, {}
            )
            labels.append(report | {"kind": kind, "label": label, "seconds": total})
        notes += result.get("notes", [])
        if plan and plan.outdated:
            notes.append(
                f"The taught {kind}s extend the model of an earlier release. "
                "To move to this release's, delete their examples and teach them again."
            )
    return answer | {
        "now": time.time(),
        "labels": labels,
        "examples": examples,
        "scenes": [{"label": one, "on": one not in taught.off} for one in teaching.labels("scene")],
        "steps": [step_json(step) for step in teaching.store.steps],
        "notes": notes,
        "problems": retraining.problems,
    }


def step_json(step: Step) -> dict[str, Any]:
    return asdict(step) | {"example": step.example and _example(step.example)}


def _example(example: TaughtExample) -> dict[str, Any]:
    return {name: value for name, value in asdict(example).items() if name != "encoder"}
