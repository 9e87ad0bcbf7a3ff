"""`edgeasc simulate`."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from edgeasc.cli.options import choices_from, decision_options, overwrite_option
from edgeasc.files import Output, fingerprint
from edgeasc.text import table
from edgeasc_sim.scenario import load_scenario, shipped_names

STATUSES_SHOWN = 12


@click.command()
@click.argument("file", type=click.Path(readable=False))
@click.option(
    "--scenario",
    "name",
    default="usb",
    show_default=True,
    metavar="NAME|FILE",
    help=f"A TOML file, or one of {', '.join(shipped_names())}.",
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
    file: str, name: str, seed: int | None, as_json: bool, plot: Path | None, **options: Any
) -> None:
    """Play FILE to the real daemon through a simulated device, in virtual time.

    It reports deadline misses, latency, lost audio, and agreement with a clean replay.
    """
    from edgeasc_sim.simulation import simulate

    scenario = load_scenario(name)
    if seed is not None:
        scenario = replace(scenario, seed=seed)
    if plot:
        from edgeasc.sinks.plot import plot_format
        from edgeasc_sim.plot import save_timeline

        plot_format(plot)
        output = Output(plot, [fingerprint(file)], overwrite=options["overwrite"])
    report, trace = simulate(file, scenario, choices_from(options))
    click.echo(json.dumps(report) if as_json else _describe(report))
    if plot:
        save_timeline(trace, scenario.deadline_ms, f"{Path(file).name}: {Path(name).stem}", output)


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
        ("Audit", violations or "all audio is decided or in a gap, and all speech ends"),
        *((f"Status at {each['t']:.1f} s", each["message"]) for each in statuses[:STATUSES_SHOWN]),
    ]
    if len(statuses) > STATUSES_SHOWN:
        rows.append(("", f"and {len(statuses) - STATUSES_SHOWN} more, which --json lists"))
    return table(rows, left=2)
