"""The graph as a whole: the engine's front end and encoders, and its heads."""

import json

import numpy as np

import edgeasc
from edgeasc.engine import Engine
from edgeasc.errors import EdgeascError
from edgeasc.features.pcm import MAX_SAMPLE
from edgeasc.inference.models import (
    EMBEDDING,
    ENCODER_OUTPUTS,
    SILENCE,
    UNKNOWN,
    Descriptor,
    Encoder,
    Model,
    SceneModel,
    SoundModel,
    SpeechModel,
)
from edgeasc.inference.sounding import LOWEST_DBFS, mean_square
from edgeasc.inference.sounds import SILENT_HOPS_TO_END, SoundSwitches, hops_on, silent_hops
from edgeasc.inference.speech import speech_inputs
from edgeasc.inference.traceable import where
from edgeasc.timing import RATE
from edgeasc_export.graphs.builder import Builder
from edgeasc_export.graphs.tensor import Tensor
from edgeasc_export.portable.hop import Hop, add_hop
from edgeasc_export.portable.scene import add_scenes


def assemble(engine: Engine) -> bytes:
    """`engine`'s models and settings as one serialised graph, which takes a hop at a time."""
    overrides, builder = engine.overrides, Builder()
    scenes, speech = overrides.scenes(engine.model), overrides.speech(engine.speech_model)
    samples, hop = add_hop(builder)
    encoded: dict[Encoder, dict[str, Tensor]] = {}

    def features(model: Model) -> dict[str, Tensor]:
        if (encoder := _portable_encoder(model)) not in encoded:
            outputs = builder.run(encoder.graph, samples, name=f"encoder{len(encoded)}")
            encoded[encoder] = dict(zip(ENCODER_OUTPUTS, outputs, strict=True))
        return encoded[encoder]

    add_scenes(builder, scenes, hop, features(scenes)[EMBEDDING])
    _add_speech(builder, speech, hop, features(speech))
    if engine.sounds:
        sounds = overrides.sound_model(engine.sound_model)
        _add_sounds(builder, sounds, engine.sounds, hop, features(sounds)[EMBEDDING])
    decibels = np.log(hop.power.clip(mean_square(LOWEST_DBFS), MAX_SAMPLE**2)) * (10 / np.log(10))
    builder.output("level_dbfs", decibels)
    labels = {
        "scene_labels": scenes.labels,
        "scene_answers": (*scenes.labels, UNKNOWN, SILENCE),
        "sound_labels": engine.sounds,
    }
    metadata = {key: json.dumps(names, ensure_ascii=False) for key, names in labels.items()}
    return builder.serialise({**metadata, "sample_rate": str(RATE), "edgeasc": edgeasc.__version__})


def _portable_encoder(model: Model) -> Encoder:
    faults = [
        f"it hears {features.front_end.kind} features, which only edgeasc's Python computes"
        for features in model.inputs
        if isinstance(features, Descriptor)
    ]
    if isinstance(model, SceneModel) and any(channel.every > 1 for channel in model.channels):
        faults.append("one of its channels does not run at every hop")
    if faults:
        raise EdgeascError(
            f"the {model.kind} model cannot be exported: {faults[0]}; "
            "use a shipped default, or train it again with the default options"
        )
    assert model.encoder
    return model.encoder


def _add_speech(
    builder: Builder, model: SpeechModel, hop: Hop, features: dict[str, Tensor]
) -> None:
    inputs = [features[name] for name in speech_inputs(model)]
    (probability,) = builder.run(model.graph, *inputs, name="speech")
    probability = where(hop.heard(model), probability, 0)
    builder.output("speech_prob", probability)
    builder.output("speech", probability >= model.threshold, dtype=np.int32)


def _add_sounds(
    builder: Builder, model: SoundModel, chosen: tuple[str, ...], hop: Hop, embedding: Tensor
) -> None:
    columns, shape = [model.labels.index(label) for label in chosen], (len(chosen),)
    switches, heard = SoundSwitches([model.sounds[column] for column in columns]), hop.heard(model)
    (probabilities,) = builder.run(model.graph, embedding, name="sounds")
    probabilities = where(heard, probabilities[:, columns], 0)
    recent = builder.recent("recent_sounds", probabilities, switches.weights.shape)
    scores = np.add.reduce(recent * switches.weights)

    silence, left = builder.input("soundless_hops"), builder.input("sound_hops", shape)
    ended = builder.carry(silence, silent_hops(silence, ~heard)) >= SILENT_HOPS_TO_END
    hops = where(ended, 0, hops_on(left, scores, *np.transpose(switches.rules)))
    builder.output("sound_scores", scores, shape)
    builder.output("sounds", builder.carry(left, hops) > 0, shape, np.int32)
