"""`edgeasc bench`."""

import platform
from collections.abc import Iterator
from importlib.metadata import version
from statistics import median

import click
import numpy as np

from edgeasc import __version__
from edgeasc.arrays import Floats
from edgeasc.cli.costs import cpu_per_second, peak_mib, processor, seconds_to_first_line, split
from edgeasc.engine import Engine
from edgeasc.inference.model_file import SHIPPED
from edgeasc.sources.file import read_mono
from edgeasc.timing import HOP, RATE

CLIP = SHIPPED / "demo.ogg"
ROUNDS = 5


@click.command()
@click.option("--model", default="scenes", help="A scene model. [default: the shipped one]")
@click.option("--speech-model", default="speech", help="A speech model, or sparse-gp.")
@click.option("--sound-model", default="sounds", help="A sound model.")
@click.option(
    "--paced-seconds",
    type=click.IntRange(1, 30),
    default=8,
    show_default=True,
    help="How long to measure at the pace of real time.",
)
def command(model: str, speech_model: str, sound_model: str, paced_seconds: int) -> None:
    """Measure speed and memory on this machine, and print a Markdown table for a report."""
    engine = Engine(model, speech_model, sound_model=sound_model)
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "onnxruntime"))
    click.echo(f"edgeasc {__version__} on {processor()}, {platform.system()}")
    click.echo(f"Python {platform.python_version()}, {libraries}; the synthetic demo clip\n")
    _row("Measure", "Result")
    _row("-" * 44, "-" * 44)
    for measure, result in _measures(engine, paced_seconds):
        _row(measure, result)
    models = "--model", model, "--speech-model", speech_model, "--sound-model", sound_model
    launch = seconds_to_first_line("replay", str(CLIP), *models)
    _row("Launch to first decision", f"{launch:.2f} s")


def _row(measure: str, result: str) -> None:
    click.echo(f"| {measure:44} | {result:44} |")


def _measures(engine: Engine, paced_seconds: int) -> Iterator[tuple[str, str]]:
    def tight(engine: Engine, blocks: list[Floats]) -> float:
        return median(
            cpu_per_second(engine.push, blocks, engine.sample_rate) for _ in range(ROUNDS)
        )

    def share(cost: float) -> str:
        return f"{cost:.2f} ms a second, {cost / 10:.2f}% of a core"

    audio = read_mono(CLIP, RATE)
    hops = split(audio, HOP)
    yield "CPU, 250 ms blocks, tight loop", share(tight(engine, hops))
    paced = cpu_per_second(engine.push, hops[: paced_seconds * RATE // HOP], RATE, paced=True)
    yield "CPU, 250 ms blocks, in real time", share(paced)
    yield "CPU, 10 ms blocks, tight loop", share(tight(engine, split(audio, RATE // 100)))
    yield "Peak memory so far", f"{peak_mib():.0f} MiB"
    stereo = np.repeat(read_mono(CLIP, 48_000)[:, None], 2, axis=1)
    wide = Engine(engine.model, engine.speech_model, 48_000, sound_model=engine.sound_model)
    yield "CPU, 48 kHz stereo, tight loop", share(tight(wide, split(stereo, 12_000)))
    yield "A whole file at once", f"{1000 / tight(engine, [audio]):,.0f} x real time"
