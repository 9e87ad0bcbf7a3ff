"""The real daemon on the simulated device."""

import json
import subprocess
import sys
from dataclasses import replace
from datetime import datetime
from functools import cache

import numpy as np
import pytest
from daemon.rigs import assert_whole, of, talk, tone
from edgeasc_sim import simulation
from edgeasc_sim.report import simulate
from edgeasc_sim.scenario import KINDS, Fault, Scenario, load_scenario, shipped_names
from edgeasc_sim.signal_path import Converter
from hypothesis import given
from hypothesis import strategies as st
from sinks.rigs import DEMO
from support import ROOT, refusal, run

from edgeasc.daemon.engine_factory import EngineFactory, EngineSettings
from edgeasc.daemon.timeline import Timeline
from edgeasc.events import EventDetector


@cache
def factory():
    return EngineFactory.load(EngineSettings())


def reports(**scenarios):
    return {name: each.report() for name, each in simulate(str(DEMO), scenarios, factory()).items()}


def play(seconds, *faults, **device):
    """The audit, and the events with the true time of each as `moment`."""
    scenario, events = Scenario(**{"rate": 16_000} | device, faults=faults), []
    sound = np.tile(talk(scenario.rate), 2)
    simulated = simulation.SimulatedInput(
        scenario,
        factory(),
        lambda first, count: sound[first % (len(sound) // 2) :][:count],
        seconds,
        observe=lambda event, moment: events.append(event.to_dict() | {"moment": moment}),
    )
    simulation.run([simulated])
    return simulated.audit, events


def test_a_flawless_device_agrees_with_a_clean_replay():
    report = reports(only=load_scenario("ideal"))["only"]
    assert report["scene_agreement"] > 0.95 and report["speech_agreement"] > 0.95
    assert (report["gaps"], report["deadline_misses"], report["violations"]) == (0, 0, {})


def test_the_shipped_devices_pass_their_audits_together_and_faults_stay_with_their_own():
    together = reports(**{name: load_scenario(name) for name in shipped_names()})
    assert not any(report["violations"] for report in together.values())
    assert together["flaky"]["gaps"] and not together["usb"]["gaps"]
    alone = reports(usb=load_scenario("usb"))["usb"]
    assert together["usb"] | {"latency_ms": None} == alone | {"latency_ms": None}


def test_devices_that_together_are_too_much_for_the_processor_lose_audio_and_say_so():
    slow = Scenario(rate=16_000, hop_ms=100)
    assert not any(report["gaps"] for report in reports(a=slow, b=slow).values())
    crowded = reports(a=slow, b=slow, c=slow, d=slow).values()
    assert sum(report["lost_seconds"].get("backlog", 0) for report in crowded) > 10
    assert not any(report["violations"] for report in crowded)


def test_a_seed_fixes_the_run():
    scenario = load_scenario("overloaded")
    first, again, other = (reports(only=replace(scenario, seed=seed)) for seed in (1, 1, 2))
    assert first == again != other


@given(st.sampled_from(["unplug", "hang"]), st.floats(0.1, 15), st.floats(1, 3))
def test_decisions_resume_within_five_seconds_of_a_microphones_return(kind, seconds, at):
    _, events = play(at + seconds + 6, Fault(kind, at=at, seconds=seconds))
    back = min(each["moment"] for each in of(events, "decision") if each["moment"] > at + 0.01)
    assert 0 < back - (at + seconds) < 5


@given(
    st.integers(0, 1000),
    st.sampled_from([16_000, 22_050, 44_100, 48_000]),
    st.lists(st.sampled_from(KINDS), min_size=1, max_size=4),
)
def test_under_any_faults_all_audio_is_decided_or_in_a_gap(seed, rate, kinds):
    faults = [Fault(kind, per_hour=300, seconds=1.5) for kind in kinds]
    audit, events = play(25, *faults, seed=seed, rate=rate, drift_ppm=200, jitter_ms=3)
    assert_whole(events)
    assert not audit.violations


@pytest.mark.parametrize("drift_ppm", [-2000, 2000])
def test_times_stay_right_when_the_card_drifts_and_the_clock_is_stepped(drift_ppm):
    step = Fault("clock_step", at=100, seconds=5e8)
    _, events = play(600, step, drift_ppm=drift_ppm, jitter_ms=3)
    first, *_, last = decisions = of(events, "decision")
    errors = [each["moment"] - each["t"] / (1 + drift_ppm / 1e6) for each in decisions]
    assert np.abs(errors).max() < 0.03 and not of(events, "gap")
    elapsed = datetime.fromisoformat(last["time"]) - datetime.fromisoformat(first["time"])
    assert elapsed.total_seconds() == pytest.approx(5e8 + 599.5, abs=0.5)


def test_a_processor_that_is_too_slow_misses_deadlines_but_does_not_fall_behind():
    audit, _ = play(120, slowdown=400)
    assert audit.deadline_misses == audit.counts["decision"] > 150
    assert audit.lost["backlog"] > 30 and audit.percentile(1) < 3000
    assert not audit.violations


def test_only_a_stall_that_outlasts_the_buffer_loses_audio():
    short, long = (play(10, Fault("stall", at=3, seconds=length))[0] for length in (0.4, 1.5))
    assert short.deadline_misses and not short.lost
    assert 1.5 <= long.lost["overrun"] <= 2.25


@pytest.mark.parametrize(
    ("owner", "method", "broken", "violation"),
    [
        (Timeline, "_continues", lambda *_: True, "a segment spans lost audio, or is misdated"),
        (EventDetector, "close", lambda *_: [], "speech or a sound is left open"),
    ],
)
def test_the_audit_catches_a_broken_daemon(monkeypatch, owner, method, broken, violation):
    monkeypatch.setattr(owner, method, broken)
    assert violation in play(10, Fault("dropout", at=4, seconds=1))[0].violations


def test_the_converter_has_its_gain_noise_offset_steps_and_dead_channel():
    device = Scenario(
        bits=16, channels=2, dead_channels=1, gain_db=-6, noise_dbfs=-60, dc_offset=0.1
    )
    convert, sound = Converter(device), tone(48_000)
    dead, live = convert(sound).T
    rest = live - sound * 10 ** (-6 / 20)
    assert (rest.mean(), rest.std()) == pytest.approx((0.1, 0.001), rel=0.03)
    assert not dead.any() and not (live * 2**15 % 1).any()
    assert convert(100 * sound).max() == 1 - 2**-15


def test_the_command_reports_and_plots(tmp_path):
    plot = tmp_path / "flaky.png"
    twice = ("--scenario", "flaky") * 2
    devices = json.loads(run("simulate", DEMO, *twice, "--json", "--plot", plot).stdout)["devices"]
    assert (
        list(devices) == ["flaky", "flaky 2"] and (report := devices["flaky"]) != devices["flaky 2"]
    )
    assert report["gaps"] >= 3 and report["lost_seconds"]["disconnect"] > 4
    assert plot.read_bytes().startswith(b"\x89PNG")
    assert "Deadline misses" in run("simulate", DEMO).stdout
    assert "flaky" in refusal(run("simulate", DEMO, "--scenario", "flakey"))


def test_a_short_soak_keeps_its_memory_and_accounts_for_all_audio():
    command = [sys.executable, "-m", "benchmarks.daemon.soak", DEMO, "--days", "0.1"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
