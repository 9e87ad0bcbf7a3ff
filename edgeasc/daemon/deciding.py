"""How decisions are made: the models and the settings around them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Self

from edgeasc.events import HANGOVER_SECONDS

if TYPE_CHECKING:
    from edgeasc.engine import Engine
    from edgeasc.inference.models import SceneModel, SoundModel, SpeechModel


@dataclass(frozen=True)
class Choices:
    """None means as shipped or trained."""

    model: str | None = None
    speech_model: str | None = None
    sound_model: str | None = None
    pool: float | None = None
    unknown_threshold: float | None = None
    speech_threshold: float | None = None
    silence_dbfs: float | None = None
    sounds: tuple[str, ...] | None = None
    sound_threshold: Mapping[str, float] | None = None
    sound_hold: Mapping[str, float] | None = None
    teach: Path | None = None
    hangover: float = HANGOVER_SECONDS
    detail: bool = False


@dataclass(frozen=True)
class Decider:
    """Makes engines, for any rate, from models that are read once."""

    choices: Choices
    model: "SceneModel"
    speech_model: "SpeechModel"
    sound_model: "SoundModel | None"

    @classmethod
    def load(cls, choices: Choices) -> Self:
        return cls.load_all([choices])[0]

    @classmethod
    def load_all(cls, all_choices: Iterable[Choices]) -> list[Self]:
        """A model that several of them name is loaded once."""
        from edgeasc.inference.model_file import SHIPPED, load_model
        from edgeasc.inference.models import SceneModel, SoundModel, SpeechModel

        load = cache(load_model)
        return [
            cls(
                choices,
                load(choices.model or "scenes", SceneModel),
                load(choices.speech_model or "speech", SpeechModel),
                load(choices.sound_model or "sounds", SoundModel)
                if choices.sound_model or (SHIPPED / "sounds.easc").exists()
                else None,
            )
            for choices in all_choices
        ]

    def engine(self, rate: int) -> "Engine":
        from edgeasc.engine import Engine

        choices = self.choices
        return Engine(
            self.model,
            self.speech_model,
            rate,
            choices.pool,
            sound_model=self.sound_model,
            sounds=choices.sounds,
            sound_thresholds=choices.sound_threshold,
            sound_holds=choices.sound_hold,
            speech_threshold=choices.speech_threshold,
            unknown_threshold=choices.unknown_threshold,
            silence_dbfs=choices.silence_dbfs,
            detail=choices.detail,
            teachable=choices.teach is not None,
        )

    def try_out(self) -> None:
        """Run the models once, so that a bad one is found before it is relied on."""
        import numpy as np

        self.engine(16_000).push(np.sin(np.arange(16_000, dtype=np.float32)))
