"""How decisions are made: the models and the settings around them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Self

from edgeasc.events import HANGOVER_SECONDS

if TYPE_CHECKING:
    from edgeasc.engine import Engine
    from edgeasc.inference.models import SceneModel, SpeechModel


@dataclass(frozen=True)
class Choices:
    """None means as shipped or trained."""

    model: str | None = None
    speech_model: str | None = None
    pool: float | None = None
    speech_threshold: float | None = None
    silence_dbfs: float | None = None
    hangover: float = HANGOVER_SECONDS
    detail: bool = False


@dataclass(frozen=True)
class Decider:
    """Makes engines, for any rate, from models that are read once."""

    choices: Choices
    model: "SceneModel"
    speech_model: "SpeechModel"

    @classmethod
    def load(cls, choices: Choices) -> Self:
        return cls.load_all([choices])[0]

    @classmethod
    def load_all(cls, all_choices: Iterable[Choices]) -> list[Self]:
        """A model that several of them name is loaded once."""
        from edgeasc.inference.model_file import load_model
        from edgeasc.inference.models import SceneModel, SpeechModel

        load = cache(load_model)
        return [
            cls(
                choices,
                load("scenes" if choices.model is None else choices.model, SceneModel),
                load(
                    "speech" if choices.speech_model is None else choices.speech_model, SpeechModel
                ),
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
            speech_threshold=choices.speech_threshold,
            silence_dbfs=choices.silence_dbfs,
            detail=choices.detail,
        )

    def try_out(self) -> None:
        """Run the models once, so that a bad one is found before it is relied on."""
        import numpy as np

        self.engine(16_000).push(np.sin(np.arange(16_000, dtype=np.float32)))
