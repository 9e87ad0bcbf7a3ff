"""What Home Assistant is told: values that change seldom enough to be worth a message."""

import math
from typing import Any

from edgeasc.engine import Decision
from edgeasc.events import Decided, Event, Gap, Status
from edgeasc.sinks.latest import Latest

SPEECH_CONFIRM_SECONDS = 1.0
SPEECH_HOLD_SECONDS = 3.0
INTERVAL_SECONDS = 15.0
DEAD_BANDS = {"level": 2, "confidence": 5}
BURST_MESSAGES = 20
SECONDS_PER_MESSAGE = 10.0

Values = dict[str, Any]


class Allowance:
    """A token bucket. Once a restless place has emptied it, changes wait and go together."""

    def __init__(self) -> None:
        self._messages, self._t = float(BURST_MESSAGES), 0.0

    def grants(self, old: Values, new: Values, t: float) -> bool:
        earned, self._t = (t - self._t) / SECONDS_PER_MESSAGE, t
        self._messages = min(self._messages + earned, BURST_MESSAGES)
        # The start of speech never waits: the message that ends it pays for both.
        if new["speech"] and not old["speech"]:
            return True
        urgent = any(new[key] != old[key] for key in new.keys() - DEAD_BANDS)
        if self._messages < (1 if urgent else BURST_MESSAGES / 2):
            return False
        self._messages -= 1 + (new["speech"] != old["speech"])
        return True


class Readings:
    """Scene, speech and input change at once, and level and confidence at most once an interval.

    Those two must also have left their dead band. The level is the interval's mean power.
    """

    def __init__(self) -> None:
        self._latest = Latest()
        self._allowance = Allowance()
        self._speech_until = self._next_look = 0.0
        self._last_speech = -math.inf
        self._power, self._hops = 0.0, 0
        self.values = self._wanted = self._absent()

    def push(self, event: Event) -> bool:
        """Return whether `values` changed."""
        self._latest.push(event)
        if self._latest.decision is None:
            self._next_look = self._power = self._hops = 0
            self._wanted = self._absent()
            return self.interrupt()
        if isinstance(event, Gap):
            return self.interrupt()
        if isinstance(event, Decided):
            self._wanted = self._wanted | self._decided(event.decision)
        elif isinstance(event, Status):
            self._wanted = self._wanted | {"input": self._latest.input}

        old, new, t = self.values, self._wanted, self._latest.decision.t
        if new == old or not self._allowance.grants(old, new, t):
            return False
        if new["level"] != old["level"]:
            self._next_look = t + INTERVAL_SECONDS
        self.values = new
        return True

    def interrupt(self) -> bool:
        """End speech, and hold nothing back. Return whether `values` changed."""
        before, self._speech_until = self.values, 0.0
        self.values = self._wanted = self._wanted | {"speech": False}
        return self.values != before

    def _absent(self) -> Values:
        unknown = dict.fromkeys(("scene", "confidence", "level"))
        return {**unknown, "speech": False, "input": self._latest.input}

    def _decided(self, decision: Decision) -> Values:
        t, scene = decision.t, decision.scene
        if decision.speech:
            # One hop alone is more often a clatter than a word, and would set off automations.
            if t < self._speech_until or t - self._last_speech <= SPEECH_CONFIRM_SECONDS:
                self._speech_until = t + SPEECH_HOLD_SECONDS
            self._last_speech = t
        values = {"scene": scene, "speech": t < self._speech_until, "input": self._latest.input}
        score = decision.scene_scores.get(scene)
        confidence = None if score is None else round(100 * score)
        if scene != self._wanted["scene"]:
            values["confidence"] = confidence

        self._power += 10 ** (decision.level_dbfs / 10)
        self._hops += 1
        if t >= self._next_look:
            level = round(10 * math.log10(self._power / self._hops))
            self._next_look, self._power, self._hops = t + INTERVAL_SECONDS, 0.0, 0
            for key, new in (("level", level), ("confidence", confidence)):
                old = self._wanted[key]
                if old is None or new is None or abs(new - old) >= DEAD_BANDS[key]:
                    values[key] = new
        return values
