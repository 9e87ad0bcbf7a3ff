"""The real pipelines on simulated devices, in virtual time."""

from collections.abc import Callable, Sequence

from edgeasc.daemon.engine_factory import EngineFactory
from edgeasc.daemon.pipeline import Pipeline
from edgeasc.timing import hop_boundary
from edgeasc_sim.audit import Audit, Observer
from edgeasc_sim.device import Device, Processor, VirtualClock
from edgeasc_sim.scenario import Fault, Scenario
from edgeasc_sim.signal_path import Room


class SimulatedInput:
    """A device, its pipeline and its audit. Like a thread, it moves through time on its own."""

    def __init__(
        self,
        scenario: Scenario,
        factory: EngineFactory,
        room: Room,
        seconds: float,
        *,
        name: str | None = None,
        processor: Processor | None = None,
        observe: Observer = lambda event, moment: None,
        on_fault: Callable[[Fault], None] = lambda fault: None,
    ) -> None:
        self.clock, self.seconds, self._on_fault = VirtualClock(), seconds, on_fault
        # The pipeline leaves out the start of its first block. Let the recording begin after that.
        due, hop = factory.engine(scenario.rate).samples_due, hop_boundary(1, scenario.rate)
        block = scenario.read_ms * scenario.rate / 1000
        lead_in = round(block - due) % hop if block >= hop else 0
        device = Device(scenario, room, self.clock, lead_in, self._suffer)
        self.audit = Audit(name, scenario, device, self.clock, processor or Processor(), observe)
        self.pipeline = Pipeline(device, factory, name=name, clock=self.clock)
        self.pipeline.sinks.add(self.audit)

    def _suffer(self, fault: Fault) -> None:
        if fault.kind == "reload":
            self.pipeline.reload(self.pipeline.configured)
        self._on_fault(fault)


def run(inputs: Sequence[SimulatedInput]) -> None:
    """Give each turn to the input that is furthest behind, until all have had their `seconds`."""
    running = list(inputs)
    while running:
        each = min(running, key=lambda each: each.clock.now)
        each.pipeline.turn()
        if each.clock.now >= each.seconds:
            each.pipeline.close()
            each.audit.finish(each.seconds)
            running.remove(each)
