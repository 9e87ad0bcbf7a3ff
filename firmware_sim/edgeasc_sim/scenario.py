"""What the simulated device is like, and what goes wrong with it."""

import heapq
import random
from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from edgeasc.daemon.settings import check_keys, read_toml
from edgeasc.errors import EdgeascError

SHIPPED = Path(__file__).parent / "scenarios"
KINDS = ("stall", "busy", "overrun", "dropout", "unplug", "hang", "mute", "clock_step", "reload")
MOST_FAULTS_PER_HOUR = 3600
# With these limits, the clock stays in the years that a date can have.
LONGEST_RANDOM_SECONDS = 10_000
MOST_SECONDS = 2e9


def _between(low: float, high: float, default: Any) -> Any:
    return field(default=default, metadata={"range": (low, high)})


@dataclass(frozen=True)
class Fault:
    """Happens once, `at` a time in the recording, or at random `per_hour`."""

    kind: str = ""
    at: float = _between(0, 1e9, -1.0)
    per_hour: float = _between(0, MOST_FAULTS_PER_HOUR, 0.0)
    seconds: float = _between(-MOST_SECONDS, MOST_SECONDS, 1.0)
    """How long it lasts, or how far the clock steps. Random ones vary by half either way."""

    def occurrences(self, generator: random.Random) -> Iterator[Fault]:
        if not self.per_hour:
            yield self
        at = 0.0
        while self.per_hour:
            at += 3600 * generator.expovariate(self.per_hour)
            yield replace(self, at=at, seconds=self.seconds * generator.uniform(0.5, 1.5))


@dataclass(frozen=True)
class Scenario:
    """The defaults are a flawless device. docs/simulator.md explains each key."""

    seed: int = _between(0, 2**32, 0)
    rate: int = _between(8_000, 192_000, 48_000)
    bits: int = _between(8, 24, 24)
    channels: int = _between(1, 8, 1)
    dead_channels: int = _between(0, 7, 0)
    gain_db: float = _between(-100, 100, 0.0)
    noise_dbfs: float = _between(-200, 0, -200.0)
    dc_offset: float = _between(-1, 1, 0.0)
    dma_ms: float = _between(0.5, 250, 10.0)
    read_ms: float = _between(10, 1500, 250.0)
    buffer_ms: float = _between(10, 60_000, 750.0)
    drift_ppm: float = _between(-20_000, 20_000, 0.0)
    jitter_ms: float = _between(0, 1000, 0.0)
    hop_ms: float = _between(0, 1000, 1.0)
    slowdown: float = _between(0, 1000, 1.0)
    deadline_ms: float = _between(1, 60_000, 250.0)
    faults: tuple[Fault, ...] = ()

    def schedule(self) -> Iterator[Fault]:
        """Every fault in order of time, without end if any is random."""
        runs = (
            fault.occurrences(random.Random(f"{self.seed} {index}"))
            for index, fault in enumerate(self.faults)
        )
        return heapq.merge(*runs, key=lambda fault: fault.at)


def shipped_names() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.toml"))


def load_scenario(name: str) -> Scenario:
    """Read a file, or a shipped scenario by name."""
    path = SHIPPED / f"{name}.toml" if name in shipped_names() else Path(name)
    if not path.exists():
        raise EdgeascError(
            f"there is no scenario {name}: name a TOML file or one of {', '.join(shipped_names())}"
        )
    table = read_toml(path)
    entries = table.pop("faults", [])
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise EdgeascError(f"{path}: begin each fault with a line [[faults]]")
    faults = [_fault(entry, f"{path}, fault {n}") for n, entry in enumerate(entries, start=1)]
    scenario = Scenario(**_checked(table, Scenario, str(path)), faults=tuple(faults))
    if scenario.dead_channels >= scenario.channels:
        raise EdgeascError(f"{path}: dead_channels must be fewer than channels")
    if scenario.buffer_ms < scenario.read_ms + scenario.dma_ms:
        raise EdgeascError(f"{path}: buffer_ms must be at least read_ms plus dma_ms")
    if sum(fault.per_hour for fault in faults) > MOST_FAULTS_PER_HOUR:
        raise EdgeascError(f"{path}: the limit is {MOST_FAULTS_PER_HOUR} random faults an hour")
    if sum(abs(fault.seconds) for fault in faults) > MOST_SECONDS:
        raise EdgeascError(f"{path}: the faults' seconds add up to over {MOST_SECONDS:.0f}")
    return scenario


def _fault(table: dict[str, Any], where: str) -> Fault:
    fault = Fault(**_checked(table, Fault, where))
    if not isinstance(fault.kind, str) or not fault.kind.strip():
        raise EdgeascError(f"{where}: give a kind, which is one of {', '.join(KINDS)}")
    fault = replace(fault, kind=fault.kind.strip().lower())
    check_keys([fault.kind], KINDS, where, "kind")
    if ("at" in table) == bool(fault.per_hour):
        raise EdgeascError(f"{where}: give either at or per_hour")
    if fault.seconds <= 0 and fault.kind != "clock_step":
        raise EdgeascError(f"{where}: seconds must be over 0")
    if abs(fault.seconds) > LONGEST_RANDOM_SECONDS and fault.per_hour:
        raise EdgeascError(
            f"{where}: a random fault is limited to {LONGEST_RANDOM_SECONDS} seconds"
        )
    return fault


def _checked(table: dict[str, Any], kind: type, where: str) -> dict[str, Any]:
    known = {each.name: each for each in fields(kind)}
    check_keys(table, known, where)
    for key, value in table.items():
        if bounds := known[key].metadata.get("range"):
            whole = known[key].type is int
            if type(value) not in (int, known[key].type) or not bounds[0] <= value <= bounds[1]:
                raise EdgeascError(
                    f"{where}: {key} must be a {'whole ' * whole}number "
                    f"from {bounds[0]:.10g} to {bounds[1]:.10g}, without quotes"
                )
    return table
