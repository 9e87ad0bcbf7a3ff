"""The real daemon on a simulated device, and how it fared."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from edgeasc.daemon.deciding import Choices, Decider
from edgeasc.daemon.pipeline import Pipeline
from edgeasc.errors import EdgeascError
from edgeasc.events import Decided, Event, Gap, Status
from edgeasc.sources.file import blocks, open_audio
from edgeasc.timing import HOPS_PER_SECOND, SEGMENT_SECONDS, hop_boundary
from edgeasc_sim.audit import Audit, Observer
from edgeasc_sim.device import Device, VirtualClock
from edgeasc_sim.scenario import Fault, Scenario
from edgeasc_sim.signal_path import RecordedRoom, Room


def run_daemon(
    scenario: Scenario,
    choices: Choices,
    room: Room,
    seconds: float,
    *,
    clock: VirtualClock | None = None,
    observe: Observer = lambda event, moment: None,
    on_fault: Callable[[Fault], None] = lambda fault: None,
) -> Audit:
    """Run for `seconds` of virtual time."""
    clock = clock or VirtualClock()
    # The daemon leaves out the start of its first block. Let the recording begin after that.
    decider = Decider.load(choices)
    due = decider.engine(scenario.rate).samples_due
    hop = hop_boundary(1, scenario.rate)
    block = scenario.read_ms * scenario.rate / 1000
    device = Device(scenario, room, clock, round(block - due) % hop if block >= hop else 0)
    audit = Audit(scenario, device, clock, observe)
    pipeline = Pipeline(device, decider, clock=clock)
    pipeline.sinks.add(audit)

    def suffered(fault: Fault) -> None:
        if fault.kind == "reload":
            pipeline.reload(decider)
        on_fault(fault)

    device.on_fault = suffered
    while clock.now < seconds:
        pipeline.turn()
    pipeline.close()
    audit.finish(seconds)
    return audit


class Answer(NamedTuple):
    t: float
    """In the recording."""
    scene: str
    speech: bool
    latency_ms: float = 0.0


@dataclass
class Trace:
    """What happened when, in seconds of the recording."""

    seconds: float = 0.0
    clean: list[Answer] = field(default_factory=list)
    simulated: list[Answer] = field(default_factory=list)
    gaps: list[tuple[float, float]] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    statuses: list[tuple[float, str]] = field(default_factory=list)

    def agreement(self, answer: str) -> float | None:
        """The share of decisions with the `answer` of the clean replay's nearest one."""
        same = [
            getattr(each, answer) == getattr(self.clean[index], answer)
            for each in self.simulated
            if 0 <= (index := round((each.t - SEGMENT_SECONDS) * HOPS_PER_SECOND)) < len(self.clean)
        ]
        return round(sum(same) / len(same), 4) if same else None


def simulate(path: str, scenario: Scenario, choices: Choices) -> tuple[dict[str, Any], Trace]:
    """Play a recording cleanly and then through the device. Returns a report, and its details."""
    trace, clock = _replay_cleanly(path, choices), VirtualClock()
    speed = 1 + scenario.drift_ppm / 1e6

    def observe(event: Event, moment: float) -> None:
        t = moment * speed
        if isinstance(event, Decided):
            latency = 1000 * (clock.now - moment)
            trace.simulated.append(Answer(t, event.decision.scene, event.decision.speech, latency))
        elif isinstance(event, Gap):
            trace.gaps.append((t, event.duration))
        elif isinstance(event, Status):
            trace.statuses.append((t, event.message))

    with open_audio(path) as audio:
        room = RecordedRoom(audio, scenario.rate)
        audit = run_daemon(
            scenario,
            choices,
            room,
            trace.seconds / speed,
            clock=clock,
            observe=observe,
            on_fault=trace.faults.append,
        )
    shares = {"median": 0.5, "p95": 0.95, "p99": 0.99, "worst": 1}
    return {
        "seconds": trace.seconds,
        "faults": len(trace.faults),
        "decisions": audit.counts["decision"],
        "deadline_ms": scenario.deadline_ms,
        "deadline_misses": audit.deadline_misses,
        "latency_ms": {name: audit.percentile(share) for name, share in shares.items()},
        "gaps": audit.counts["gap"],
        "lost_seconds": dict(audit.lost),
        "scene_agreement": trace.agreement("scene"),
        "speech_agreement": trace.agreement("speech"),
        "statuses": [{"t": round(t, 2), "message": message} for t, message in trace.statuses],
        "violations": dict(audit.violations),
    }, trace


def _replay_cleanly(path: str, choices: Choices) -> Trace:
    trace = Trace()

    with open_audio(path) as audio:
        if audio.live or path == "-":
            raise EdgeascError("the recording is played twice: name a file, not a pipe")
        engine = Decider.load(choices).engine(audio.rate)
        for block in blocks(audio):
            trace.clean += (Answer(each.t, each.scene, each.speech) for each in engine.push(block))
        trace.clean += (Answer(each.t, each.scene, each.speech) for each in engine.flush())
    if not trace.clean:
        raise EdgeascError(f"{path} is too short: a decision needs {SEGMENT_SECONDS} s of audio")
    trace.seconds = trace.clean[-1].t
    return trace
