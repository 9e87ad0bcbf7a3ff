"""The `edgeasc` command. A subcommand's module is imported only when it is called."""

import os
import sys
from io import TextIOWrapper
from pkgutil import resolve_name
from typing import Any

import click

from edgeasc import __version__
from edgeasc.errors import EdgeascError, needs_extra
from edgeasc.signals import unwind_on_signals
from edgeasc.text import printable

# Name: the package that holds it, and its summary. `a-b` is `command` in the module `a_b`.
COMMANDS = {
    "demo": ("edgeasc.cli", "Replay the built-in clip."),
    "listen": ("edgeasc.cli", "Decide on microphones or network streams."),
    "replay": ("edgeasc.cli", "Decide on a file or standard input, as a stream."),
    "classify": ("edgeasc.cli", "Name the scene of each file, or write its timeline."),
    "redact": ("edgeasc.cli", "Copy recordings with their speech silenced."),
    "devices": ("edgeasc.cli", "List microphones."),
    "service": ("edgeasc.cli", "Print or install a systemd unit."),
    "history": ("edgeasc.cli", "Sum up stored scenes, speech and sounds."),
    "record": ("edgeasc.cli", "Collect training audio."),
    "train": ("edgeasc_export.cli", "Train a scene model."),
    "train-sounds": ("edgeasc_export.cli", "Add your own sounds to the shipped ones."),
    "train-speech": ("edgeasc_export.cli", "Train a speech detector."),
    "evaluate": ("edgeasc_export.cli", "Score a model, or cross-validate a recipe."),
    "scene-tables": ("edgeasc_export.cli", "Repeat the label-tree paper's experiment."),
    "speech-tables": ("edgeasc_export.cli", "Repeat the sparse-GP paper's experiment."),
    "export": ("edgeasc_export.cli", "Write the models as one portable ONNX graph."),
    "info": ("edgeasc.cli", "Describe a model."),
    "simulate": ("edgeasc_sim.cli", "Run the daemon on a simulated device."),
    "bench": ("edgeasc.cli", "Measure speed and memory on this machine."),
    "completion": ("edgeasc.cli", "Print a shell completion script."),
}
_ROOMS = "for several inputs, give a settings file an [[input]] table for each"
ONCE = dict.fromkeys(("--device", "--url", "--channel"), _ROOMS) | dict.fromkeys(
    ("--config", "--mqtt", "--web", "--history", "--teach"), "keep one"
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        package, _ = COMMANDS[cmd_name]
        return resolve_name(f"{package}.{cmd_name.replace('-', '_')}:command")

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        # Click would keep the last, and an input or an output would go missing without a word.
        for flag, advice in ONCE.items():
            if sum(word.partition("=")[0] == flag for word in args) > 1:
                raise click.UsageError(f"{flag} is given more than once: {advice}")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            # Other extras are named where they are imported.
            with needs_extra("train", "this command"):
                return super().invoke(ctx)
        except click.UsageError as error:
            raise click.UsageError(error.format_message()) from error  # Without the usage lines.
        except EdgeascError as error:
            raise click.ClickException(printable(" ".join(str(error).splitlines()))) from error
        except UnicodeEncodeError as error:
            raise click.ClickException(
                f"a name cannot be written in {error.encoding}: set LC_ALL=C.UTF-8"
            ) from error
        except BrokenPipeError:
            raise  # Click leaves quietly.
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(printable(f"{where}{error.strerror or error}")) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="edgeasc")
def edgeasc() -> None:
    """Say where a microphone is, and whether someone is speaking, four times a second."""


def main() -> None:
    # Our matrices are small: a BLAS thread pool would only spin, and slow the launch.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ["PYTHONSAFEPATH"] = "1"  # Or workers would import from the working folder.
    if sys.stdout is None:
        sys.exit("Error: standard output is closed: redirect it to /dev/null instead")
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # The locale may lack a name's letters.
    unwind_on_signals()
    edgeasc(prog_name="edgeasc")
