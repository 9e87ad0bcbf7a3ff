"""Options that several commands share."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import click

from edgeasc.daemon.engine_factory import EngineSettings
from edgeasc.errors import EdgeascError
from edgeasc.events import HANGOVER_SECONDS

if TYPE_CHECKING:
    from edgeasc.sources.source import Source

type Decorator = Callable[[Any], Any]


class Number(click.FloatRange):
    """Click's own range lets NaN through."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if math.isnan(number):
            self.fail("nan is not a number.", param, ctx)
        return number


class SoundList(click.ParamType):
    """Labels between commas, or from a settings file, in a list."""

    name = "sounds"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if isinstance(value, str):
            value = [] if value.strip() == "none" else value.split(",")
        if not all(isinstance(label, str) for label in value):
            self.fail("put each sound in quotes.", param, ctx)
        return tuple(label.strip() for label in value if label.strip())

    @staticmethod
    def join(_: click.Context, __: click.Parameter, given: tuple[tuple[str, ...], ...]) -> Any:
        return sum(given, ()) if given else None


class SoundNumbers(click.ParamType):
    """SOUND=NUMBER between commas, or from a settings file, a table."""

    name = "numbers"

    def __init__(self, number: Number) -> None:
        self._number = number

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if isinstance(value, str):
            if not all(re.fullmatch(r"\s*\S.*=.+", item) for item in value.split(",")):
                self.fail(f"{value!r} is not like dog=0.5, with a decimal point.", param, ctx)
            value = dict(item.rsplit("=", 1) for item in value.split(","))
        return {
            label.strip(): self._number.convert(str(number), param, ctx)
            for label, number in value.items()
        }

    @staticmethod
    def join(_: click.Context, __: click.Parameter, given: tuple[dict[str, float], ...]) -> Any:
        return {label: number for each in given for label, number in each.items()} or None


def together(*options: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


engine_options = together(
    click.option("--model", metavar="FILE", help="The scene model. [default: the shipped one]"),
    click.option(
        "--speech-model", metavar="FILE", help="The speech model, or the shipped name sparse-gp."
    ),
    click.option("--sound-model", metavar="FILE", help="The sound model, from `train-sounds`."),
    click.option(
        "--pool",
        type=Number(0.5, 600),
        metavar="SECONDS",
        help="How much audio a scene is judged on; by default, the model says.",
    ),
    click.option(
        "--unknown-threshold",
        type=Number(0, 1),
        metavar="P",
        help="Higher says `unknown` more often, and 0 never does; by default, the model says.",
    ),
    click.option(
        "--speech-threshold",
        type=Number(0, 1, min_open=True),
        metavar="P",
        help="The probability that counts as speech; by default, the model says.",
    ),
    click.option(
        "--sounds",
        type=SoundList(),
        multiple=True,
        callback=SoundList.join,
        metavar="SOUND,...",
        help="Report only these sounds, or `none`; by default, all that the model has.",
    ),
    click.option(
        "--sound-threshold",
        type=SoundNumbers(Number(0, 1, min_open=True)),
        multiple=True,
        callback=SoundNumbers.join,
        metavar="SOUND=P",
        help="The probability at which a sound goes on, such as dog=0.8.",
    ),
    click.option(
        "--sound-hold",
        type=SoundNumbers(Number(0, 600)),
        multiple=True,
        callback=SoundNumbers.join,
        metavar="SOUND=SECONDS",
        help="How long a sound stays on after it was last heard, such as dog=10.",
    ),
    click.option(
        "--silence-dbfs",
        type=Number(-120, 0),
        metavar="DB",
        help="Quieter audio is silence; by default, the model says.",
    ),
)

decision_options = together(
    engine_options,
    click.option(
        "--hangover",
        type=Number(0, 3600),
        default=HANGOVER_SECONDS,
        show_default=True,
        metavar="SECONDS",
        help="The longest pause that does not end speech.",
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
        help="Reopen an input that sends nothing for this long; by default 2, or more for a URL.",
    ),
)


def _zone(context: click.Context, option: click.Parameter, text: str | None) -> Any:
    from edgeasc.sources.start_time import parse_zone

    return None if text is None else parse_zone(text)


zone_option = click.option(
    "--timezone",
    metavar="ZONE",
    callback=_zone,
    help="The zone of the recorder's clock, such as Europe/Berlin or +10, if a file gives none.",
)

overwrite_option = click.option(
    "--overwrite",
    is_flag=True,
    help="Replace output files even if they were edited, or made from other input.",
)


def settings_from(options: Mapping[str, Any], *, detail: bool = False) -> EngineSettings:
    names = {field.name for field in fields(EngineSettings)}
    return EngineSettings(**{name: options[name] for name in names & set(options)}, detail=detail)


def source_from(options: Mapping[str, Any]) -> Source:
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
