"""`edgeasc simulate`."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from edgeasc.cli.options import decision_options, overwrite_option, settings_from
from edgeasc.daemon.engine_factory import EngineFactory
from edgeasc.daemon.settings import MOST_INPUTS
from edgeasc.errors import EdgeascError
from edgeasc.files import Output, fingerprint
from edgeasc.text import printable, table
from edgeasc_sim.scenario import Scenario, load_scenario, shipped_names

STATUSES_SHOWN = 12


@click.command()
@click.argument("file", type=click.Path(readable=False))
@click.option(
    "--scenario",
    "names",
    multiple=True,
    default=["usb"],
    show_default=True,
    metavar="NAME|FILE",
    help=f"A TOML file, or one of {', '.join(shipped_names())}. Repeat it for more devices.",
)
@click.option("--seed", type=click.IntRange(0), help="Replace the scenario's seed.")
@click.option("--json", "as_json", is_flag=True, help="Print the report as one JSON object.")
@click.option(
    "--plot",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Draw the timeline in this PNG, SVG or PDF.",
)
@overwrite_option
@decision_options
def command(
    file: str,
    names: tuple[str, ...],
    seed: int | None,
    as_json: bool,
    plot: Path | None,
    **options: Any,
) -> None:
    """Play FILE to the real daemon through simulated devices, in virtual time.

    It reports deadline misses, latency, lost audio, and agreement with a clean replay.
    """
    from edgeasc_sim.report import simulate

    scenarios = _scenarios(names, seed)
    if plot:
        from edgeasc.sinks.plot import plot_format
        from edgeasc_sim.plot import save_timelines

        plot_format(plot)
        output = Output(plot, [fingerprint(file)], overwrite=options["overwrite"])
    traces = simulate(file, scenarios, EngineFactory.load(settings_from(options)))
    reports = {name: trace.report() for name, trace in traces.items()}
    if len(reports) == 1:
        (report,) = reports.values()
        click.echo(json.dumps(report) if as_json else _describe(report))
    else:
        parts = (f"{printable(name)}\n{_describe(report)}" for name, report in reports.items())
        click.echo(json.dumps({"devices": reports}) if as_json else "\n\n".join(parts))
    if plot:
        save_timelines(traces, Path(file).name, output)


def _scenarios(names: tuple[str, ...], seed: int | None) -> dict[str, Scenario]:
    """By device. Each has a seed of its own, so that two of a kind do not fail in step."""
    if len(names) > MOST_INPUTS:
        raise EdgeascError(f"there are {len(names)} scenarios, and the limit is {MOST_INPUTS}")
    scenarios: dict[str, Scenario] = {}
    for index, name in enumerate(names):
        scenario, device = load_scenario(name), Path(name).stem
        while device in scenarios:
            device += f" {index + 1}"
        scenarios[device] = replace(
            scenario, seed=(scenario.seed if seed is None else seed) + index
        )
    return scenarios


def _describe(report: dict[str, Any]) -> str:
    def share(value: float | None) -> str:
        return "no decisions" if value is None else f"{value:.1%} of decisions"

    lost, statuses = report["lost_seconds"], report["statuses"]
    reasons = "".join(f", {reason} {seconds:g} s" for reason, seconds in lost.items())
    violations = "; ".join(f"{what} ({count})" for what, count in report["violations"].items())
    rows = [
        ("Audio", f"{report['seconds']:g} s"),
        ("Faults", str(report["faults"])),
        ("Decisions", str(report["decisions"])),
        ("Deadline misses", f"{report['deadline_misses']} over {report['deadline_ms']:g} ms"),
        ("Latency", ", ".join(f"{name} {ms} ms" for name, ms in report["latency_ms"].items())),
        ("Gaps", str(report["gaps"])),
        ("Lost audio", f"{sum(lost.values()):g} s in all{reasons}"),
        ("Same scene as clean", share(report["scene_agreement"])),
        ("Same speech as clean", share(report["speech_agreement"])),
        ("Same sounds as clean", share(report["sounds_agreement"])),
        ("Audit", violations or "all audio is decided or in a gap, and all that starts ends"),
        *((f"Status at {each['t']:.1f} s", each["message"]) for each in statuses[:STATUSES_SHOWN]),
    ]
    if len(statuses) > STATUSES_SHOWN:
        rows.append(("", f"and {len(statuses) - STATUSES_SHOWN} more, which --json lists"))
    return table(rows, left=2)
