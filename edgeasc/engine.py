"""Samples in, decisions out. No I/O after loading, no threads and no clock."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from numpy.typing import ArrayLike

from edgeasc.arrays import Floats
from edgeasc.errors import EdgeascError
from edgeasc.features.gammatone import Gammatone
from edgeasc.features.stream import Hops, HopStream
from edgeasc.inference.model_file import ModelPath, load_model
from edgeasc.inference.models import SceneModel, SpeechModel
from edgeasc.inference.scene import SceneTracker
from edgeasc.inference.sounding import LOWEST_DBFS, SILENCE_DBFS, SoundCounter, dbfs
from edgeasc.inference.speech import SpeechTracker
from edgeasc.timing import HOP_SECONDS


@dataclass(slots=True)
class Detail:
    """What displays draw."""

    bands: Floats
    """The hop's gammatone frames, (frames, bands), as natural logs of magnitude."""
    embedding: Floats
    """The pooled likelihood of the right branch at each split of the label tree."""


@dataclass(slots=True)
class Decision:
    """What the engine makes of the audio up to `t` seconds."""

    t: float
    scene: str
    """The steadied answer: a label, "unknown" or "silence"."""
    scene_scores: dict[str, float]
    """Each label's probability for the running pool."""
    speech: bool
    speech_prob: float
    """This, `speech` and `level_dbfs` describe the last 250 ms."""
    level_dbfs: float
    detail: Detail | None = field(default=None, repr=False, compare=False)
    sounds: tuple[str, ...] = ()
    sound_scores: dict[str, float] = field(default_factory=dict)


class Engine:
    """Decides on the scene and on speech every 250 ms of audio.

    `model` and `speech_model` are paths, shipped names or loaded models. `pool` is in seconds.
    None means as shipped or trained. Audio under `silence_dbfs` is silence. With `detail`, each
    decision carries a `Detail`.
    """

    def __init__(
        self,
        model: ModelPath | SceneModel | None = None,
        speech_model: ModelPath | SpeechModel | None = None,
        sample_rate: int = 16_000,
        pool: float | None = None,
        *,
        speech_threshold: float | None = None,
        silence_dbfs: float = SILENCE_DBFS,
        detail: bool = False,
    ) -> None:
        self.model = load_model("scenes" if model is None else model, SceneModel)
        self.speech_model = load_model(
            "speech" if speech_model is None else speech_model, SpeechModel
        )
        self.pool = self.model.pool_seconds if pool is None else pool
        self.speech_threshold = (
            self.speech_model.threshold if speech_threshold is None else speech_threshold
        )
        if not 0 < self.speech_threshold <= 1:
            raise EdgeascError(
                f"the speech threshold is {speech_threshold}: use a value over 0, and at most 1"
            )
        if not LOWEST_DBFS <= silence_dbfs <= 0:
            raise EdgeascError(f"the silence floor is {silence_dbfs}: use {LOWEST_DBFS} to 0 dBFS")

        declared = [channel.front_end for channel in self.model.channels]
        declared.append(self.speech_model.front_end)
        self._displayed = Gammatone() if detail else None
        if self._displayed:
            declared.append(self._displayed)
        self._stream = HopStream(declared, sample_rate)
        self.sample_rate = self._stream.sample_rate
        self.silence_dbfs = silence_dbfs
        self._sound = SoundCounter(silence_dbfs)
        self._scene = SceneTracker(self.model, self._stream.front_ends, self.pool)
        self._speech = SpeechTracker(self.speech_model, self._stream.front_ends)
        self._owed: list[Decision] = []
        self.sounds: tuple[str, ...] = ()

    @property
    def position(self) -> int:
        """The samples pushed and skipped so far."""
        return self._stream.position

    @property
    def samples_due(self) -> int:
        """How many more samples complete the next hop. Reading just these gives the least delay."""
        return self._stream.samples_due

    def push(self, samples: ArrayLike) -> list[Decision]:
        """Take any amount of float or integer PCM, (n,) or (n, channels)."""
        return self._collect(self._stream.push(samples))

    def skip(self, n_samples: int) -> None:
        """Note lost audio: `t` moves on, no segment spans it, and the pool forgets by age."""
        if n_samples < 0:
            raise EdgeascError(f"cannot skip {n_samples} samples: time only moves forward")
        if n_samples:
            self._owed = self.flush()
            self._stream.skip(int(n_samples))

    def flush(self) -> list[Decision]:
        """End the stream, and return the decisions still owed."""
        return self._collect(self._stream.flush())

    def reset(self) -> None:
        """Become equal to a new engine."""
        self._stream.reset()
        self._scene.reset()
        self._owed = []

    def _collect(self, batches: Iterable[Hops]) -> list[Decision]:
        decisions, self._owed = self._owed, []
        for hops in batches:
            scenes = self._scene.push(hops, self._sound.push(hops))
            speech = self._speech.push(hops)
            for index, (scene, scores, embedding) in enumerate(scenes, start=hops.fresh):
                power = hops.power[index]
                speech_prob = speech[index] if power >= self._sound.floor else 0.0
                decisions.append(
                    Decision(
                        (hops.first + index) * HOP_SECONDS,
                        scene,
                        scores,
                        speech_prob >= self.speech_threshold,
                        speech_prob,
                        dbfs(power),
                        self._detail(hops, index, embedding),
                    )
                )
        return decisions

    def _detail(self, hops: Hops, index: int, embedding: Floats) -> Detail | None:
        if (shown := self._displayed) is None:
            return None
        frames = hops.segments[self._stream.front_ends.index(shown)][index]
        return Detail(frames[-shown.frames_per_hop :, : shown.bands].copy(), embedding)
