"""A user's settings, laid over those in the models' manifests."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from edgeasc.errors import EdgeascError
from edgeasc.inference.model_checks import check_settings
from edgeasc.inference.models import SceneModel, SoundModel, SpeechModel


@dataclass(frozen=True, kw_only=True)
class Overrides:
    """None means as trained."""

    pool: float | None = None
    """In seconds."""
    unknown_threshold: float | None = None
    """From 0, where the scene is never "unknown", to 1."""
    speech_threshold: float | None = None
    silence_dbfs: float | None = None
    sounds: Collection[str] | None = None
    """The labels of those to report."""
    choice: Collection[str] | None = None
    """The labels from which `sounds` were chosen, if any others are to be reported too."""
    sound_thresholds: Mapping[str, float] = field(default_factory=dict)
    sound_holds: Mapping[str, float] = field(default_factory=dict)
    """In seconds."""

    def check_sounds(self, labels: Collection[str]) -> None:
        for label in (*(self.sounds or ()), *self.sound_thresholds, *self.sound_holds):
            if label not in labels:
                raise EdgeascError(
                    f"the sound model has no sound named {label!r}: it has {', '.join(labels)}"
                )

    def chosen(self, model: SoundModel) -> tuple[str, ...]:
        labels = model.labels
        choice = labels if self.choice is None else self.choice
        left_out = set() if self.sounds is None else set(choice) - set(self.sounds)
        return tuple(label for label in labels if label not in left_out)

    def scenes(self, model: SceneModel) -> SceneModel:
        return self._apply(model, pool_seconds=self.pool, unknown_threshold=self.unknown_threshold)

    def speech(self, model: SpeechModel) -> SpeechModel:
        return self._apply(model, threshold=self.speech_threshold)

    def sound_model(self, model: SoundModel) -> SoundModel:
        sounds = tuple(
            replace(
                sound,
                threshold=self.sound_thresholds.get(sound.label, sound.threshold),
                hold_seconds=self.sound_holds.get(sound.label, sound.hold_seconds),
            )
            for sound in model.sounds
        )
        return self._apply(model, sounds=sounds)

    def _apply[AnyModel: (SceneModel, SpeechModel, SoundModel)](
        self, model: AnyModel, **changes: Any
    ) -> AnyModel:
        changes["silence_dbfs"] = self.silence_dbfs
        changed = replace(model, **{key: new for key, new in changes.items() if new is not None})
        check_settings(changed)
        return changed
