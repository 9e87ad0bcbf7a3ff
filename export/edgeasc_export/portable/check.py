"""Running a portable graph as its users will, and comparing it with the engine."""

import json

import numpy as np

from edgeasc.arrays import Floats
from edgeasc.engine import Decision, Engine
from edgeasc.errors import EdgeascError
from edgeasc.inference.graph import open_session
from edgeasc.inference.model_file import SHIPPED
from edgeasc.sources.file import read_mono
from edgeasc.timing import HOP, HOP_SECONDS, RATE

TOLERANCE = 0.02
# A DC offset or another runtime may round differently, and move a value across a threshold.
LEAST_AGREEMENT = 0.95


def run_portable(graph: bytes, samples: Floats) -> list[Decision]:
    """The graph's answers for 16 kHz `samples`, in the form of the engine's."""
    session = open_session(graph)
    metadata = session.get_modelmeta().custom_metadata_map
    answers, sounds = (json.loads(metadata[key]) for key in ("scene_answers", "sound_labels"))
    names = [output.name for output in session.get_outputs()]
    states = {each.name: np.zeros(each.shape, np.float32) for each in session.get_inputs()[1:]}
    decisions = []
    for hop, audio in enumerate(samples[: len(samples) // HOP * HOP].reshape(-1, HOP), start=1):
        got = dict(zip(names, session.run(names, {"audio": audio, **states}), strict=True))
        states = {name: got[f"next_{name}"] for name in states}
        decisions.append(
            Decision(
                t=hop * HOP_SECONDS,
                scene=answers[got["scene"].item()],
                scene_scores=dict(zip(answers, got["scene_scores"].tolist(), strict=False)),
                speech=bool(got["speech"].item()),
                speech_prob=got["speech_prob"].item(),
                level_dbfs=got["level_dbfs"].item(),
                sounds=tuple(sounds[on] for on in np.flatnonzero(got.get("sounds", []))),
                sound_scores=dict(zip(sounds, got.get("sound_scores", []), strict=True)),
            )
        )
    return decisions[1:]


def agree(one: Decision, other: Decision, tolerance: float = TOLERANCE) -> bool:
    answers = [(each.t, each.scene, each.speech, each.sounds) for each in (one, other)]
    ours, theirs = (
        [x.level_dbfs, x.speech_prob, *x.scene_scores.values(), *x.sound_scores.values()]
        for x in (one, other)
    )
    return answers[0] == answers[1] and np.allclose(ours, theirs, rtol=0, atol=tolerance)


def check_portable(graph: bytes, engine: Engine) -> tuple[int, int]:
    """Raise unless `graph` answers as a new `engine` does. Returns agreeing and all decisions."""
    demo = read_mono(SHIPPED / "demo.ogg", RATE)
    samples = np.concatenate((demo, np.zeros(5 * RATE, np.float32), demo[: 5 * RATE]))
    pairs = list(zip(run_portable(graph, samples), engine.push(samples), strict=True))
    same = sum(agree(*pair) for pair in pairs)
    if same < LEAST_AGREEMENT * len(pairs):
        raise EdgeascError(
            f"the graph agrees with the engine in only {same} of {len(pairs)} decisions, "
            "so it was not written: try another release of onnxruntime"
        )
    return same, len(pairs)
