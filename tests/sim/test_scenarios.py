from contextlib import suppress
from dataclasses import fields

import numpy as np
import pytest
from edgeasc_sim.scenario import KINDS, Fault, Scenario, load_scenario
from edgeasc_sim.simulation import SimulatedInput, run
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeasc.daemon.engine_factory import EngineFactory, EngineSettings
from edgeasc.errors import EdgeascError


@pytest.fixture
def read(tmp_path):
    def scenario(text):
        (tmp_path / "mine.toml").write_bytes(text.encode())
        return load_scenario(str(tmp_path / "mine.toml"))

    return scenario


def test_a_file_from_windows_with_capitals_is_read(read):
    text = "\N{BOM}drift-ppm = 50\r\n[[faults]]\r\nkind = ' Unplug'\r\nat = 3\r\n"
    assert read(text) == Scenario(drift_ppm=50, faults=(Fault("unplug", at=3),))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("drift = 5", "did you mean 'drift_ppm'"),
        ("bits = 16.5", "whole number from 8 to 24"),
        ("gain_db = nan", "from -100 to 100"),
        ("buffer_ms = 100", "at least read_ms"),
        ("[faults]\nkind = 'hang'", r"\[\[faults\]\]"),
        ("faults = [{kind = 'unplugged', at = 1}]", "did you mean 'unplug'"),
        ("faults = [{at = 1}]", "give a kind"),
        ("faults = [{kind = 'hang'}]", "either at or per_hour"),
        ("faults = [{kind = 'hang', at = 1, seconds = -1}]", "over 0"),
        ("[[faults]]\nkind = 'clock_step'\nat = 1\nseconds = 2e9\n" * 2, "add up"),
    ],
)
def test_a_mistake_is_named(read, text, cause):
    with pytest.raises(EdgeascError, match=cause):
        read(text)


def extremes(kind):
    ranges = {each.name: each.metadata["range"] for each in fields(kind) if each.metadata}
    pairs = [f"{name} = {value}" for name, ends in ranges.items() for value in ends]
    return st.lists(st.sampled_from(pairs), max_size=3, unique_by=lambda pair: pair.split()[0])


@pytest.fixture(scope="module")
def factory():
    return EngineFactory.load(EngineSettings())


@settings(max_examples=60)
@given(extremes(Scenario), st.sampled_from(KINDS), extremes(Fault))
def test_a_scenario_at_its_limits_is_refused_or_runs_to_its_end(read, factory, lines, kind, fault):
    with suppress(EdgeascError):
        scenario = read(
            "\n".join([*lines, "[[faults]]", f"kind = '{kind}'", *(fault or ["at = 1"])])
        )
        simulated = SimulatedInput(scenario, factory, lambda _, n: np.zeros(n, np.float32), 5)
        run([simulated])
        assert "t is neither decided nor in a gap" not in simulated.audit.violations
