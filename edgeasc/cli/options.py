"""Options that several commands share."""

import math
from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import click

from edgeasc.daemon.deciding import Choices
from edgeasc.errors import EdgeascError
from edgeasc.events import HANGOVER_SECONDS

if TYPE_CHECKING:
    from edgeasc.sources.source import Source

Decorator = Callable[[Any], Any]


class Number(click.FloatRange):
    """Click's own range lets NaN through."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if math.isnan(number):
            self.fail("nan is not a number.", param, ctx)
        return number


def together(*options: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


decision_options = together(
    click.option("--model", metavar="FILE", help="The scene model. [default: the shipped one]"),
    click.option(
        "--speech-model", metavar="FILE", help="The speech model, or the shipped name sparse-gp."
    ),
    click.option(
        "--pool",
        type=Number(0.5, 600),
        metavar="SECONDS",
        help="How much audio a scene is judged on; by default, the model says.",
    ),
    click.option(
        "--speech-threshold",
        type=Number(0, 1, min_open=True),
        metavar="P",
        help="The probability that counts as speech; by default, the model says.",
    ),
    click.option(
        "--hangover",
        type=Number(0, 3600),
        default=HANGOVER_SECONDS,
        show_default=True,
        metavar="SECONDS",
        help="The longest pause that does not end speech.",
    ),
    click.option(
        "--silence-dbfs",
        type=Number(-120, 0),
        metavar="DB",
        help="Quieter audio is silence; by default, -75.",
    ),
)

input_options = together(
    click.option(
        "--device", metavar="NAME", help="The microphone: any part of its name in `devices`."
    ),
    click.option("--url", metavar="URL", help="An RTSP, HTTP or other stream that ffmpeg reads."),
    click.option(
        "--channel",
        type=click.IntRange(1, 64),
        metavar="N",
        help="Use only this channel (1 is left). By default, the live ones are mixed.",
    ),
    click.option(
        "--rate",
        type=click.IntRange(8_000, 192_000),
        metavar="HZ",
        help="Open the microphone at this rate. By default, at one that it has.",
    ),
    click.option(
        "--timeout",
        type=Number(0.5, 3600),
        metavar="SECONDS",
        help="Reopen an input that sends nothing for this long; by default 2, or 10 for a URL.",
    ),
)

overwrite_option = click.option(
    "--overwrite",
    is_flag=True,
    help="Replace output files even if they were edited, or made from other input.",
)


def choices_from(options: Mapping[str, Any], *, detail: bool = False) -> Choices:
    names = {field.name for field in fields(Choices)}
    return Choices(**{name: options[name] for name in names & set(options)}, detail=detail)


def source_from(options: Mapping[str, Any]) -> "Source":
    if options["url"] is None:
        from edgeasc.sources.microphone import Microphone

        return Microphone(
            options["device"],
            rate=options["rate"],
            least_channels=options["channel"] or 1,
            timeout=options["timeout"],
        )
    if options["device"] is not None:
        raise EdgeascError("both a device and a URL are set: choose one")
    from edgeasc.sources.url import UrlStream

    return UrlStream(options["url"], timeout=options["timeout"])


def log_to_stderr() -> None:
    import logging

    logging.basicConfig(format="%(message)s")
    logging.getLogger("edgeasc").setLevel(logging.INFO)
