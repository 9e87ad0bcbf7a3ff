"""How a recording fares through simulated devices, beside a clean replay."""

from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any, NamedTuple

from edgeasc.daemon.engine_factory import EngineFactory
from edgeasc.engine import Decision
from edgeasc.errors import EdgeascError
from edgeasc.events import Decided, Event, Gap, Status
from edgeasc.sources.audio import Audio, blocks
from edgeasc.sources.file import open_audio
from edgeasc.timing import HOPS_PER_SECOND, SEGMENT_SECONDS
from edgeasc_sim.device import Processor
from edgeasc_sim.scenario import Fault, Scenario
from edgeasc_sim.signal_path import RecordedRoom
from edgeasc_sim.simulation import SimulatedInput, run

PERCENTILES = {"median": 0.5, "p95": 0.95, "p99": 0.99, "worst": 1}


class Answer(NamedTuple):
    t: float
    """In the recording."""
    scene: str
    speech: bool
    sounds: tuple[str, ...]
    latency_ms: float

    @classmethod
    def of(cls, decision: Decision, t: float, latency_ms: float = 0.0) -> Answer:
        return cls(t, decision.scene, decision.speech, decision.sounds, latency_ms)


class Trace:
    """What happened to one device when, in seconds of the recording."""

    def __init__(
        self,
        name: str | None,
        scenario: Scenario,
        factory: EngineFactory,
        audio: Audio,
        clean: list[Answer],
        processor: Processor,
    ) -> None:
        self.scenario, self.clean, self.seconds = scenario, clean, clean[-1].t
        self.simulated: list[Answer] = []
        self.gaps: list[tuple[float, float]] = []
        self.faults: list[Fault] = []
        self.statuses: list[tuple[float, str]] = []
        self._speed = 1 + scenario.drift_ppm / 1e6
        self.input = SimulatedInput(
            scenario,
            factory,
            RecordedRoom(audio, scenario.rate),
            self.seconds / self._speed,
            name=name,
            processor=processor,
            observe=self._observe,
            on_fault=self.faults.append,
        )

    def report(self) -> dict[str, Any]:
        audit = self.input.audit
        return {
            "seconds": self.seconds,
            "faults": len(self.faults),
            "decisions": audit.counts["decision"],
            "deadline_ms": self.scenario.deadline_ms,
            "deadline_misses": audit.deadline_misses,
            "latency_ms": {name: audit.percentile(share) for name, share in PERCENTILES.items()},
            "gaps": audit.counts["gap"],
            "lost_seconds": dict(audit.lost),
            "scene_agreement": self._agreement("scene"),
            "speech_agreement": self._agreement("speech"),
            "sounds_agreement": self._agreement("sounds"),
            "statuses": [{"t": round(t, 2), "message": message} for t, message in self.statuses],
            "violations": dict(audit.violations),
        }

    def _observe(self, event: Event, moment: float) -> None:
        t = moment * self._speed
        match event:
            case Decided():
                latency_ms = 1000 * (self.input.clock.now - moment)
                self.simulated.append(Answer.of(event.decision, t, latency_ms))
            case Gap():
                self.gaps.append((t, event.duration))
            case Status():
                self.statuses.append((t, event.message))

    def _agreement(self, answer: str) -> float | None:
        """The share of decisions with the `answer` of the clean replay's nearest one."""
        same = [
            getattr(each, answer) == getattr(self.clean[index], answer)
            for each in self.simulated
            if 0 <= (index := round((each.t - SEGMENT_SECONDS) * HOPS_PER_SECOND)) < len(self.clean)
        ]
        return round(sum(same) / len(same), 4) if same else None


def simulate(
    path: str, scenarios: Mapping[str, Scenario], factory: EngineFactory
) -> dict[str, Trace]:
    """Play a recording cleanly, and then through all the devices at once, on one processor."""
    clean, processor, traces = _replay_cleanly(path, factory), Processor(), {}
    with ExitStack() as stack:
        for name, scenario in scenarios.items():
            source, audio = (
                name if len(scenarios) > 1 else None,
                stack.enter_context(open_audio(path)),
            )
            traces[name] = Trace(source, scenario, factory, audio, clean, processor)
        run([trace.input for trace in traces.values()])
    return traces


def _replay_cleanly(path: str, factory: EngineFactory) -> list[Answer]:
    with open_audio(path) as audio:
        if audio.live or path == "-":
            raise EdgeascError("the recording is played twice: name a file, not a pipe")
        engine = factory.engine(audio.rate)
        clean = [Answer.of(each, each.t) for block in blocks(audio) for each in engine.push(block)]
        clean += (Answer.of(each, each.t) for each in engine.flush())
    if not clean:
        raise EdgeascError(f"{path} is too short: a decision needs {SEGMENT_SECONDS} s of audio")
    return clean
