"""The graph as a whole: the engine's front end and encoders, and its heads."""

import json

import numpy as np

import edgeasc
from edgeasc.engine import Engine
from edgeasc.errors import EdgeascError
from edgeasc.features.gammatone import GammatonePower
from edgeasc.features.pcm import MAX_SAMPLE
from edgeasc.inference.extractor import ENCODER_OUTPUTS
from edgeasc.inference.models import (
    EMBEDDING,
    SILENCE,
    UNKNOWN,
    Descriptor,
    Encoder,
    Model,
    SoundModel,
    SpeechModel,
)
from edgeasc.inference.sounding import LOWEST_DBFS, mean_square
from edgeasc.inference.sounds import SILENT_HOPS_TO_END, SoundSwitches
from edgeasc.inference.speech import speech_inputs
from edgeasc.timing import HOP, RATE
from edgeasc_export.portable.builder import Builder, Tensor
from edgeasc_export.portable.scene import Hop, add_scenes


def assemble(engine: Engine) -> bytes:
    """`engine`'s models and settings as one serialised graph, which takes a hop at a time."""
    overrides, builder = engine.overrides, Builder()
    scenes, speech = overrides.scenes(engine.model), overrides.speech(engine.speech_model)
    samples, hop = _add_samples(builder)
    encoded: dict[Encoder, dict[str, Tensor]] = {}

    def features(model: Model) -> dict[str, Tensor]:
        if (encoder := _portable_encoder(model)) not in encoded:
            name = f"encoder{len(encoded)}"
            outputs = builder.run(
                encoder.graph, _frames(builder, encoder, samples, name), name=name
            )
            encoded[encoder] = dict(zip(ENCODER_OUTPUTS, outputs, strict=True))
        return encoded[encoder]

    add_scenes(builder, scenes, hop, features(scenes)[EMBEDDING])
    _add_speech(builder, speech, hop, features(speech))
    if engine.sounds:
        sounds = overrides.sound_model(engine.sound_model)
        _add_sounds(builder, sounds, engine.sounds, hop, features(sounds)[EMBEDDING])
    decibels = builder("Log", hop.power.clip(mean_square(LOWEST_DBFS), MAX_SAMPLE**2))
    builder.output("level_dbfs", decibels * (10 / np.log(10)))
    labels = {
        "scene_labels": scenes.labels,
        "scene_answers": (*scenes.labels, UNKNOWN, SILENCE),
        "sound_labels": engine.sounds,
    }
    metadata = {key: json.dumps(names, ensure_ascii=False) for key, names in labels.items()}
    return builder.serialise({**metadata, "sample_rate": str(RATE), "edgeasc": edgeasc.__version__})


def _portable_encoder(model: Model) -> Encoder:
    for features in model.inputs:
        front_end = features.front_end
        if isinstance(features, Descriptor) or type(front_end) is not GammatonePower:
            raise EdgeascError(
                f"the {model.kind} model cannot be exported: it hears {front_end.kind} features, "
                "which only edgeasc's Python computes; use a shipped default, "
                "or train it again with the default options"
            )
        if front_end.rate != RATE:
            raise EdgeascError(f"the {model.kind} model cannot be exported: it is not at {RATE} Hz")
    assert model.encoder
    return model.encoder


def _add_samples(builder: Builder) -> tuple[Tensor, Hop]:
    """As in `HopStream`: nonsense is repaired, and the first hop's DC offset is taken off."""
    audio, started = builder.input("audio", (HOP,)), builder.input("started")
    whole = started >= 1
    builder.carry(started, builder.tensor([1.0]))
    broken = builder("IsNaN", audio) | builder("IsInf", audio)
    audio = broken.choose(0.0, audio).clip(-MAX_SAMPLE, MAX_SAMPLE)
    offset = builder.input("offset")
    audio -= builder.carry(offset, whole.choose(offset, (audio.sum() / HOP).clip(-1, 1)))
    centred = audio - audio.sum() / HOP
    return audio, Hop(whole, (centred * centred).sum() / HOP)


def _frames(builder: Builder, encoder: Encoder, samples: Tensor, name: str) -> Tensor:
    """The FFT is a matrix here: ONNX's own operator is slow, and some runtimes lack it."""
    front_end = encoder.front_end
    assert isinstance(front_end, GammatonePower)
    overlap = front_end.window - front_end.step
    earlier = builder.input(f"{name}_samples", (overlap,))
    samples = builder.join(earlier, samples)
    builder.carry(earlier, samples[HOP:])
    starts = front_end.step * np.arange(front_end.frames_per_hop)
    windows = builder("Gather", samples, starts[None, :, None] + np.arange(front_end.window))
    parts = windows @ front_end.spectrum(np.eye(front_end.window, dtype=np.float32))
    return (parts * parts) @ np.repeat(front_end.power_bank, 2, axis=0)


def _add_speech(
    builder: Builder, model: SpeechModel, hop: Hop, features: dict[str, Tensor]
) -> None:
    inputs = [features[name] for name in speech_inputs(model)]
    (probability,) = builder.run(model.graph, *inputs, name="speech")
    heard = hop.whole & (hop.power >= mean_square(model.silence_dbfs))
    probability = heard.choose(probability, 0.0)
    builder.output("speech_prob", probability)
    builder.output("speech", probability >= model.threshold, dtype=np.int32)


def _add_sounds(
    builder: Builder, model: SoundModel, chosen: tuple[str, ...], hop: Hop, embedding: Tensor
) -> None:
    """As `SoundHead`. A sound's `sound_hops` are 0 while it is off, and count down its hold."""
    columns = [model.labels.index(label) for label in chosen]
    switches = SoundSwitches([model.sounds[column] for column in columns])
    (probabilities,) = builder.run(model.graph, embedding, name="sounds")
    heard = hop.whole & (hop.power >= mean_square(model.silence_dbfs))
    probabilities = heard.choose(builder("Gather", probabilities, columns, axis=1), 0.0)
    recent = builder.input("recent_sounds", switches.weights.shape)
    recent = builder.carry(recent, builder.join(recent, probabilities)[1:])
    scores = (recent * switches.weights).sum().reshape(-1)

    silent_hops = builder.input("soundless_hops")
    counted = heard.choose(0.0, (silent_hops + 1).clip(0, SILENT_HOPS_TO_END))
    ended = builder.carry(silent_hops, counted) >= SILENT_HOPS_TO_END
    left = builder.input("sound_hops", (len(columns),))
    renewed = scores >= (left < 1).choose(switches.thresholds, switches.releases)
    hops = renewed.choose(np.add(switches.hold_hops, 1.0), (left - 1).clip(0))
    builder.output("sound_scores", scores, (len(columns),))
    builder.output(
        "sounds", builder.carry(left, ended.choose(0.0, hops)) >= 1, (len(columns),), np.int32
    )
