"""`edgeasc export`."""

from pathlib import Path
from typing import Any

import click

from edgeasc.cli.options import engine_options, overwrite_option, settings_from
from edgeasc.daemon.engine_factory import EngineFactory
from edgeasc.files import Output
from edgeasc.timing import RATE
from edgeasc_export.portable.assembly import assemble
from edgeasc_export.portable.check import check_portable


@click.command()
@click.option("-o", "--output", required=True, type=Path, metavar="FILE.onnx", help="The graph.")
@engine_options
@overwrite_option
def command(output: Path, overwrite: bool, **options: Any) -> None:
    """Write the models and their settings as one ONNX graph, from samples to answers.

    It runs wherever ONNX Runtime does, such as in C++, Rust or a browser, and is compared with the
    engine before it is saved. Microcontrollers are not supported.
    """
    names = [options[option] for option in ("model", "speech_model", "sound_model")]
    file = Output(output, [Path(name) for name in names if name], overwrite=overwrite)
    engine = EngineFactory.load(settings_from(options)).engine(RATE)
    graph = assemble(engine)
    same, decisions = check_portable(graph, engine)
    file.write(graph)
    click.echo(
        f"Wrote {output} ({len(graph) / 1e6:.1f} MB). "
        f"It agreed with the engine in {same} of {decisions} decisions."
    )
