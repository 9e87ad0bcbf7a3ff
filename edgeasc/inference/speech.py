"""The head that says whether someone speaks."""

from edgeasc.inference.decision import Decision
from edgeasc.inference.extractor import EVERY_HOP, Batch, Reader, reader
from edgeasc.inference.graph import GraphRunner
from edgeasc.inference.models import SpeechModel
from edgeasc.inference.sounding import mean_square


def speech_inputs(model: SpeechModel) -> list[str]:
    """The names of the graph's inputs that are not states."""
    names = list(model.graph.test_inputs)
    return names[: len(names) + 1 - len(model.graph.test_outputs)]


class SpeechHead:
    """A hop under the silence floor has a probability of 0."""

    def __init__(self, model: SpeechModel) -> None:
        self._threshold, self._floor = model.threshold, mean_square(model.silence_dbfs)
        self._readers: list[Reader] = [reader(model.features, x) for x in speech_inputs(model)]
        self._runner = GraphRunner(model.graph)

    def reset(self) -> None:
        self._runner.reset()

    def take_over(self, earlier: SpeechHead) -> None:
        """Each hop is decided afresh, so there is nothing to keep."""

    def decide(self, batch: Batch, decisions: list[Decision]) -> None:
        if batch.fresh:
            self.reset()
        inputs = [read(batch, EVERY_HOP) for read in self._readers]
        probabilities = self._runner.run(*inputs)[0].tolist()
        for index, decision in enumerate(decisions, start=batch.fresh):
            if batch.power[index] >= self._floor:
                decision.speech_prob = probabilities[index]
                decision.speech = probabilities[index] >= self._threshold
