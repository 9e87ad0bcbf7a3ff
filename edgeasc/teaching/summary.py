"""What has been taught, as the API gives it. It holds no vectors."""

import time
from collections import defaultdict
from dataclasses import asdict
from typing import Any

from edgeasc.teaching.steps import KINDS, Example, Step
from edgeasc.teaching.teacher import Teacher


def brief(teacher: Teacher) -> dict[str, Any]:
    return {"revision": teacher.retraining.revision, "training": teacher.retraining.progress}


def summary(teacher: Teacher) -> dict[str, Any]:
    # Read first, so that a result which comes in meanwhile shows as a newer revision.
    answer = brief(teacher)
    taught, retraining = teacher.store.taught, teacher.retraining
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
        "scenes": [{"label": one, "on": one not in taught.off} for one in teacher.labels("scene")],
        "steps": [step_json(step) for step in teacher.store.steps],
        "notes": notes,
        "problems": retraining.problems,
    }


def step_json(step: Step) -> dict[str, Any]:
    return asdict(step) | {"example": step.example and _example(step.example)}


def _example(example: Example) -> dict[str, Any]:
    return {name: value for name, value in asdict(example).items() if name != "encoder"}
