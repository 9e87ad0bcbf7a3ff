"""`edgeasc replay`."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import click

from edgeasc.cli.options import decision_options, log_to_stderr, settings_from
from edgeasc.cli.sink_options import open_sinks, recording_options, sink_options, wants_detail
from edgeasc.errors import EdgeascError
from edgeasc.files import Output, fingerprint
from edgeasc.timing import SEGMENT_SECONDS

if TYPE_CHECKING:
    from edgeasc.sources.file import RawFormat

_ENCODING = re.compile(r"[suf]\d+_?([lb]e)?", re.IGNORECASE)
_URL = re.compile(r"\w{2,}://")


class _ReplayCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # Otherwise `--raw FILE` would take the file for the encoding.
        following = [*args[1:], ""]
        spelled = [
            "--raw=s16le" if word == "--raw" and not _ENCODING.fullmatch(after) else word
            for word, after in zip(args, following, strict=False)
        ]
        return super().parse_args(ctx, spelled)


@click.command(cls=_ReplayCommand)
@click.argument("file", type=click.Path(allow_dash=True, readable=False))
@click.option("--realtime", is_flag=True, help="Keep to the clock, and put the time in events.")
@click.option(
    "--raw",
    metavar="[ENCODING]",
    help="FILE is PCM with no header: s16le (the default), s24le, s32le, f32le or u8.",
)
@click.option("--rate", type=click.IntRange(1), metavar="HZ", help="The sample rate, for --raw.")
@click.option(
    "--channels", type=click.IntRange(1, 64), metavar="N", help="For --raw; by default, 1."
)
@decision_options
@sink_options
@recording_options
def command(file: str, realtime: bool, **options: Any) -> None:
    """Decide on FILE, or on standard input for -, as a stream.

    On a terminal it draws a live view. Piped, it prints one JSON object a line.
    """
    if _URL.match(file):
        raise EdgeascError("replay reads files and pipes: for a stream, use edgeasc listen --url")
    if options["history"] and not (options["history_start"] or realtime):
        from edgeasc.cli.batch import Report, start_of

        start = start_of(file, options["timezone"], Report())
        options["history_start"] = start and start.isoformat()
    if plot := options["plot"]:
        options["plot"] = Output(plot, [fingerprint(file)], overwrite=options["overwrite"])
    play(file, options, realtime=realtime, raw=_raw_format(options))


def play(
    file: str, options: Mapping[str, Any], *, realtime: bool, raw: RawFormat | None = None
) -> None:
    from edgeasc.daemon.engine_factory import EngineFactory
    from edgeasc.daemon.pipeline import Pipeline
    from edgeasc.signals import on_stop, take_time
    from edgeasc.sources.file import open_audio
    from edgeasc.sources.playback import Playback

    log_to_stderr()
    factory = EngineFactory.load(settings_from(options, detail=wants_detail(options)))
    with open_audio(file, raw) as audio:
        source = Playback(audio, "standard input" if file == "-" else file, realtime=realtime)
        pipeline = Pipeline(source, factory, live=realtime, rate=audio.rate)
        (sinks,) = open_sinks([(options, pipeline)])
        if not options["quiet"]:
            # A history or a plot of a file is finished even if nobody reads on.
            goes_on = len(sinks) > 1 and not (realtime or audio.live)
            pipeline.sinks.add(sinks.pop(0), (lambda: None) if goes_on else pipeline.stop)
        for sink in sinks:
            pipeline.sinks.add(sink)

        def stop() -> None:
            if options.get("plot") and not pipeline.stopped:  # A live pipe has no other end.
                take_time()
            pipeline.stop()
            source.break_off()

        on_stop(stop)
        pipeline.run()
    if (seconds := audio.position / audio.rate) < SEGMENT_SECONDS and not pipeline.stopped:
        raise EdgeascError(
            f"{source.name} holds {seconds:.3f} s of audio, "
            f"and a decision needs {SEGMENT_SECONDS} s"
        )


def _raw_format(options: Mapping[str, Any]) -> RawFormat | None:
    from edgeasc.sources.file import RAW_FORMATS, RawFormat

    encoding, rate, channels = options["raw"], options["rate"], options["channels"]
    if encoding is None:
        if rate or channels:
            raise EdgeascError("--rate and --channels describe PCM with no header: add --raw")
        return None
    if encoding not in RAW_FORMATS:
        raise EdgeascError(f"--raw is {encoding!r}: use one of {', '.join(RAW_FORMATS)}")
    if rate is None:
        raise EdgeascError("--raw needs the sample rate: add, for example, --rate 16000")
    return RawFormat(rate, channels or 1, encoding)
