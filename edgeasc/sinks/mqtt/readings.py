"""What Home Assistant is told: values that change seldom enough to be worth a message."""

import math
from collections import deque
from collections.abc import Collection
from dataclasses import dataclass, replace

from edgeasc.engine import Decision
from edgeasc.events import Decided, Event, Gap
from edgeasc.sinks.latest import Latest
from edgeasc.timing import HOPS_PER_SECOND

SPEECH_CONFIRM_SECONDS = 1.0
SPEECH_HOLD_SECONDS = 3.0
INTERVAL_SECONDS = 15.0
NEW_SCENE_LEVEL_SECONDS = 2
LEVEL_DEAD_BAND, CONFIDENCE_DEAD_BAND = 2, 5
BURST_MESSAGES = 20
SOUND_RESERVE_MESSAGES = 4
SECONDS_PER_MESSAGE = 10.0


@dataclass(frozen=True)
class State:
    """The payload of the state topic."""

    scene: str | None = None
    confidence: int | None = None
    level: int | None = None
    speech: bool = False
    sounds: tuple[str, ...] = ()
    input: str = "waiting"


class Allowance:
    """A token bucket. Once a restless place has emptied it, changes wait and go together."""

    def __init__(self) -> None:
        self._messages, self._t = float(BURST_MESSAGES), 0.0

    def grants(self, old: State, new: State, t: float) -> bool:
        earned, self._t = (t - self._t) / SECONDS_PER_MESSAGE, t
        self._messages = min(self._messages + earned, BURST_MESSAGES)
        # The start of speech never waits: the message that ends it pays for both.
        if new.speech and not old.speech:
            return True
        if set(new.sounds) - set(old.sounds):
            needed = 1.0 - SOUND_RESERVE_MESSAGES
        elif replace(new, level=old.level, confidence=old.confidence) != old:
            needed = 1.0
        else:
            needed = BURST_MESSAGES / 2
        if self._messages < needed:
            return False
        self._messages -= 1 + (new.speech != old.speech)
        return True


class Readings:
    """Level and confidence change with the scene, or else at most once an interval.

    They must then have left their dead band. The level is the mean power since the last look.
    """

    def __init__(self) -> None:
        self._latest = Latest()
        self._allowance = Allowance()
        self._speech_until = self._next_look = 0.0
        self._last_speech = -math.inf
        self._powers: deque[float] = deque(maxlen=round(INTERVAL_SECONDS * HOPS_PER_SECOND))
        self.state = self._wanted = State()

    def push(self, event: Event) -> bool:
        """Return whether `state` changed."""
        self._latest.push(event)
        if self._latest.decision is None:
            self._powers.clear()
            self._wanted = State(input=self._latest.input)
            return self.interrupt()
        if isinstance(event, Gap):
            return self.interrupt()
        if isinstance(event, Decided):
            self._follow(event.decision)
        elif self._wanted.input != self._latest.input:
            self._wanted = replace(self._wanted, input=self._latest.input)

        old, new, t = self.state, self._wanted, self._latest.decision.t
        if new == old or not self._allowance.grants(old, new, t):
            return False
        if new.level != old.level:
            self._next_look = t + INTERVAL_SECONDS
        self.state = new
        return True

    def interrupt(self) -> bool:
        """End speech and sounds, and hold nothing back. Return whether `state` changed."""
        before, self._speech_until = self.state, 0.0
        self.state = self._wanted = replace(self._wanted, speech=False, sounds=())
        return self.state != before

    def _follow(self, decision: Decision) -> None:
        # A brief sound whose start had to wait is still announced.
        untold = set(self._wanted.sounds) - set(self.state.sounds)
        sounds = tuple(sorted(untold.union(decision.sounds)))
        confidence, level = self._measure(decision)
        speech = self._is_speech(decision)
        self._wanted = State(decision.scene, confidence, level, speech, sounds, self._latest.input)

    def _is_speech(self, decision: Decision) -> bool:
        t = decision.t
        if decision.speech:
            # One hop alone is more often a clatter than a word, and would set off automations.
            if t < self._speech_until or t - self._last_speech <= SPEECH_CONFIRM_SECONDS:
                self._speech_until = t + SPEECH_HOLD_SECONDS
            self._last_speech = t
        return t < self._speech_until

    def _measure(self, decision: Decision) -> tuple[int | None, int | None]:
        """The confidence and the level to send with this decision's scene."""
        self._powers.append(10 ** (decision.level_dbfs / 10))
        wanted, new_scene = self._wanted, {self._wanted.scene, self.state.scene} != {decision.scene}
        if not new_scene and decision.t < self._next_look:
            return wanted.confidence, wanted.level
        self._next_look = decision.t + INTERVAL_SECONDS
        score = decision.scene_scores.get(decision.scene)
        confidence = None if score is None else round(100 * score)
        if new_scene:
            return confidence, _level([*self._powers][-NEW_SCENE_LEVEL_SECONDS * HOPS_PER_SECOND :])
        return (
            _moved(wanted.confidence, confidence, CONFIDENCE_DEAD_BAND),
            _moved(wanted.level, _level(self._powers), LEVEL_DEAD_BAND),
        )


def _level(powers: Collection[float]) -> int:
    return round(10 * math.log10(sum(powers) / len(powers)))


def _moved(old: int | None, new: int | None, dead_band: int) -> int | None:
    return new if old is None or new is None or abs(new - old) >= dead_band else old
