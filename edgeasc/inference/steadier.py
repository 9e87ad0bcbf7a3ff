"""From scores that waver to an answer that holds."""

from edgeasc.inference.models import Steadying


class Steadier:
    """The answer is the pool's top score, kept until it falls under half of another; and once a
    rival's lead on the newest audio has added up, the pool is cut back to that audio.

    A *verdict* is each label's score, then how far the sound is known at all: over 0.5 for a
    taught one. The answer is the position of a label, or that last position for "unknown".
    """

    def __init__(self, steadying: Steadying, labels: int) -> None:
        self._steadying = steadying
        self.unknown = labels
        self.reset()

    def reset(self) -> None:
        self.answer = self.unknown
        self._evidence = [0.0] * (self.unknown + 1)

    def sees_change(self, recent: list[float], seconds: float) -> bool:
        """Add up each rival's lead in the verdict on the newest audio, over `seconds`."""
        *scores, known = recent
        beliefs = [known * score for score in scores] + [1 - known]
        bar = beliefs[self.answer] + self._steadying.margin
        self._evidence = [
            max(evidence + (belief - bar) * seconds, 0.0)
            for evidence, belief in zip(self._evidence, beliefs, strict=True)
        ]
        return max(self._evidence) >= self._steadying.patience

    def follow(self, verdict: list[float], *, changed: bool) -> None:
        """Take the verdict on the pool. After a change, the old answer has no advantage."""
        *scores, known = verdict
        keep = 1.0 if changed else self._steadying.keep
        answer, top = self.answer, max(scores)
        if answer == self.unknown:
            if 1 - known < keep * known:
                answer = scores.index(top)
        elif known < keep * (1 - known):
            answer = self.unknown
        elif scores[answer] < keep * top:
            answer = scores.index(top)
        if changed or answer != self.answer:
            self.reset()
            self.answer = answer
