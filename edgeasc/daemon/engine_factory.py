"""The settings of an engine, and the loaded models from which engines are made."""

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
class EngineSettings:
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
class EngineFactory:
    """Makes engines, for any rate, from models that are read once."""

    settings: EngineSettings
    model: SceneModel
    speech_model: SpeechModel
    sound_model: SoundModel

    @classmethod
    def load(cls, settings: EngineSettings) -> Self:
        return cls.load_all([settings])[0]

    @classmethod
    def load_all(cls, all_settings: Iterable[EngineSettings]) -> list[Self]:
        """A model that several of them name is loaded once."""
        from edgeasc.inference.model_file import load_model
        from edgeasc.inference.models import SceneModel, SoundModel, SpeechModel

        load = cache(load_model)
        return [
            cls(
                settings,
                load("scenes" if settings.model is None else settings.model, SceneModel),
                load(
                    "speech" if settings.speech_model is None else settings.speech_model,
                    SpeechModel,
                ),
                load(
                    "sounds" if settings.sound_model is None else settings.sound_model, SoundModel
                ),
            )
            for settings in all_settings
        ]

    def engine(self, rate: int) -> Engine:
        from edgeasc.engine import Engine

        settings = self.settings
        return Engine(
            self.model,
            self.speech_model,
            rate,
            settings.pool,
            sound_model=self.sound_model,
            sounds=settings.sounds,
            sound_thresholds=settings.sound_threshold,
            sound_holds=settings.sound_hold,
            speech_threshold=settings.speech_threshold,
            unknown_threshold=settings.unknown_threshold,
            silence_dbfs=settings.silence_dbfs,
            detail=settings.detail,
            teachable=settings.teach is not None,
        )

    def try_out(self) -> None:
        """Run the models once, so that a bad one is found before it is relied on."""
        import numpy as np

        self.engine(16_000).push(np.sin(np.arange(16_000, dtype=np.float32)))
