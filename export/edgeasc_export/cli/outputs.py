"""Files that a command writes, which are checked before the work and not after it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from edgeasc.files import Output

STANDARD_OUTPUT = Path("-")


def output_option(*names: str, help: str) -> Callable[[Any], Any]:
    kind = click.Path(dir_okay=False, allow_dash=True, path_type=Path)
    return click.option(*names, type=kind, help=help)


def model_output_option(example: str) -> Callable[[Any], Any]:
    kind = click.Path(dir_okay=False, path_type=Path)
    help = f"The model to write, such as {example}."
    return click.option("-o", "--output", required=True, type=kind, help=help)


class TextOutputs:
    """The files among `paths` that were named. One named "-" is printed in place of the summary."""

    def __init__(self, paths: list[Path | None], inputs: list[Path], *, overwrite: bool) -> None:
        named = (path for path in paths if path and path != STANDARD_OUTPUT)
        self._outputs = {path: Output(path, inputs, overwrite=overwrite) for path in named}

    def write(self, summary: str, files: dict[Path | None, Callable[[], str]]) -> None:
        texts = {path: render() for path, render in files.items() if path}
        click.echo(texts.pop(STANDARD_OUTPUT, summary))
        for path, text in texts.items():
            self._outputs[path].write(f"{text}\n".encode(errors="replace"))
