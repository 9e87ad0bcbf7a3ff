"""Samples in, decisions out. No I/O after loading, no threads and no clock."""

from collections.abc import Collection, Iterable, Mapping

import numpy as np
from numpy.typing import ArrayLike

from edgeasc.errors import EdgeascError
from edgeasc.features.gammatone import MAGNITUDE_FLOOR
from edgeasc.inference.decision import Decision, Detail, Head
from edgeasc.inference.extractor import EVERY_HOP, Batch, Extractor, reader
from edgeasc.inference.model_file import ModelPath, load_model
from edgeasc.inference.models import (
    BANDS,
    SILENCE,
    Encoder,
    Features,
    SceneModel,
    SoundModel,
    SpeechModel,
)
from edgeasc.inference.overrides import Overrides
from edgeasc.inference.scene import SceneHead
from edgeasc.inference.sounding import dbfs
from edgeasc.inference.sounds import SoundHead
from edgeasc.inference.speech import SpeechHead
from edgeasc.timing import HOP_SECONDS

__all__ = ["Decision", "Detail", "Engine"]


class Engine:
    """Decides on the scene, on speech and on sounds every 250 ms of audio.

    The models are paths, shipped names or loaded models. None means as shipped or trained, and
    `Overrides` explains the other settings. With `detail`, each decision carries a `Detail`.
    If it is `teachable`, the settings may name sounds that only a later `swap` brings, and any
    sound that one brings is reported.
    """

    def __init__(
        self,
        model: ModelPath | SceneModel | None = None,
        speech_model: ModelPath | SpeechModel | None = None,
        sample_rate: int = 16_000,
        pool: float | None = None,
        *,
        sound_model: ModelPath | SoundModel | None = None,
        sounds: Collection[str] | None = None,
        sound_thresholds: Mapping[str, float] | None = None,
        sound_holds: Mapping[str, float] | None = None,
        speech_threshold: float | None = None,
        unknown_threshold: float | None = None,
        silence_dbfs: float | None = None,
        detail: bool = False,
        teachable: bool = False,
    ) -> None:
        self.model = load_model("scenes" if model is None else model, SceneModel)
        self.speech_model = load_model(
            "speech" if speech_model is None else speech_model, SpeechModel
        )
        self.sound_model = load_model("sounds" if sound_model is None else sound_model, SoundModel)
        labels = self.sound_model.labels
        self.overrides = Overrides(
            pool=pool,
            unknown_threshold=unknown_threshold,
            speech_threshold=speech_threshold,
            silence_dbfs=silence_dbfs,
            sounds=[sounds] if isinstance(sounds, str) else sounds,
            sound_thresholds=sound_thresholds or {},
            sound_holds=sound_holds or {},
            choice=labels if teachable else None,
        )
        if not teachable:
            self.overrides.check_sounds(labels)
        self._detail = detail
        self._extractor = Extractor(
            self._features(self.model, self.speech_model, self.sound_model), sample_rate
        )
        self.sample_rate = self._extractor.stream.sample_rate
        self.heads: dict[str, Head] = {}
        """By their models' kind. Work on whole recordings changes them."""
        self._start_heads(self.model, self.speech_model, self.sound_model)
        self._owed: list[Decision] = []

    @property
    def position(self) -> int:
        """The samples pushed and skipped so far."""
        return self._extractor.stream.position

    @property
    def samples_due(self) -> int:
        """How many more samples complete the next hop. Reading just these gives the least delay."""
        return self._extractor.stream.samples_due

    @property
    def pool(self) -> float:
        """The most seconds that a scene is judged on."""
        return self.overrides.scenes(self.model).pool_seconds

    @property
    def silence_dbfs(self) -> float:
        """The level under which the scene is "silence"."""
        return self.overrides.scenes(self.model).silence_dbfs

    @property
    def speech_threshold(self) -> float:
        return self.overrides.speech(self.speech_model).threshold

    @property
    def sounds(self) -> tuple[str, ...]:
        """The labels of the sounds that are reported."""
        return self.overrides.chosen(self.sound_model)

    def push(self, samples: ArrayLike) -> list[Decision]:
        """Take any amount of float or integer PCM, (n,) or (n, channels)."""
        return self._collect(self._extractor.push(samples))

    def skip(self, n_samples: int) -> None:
        """Note lost audio: `t` moves on, no segment spans it, and the pool forgets by age."""
        if n_samples < 0:
            raise EdgeascError(f"cannot skip {n_samples} samples: time only moves forward")
        if n_samples:
            self._owed = self.flush()
            self._extractor.stream.skip(int(n_samples))

    def flush(self) -> list[Decision]:
        """End the stream, and return the decisions still owed."""
        return self._collect(self._extractor.flush())

    def reset(self) -> None:
        """Become equal to a new engine."""
        self._extractor.stream.reset()
        for head in self.heads.values():
            head.reset()
        self._owed = []

    def swap(
        self,
        model: ModelPath | SceneModel | None = None,
        speech_model: ModelPath | SpeechModel | None = None,
        sound_model: ModelPath | SoundModel | None = None,
    ) -> None:
        """Use other models from the next hop on, and lose no decision. None keeps a model."""
        scenes = load_model(model or self.model, SceneModel)
        speech = load_model(speech_model or self.speech_model, SpeechModel)
        sounds = load_model(sound_model or self.sound_model, SoundModel)
        self._extractor.use(self._features(scenes, speech, sounds))
        self._start_heads(scenes, speech, sounds)

    def _features(
        self, scenes: SceneModel, speech: SpeechModel, sounds: SoundModel
    ) -> list[Features]:
        features = scenes.inputs + speech.inputs
        if self._detail or self.overrides.chosen(sounds):  # An encoder also gives the bands.
            features += sounds.inputs
        return features

    def _start_heads(self, scenes: SceneModel, speech: SpeechModel, sounds: SoundModel) -> None:
        """A head whose model stays keeps its state, and a new one takes over from the old."""
        overrides, earlier = self.overrides, self.heads
        heads: dict[str, Head] = {
            scenes.kind: SceneHead(overrides.scenes(scenes)),
            speech.kind: SpeechHead(overrides.speech(speech)),
        }
        if chosen := overrides.chosen(sounds):
            heads[sounds.kind] = SoundHead(overrides.sound_model(sounds), chosen)
        pairs = (scenes, self.model), (speech, self.speech_model), (sounds, self.sound_model)
        for new, old in pairs:
            if new.kind in heads and new.kind in earlier:
                if new is old:
                    heads[new.kind] = earlier[new.kind]
                else:
                    heads[new.kind].take_over(earlier[new.kind])
        self.model, self.speech_model, self.sound_model, self.heads = scenes, speech, sounds, heads

    def _collect(self, batches: Iterable[Batch]) -> list[Decision]:
        collected, self._owed = self._owed, []
        for batch in batches:
            decisions = [
                Decision(hop * HOP_SECONDS, SILENCE, {}, False, 0.0, dbfs(power))
                for hop, power in enumerate(batch.power, start=batch.first)
            ][batch.fresh :]
            if self._detail:
                _add_details(batch, decisions)
            for head in self.heads.values():
                head.decide(batch, decisions)
            collected += decisions
        return collected


def _add_details(batch: Batch, decisions: list[Decision]) -> None:
    encoders = [stage for stage in batch.outputs if isinstance(stage, Encoder)]
    bands = np.log(reader(encoders[0], BANDS)(batch, EVERY_HOP) + MAGNITUDE_FLOOR**2) / 2
    embeddings = {each.digest: reader(each)(batch, EVERY_HOP) for each in encoders}
    for index, decision in enumerate(decisions, start=batch.fresh):
        vectors = {digest: rows[index].copy() for digest, rows in embeddings.items()}
        decision.detail = Detail(bands[index], np.empty(0, np.float32), vectors)
