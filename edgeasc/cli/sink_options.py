"""The options that choose sinks. A sink is imported only if it is chosen, to keep launch fast."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from edgeasc.cli.options import overwrite_option, together, zone_option
from edgeasc.errors import EdgeascError, needs_extra
from edgeasc.sinks import Sink, Stream
from edgeasc.sinks.stdout import open_stdout

if TYPE_CHECKING:
    from edgeasc.sinks.history.recorder import Recorder
    from edgeasc.sinks.mqtt.broker import Broker
    from edgeasc.sinks.mqtt.discovery import Device
    from edgeasc.sinks.web.server import WebServer


WEB_TOKEN, MQTT_PASSWORD = "EDGEASC_WEB_TOKEN", "EDGEASC_MQTT_PASSWORD"
SECRET_VARIABLES = (WEB_TOKEN, MQTT_PASSWORD)
"""These have no option, since every user of a machine can read a command line."""

_FILE = click.Path(dir_okay=False, path_type=Path)

sink_options = together(
    click.option("--quiet", is_flag=True, help="Print neither the live view nor JSON lines."),
    click.option("--web", metavar="[HOST:]PORT", help="Serve the live page, the API and metrics."),
    click.option(
        "--web-token-file",
        type=_FILE,
        help=f"Holds the token that any HOST but loopback needs. Or set {WEB_TOKEN}.",
    ),
    click.option(
        "--mqtt",
        metavar="URL",
        help="Publish to Home Assistant through mqtt://[USER@]HOST[:PORT], or mqtts:// for TLS.",
    ),
    click.option(
        "--mqtt-password-file", type=_FILE, help=f"Holds USER's password. Or set {MQTT_PASSWORD}."
    ),
    click.option("--mqtt-ca", type=_FILE, help="The certificate that signed the broker's."),
    click.option(
        "--mqtt-discovery-prefix",
        default="homeassistant",
        show_default=True,
        help="Where Home Assistant looks for devices.",
    ),
    click.option(
        "--name", help="This device's name in Home Assistant and on the page. [default: host name]"
    ),
    click.option(
        "--history", type=_FILE, help="Keep scenes, speech and sounds in this SQLite file."
    ),
    click.option(
        "--history-days",
        type=click.IntRange(1, 36_500),
        metavar="DAYS",
        help="Delete history that is older. The file remembers it. [default: 400]",
    ),
)


recording_options = together(
    click.option(
        "--history-start",
        metavar="TIME",
        help="When the recording began, such as 2026-03-01T06:00. By default, as it says, or now.",
    ),
    click.option(
        "--plot",
        type=_FILE,
        help="Draw the gammatonegram, scenes, sounds and speech: PNG, SVG or PDF.",
    ),
    zone_option,
    overwrite_option,
)
"""The options that make sense for a recording alone."""


def wants_detail(options: Mapping[str, Any]) -> bool:
    """Whether a chosen sink needs what `Engine(detail=True)` adds."""
    return bool(options.get("web") or options.get("plot") or options.get("teach"))


def check_sinks(options: Mapping[str, Any]) -> None:
    """Refuse what `open_sinks` would for the settings alone. It opens no port and no history."""
    if options.get("history_start") and not options.get("history"):
        raise EdgeascError("--history-start dates a history: add --history FILE")
    if options.get("mqtt"):
        with needs_extra("serve", "--mqtt"):
            import_module("edgeasc.sinks.mqtt.publisher")
        _mqtt_settings(options)
    if options.get("web"):
        with needs_extra("serve", "--web"):
            import_module("edgeasc.sinks.web.server")
        from edgeasc.sinks.web.access import parse_address

        parse_address(options["web"], _secret(WEB_TOKEN, options.get("web_token_file")))
    if options.get("teach"):
        from edgeasc.teaching.trainer import check_installed

        check_installed()


def open_sinks(inputs: Sequence[tuple[Mapping[str, Any], Stream]]) -> list[list[Sink]]:
    """Open every input's sinks or none, standard output's first. Each has options of its own."""
    for options, _ in inputs:
        check_sinks(options)
    sinks: list[list[Sink]] = []
    printing = [stream for options, stream in inputs if not options.get("quiet")]
    stdout = open_stdout(printing) if printing else None
    with ExitStack() as opened:
        if server := _web_server(inputs[0][0]):
            opened.callback(server.close)
        for options, stream in inputs:
            sinks.append([])
            for sink in _chosen(options, stream, stdout, server):
                opened.callback(sink.close)
                sinks[-1].append(sink)
        if server:
            server.start()
        opened.pop_all()
    return sinks


def _chosen(
    options: Mapping[str, Any], stream: Stream, stdout: Sink | None, server: WebServer | None
) -> Iterator[Sink]:
    history = teaching = None
    if stdout and not options.get("quiet"):
        yield stdout
    if options.get("teach"):
        from edgeasc.teaching.sink import Teaching

        # It puts the taught models back, so it comes before the sinks that announce labels.
        yield (teaching := Teaching(options["teach"], stream))
    if options.get("history"):
        yield (history := _open_history(options, stream))
    if options.get("mqtt"):
        from edgeasc.sinks.mqtt.publisher import Publisher

        yield Publisher(*_mqtt_settings(options), stream)
    if server:
        name = _name(options) or os.uname().nodename
        yield server.add(stream, name=name, history=history, teaching=teaching)
    if options.get("plot"):
        with needs_extra("train", "--plot"):
            from edgeasc.sinks.plot import Plot

        yield Plot(options["plot"])


def _web_server(options: Mapping[str, Any]) -> WebServer | None:
    if not options.get("web"):
        return None
    from edgeasc.sinks.web.server import WebServer

    return WebServer(options["web"], _secret(WEB_TOKEN, options.get("web_token_file")))


def _open_history(options: Mapping[str, Any], stream: Stream) -> Recorder:
    from edgeasc.sinks.history.queries import parse_time
    from edgeasc.sinks.history.recorder import Recorder

    start = options.get("history_start")
    return Recorder(
        options["history"].absolute(),
        stream.faults,
        keep_days=options.get("history_days"),
        origin=parse_time(start) if start else None,
    )


def _name(options: Mapping[str, Any]) -> str:
    return (options.get("name") or "").strip()


def _mqtt_settings(options: Mapping[str, Any]) -> tuple[Broker, Device]:
    from edgeasc.sinks.mqtt.broker import parse_broker
    from edgeasc.sinks.mqtt.discovery import Device, device_id

    password = _secret(MQTT_PASSWORD, options.get("mqtt_password_file"))
    broker = parse_broker(options["mqtt"], password=password, ca=options.get("mqtt_ca"))
    source = " ".join(str(options.get(key, "-")) for key in ("device", "url", "channel"))
    # The ID is public and must last, so a camera's password has no part in it.
    source, name = re.sub("//[^/]*@", "//", source), _name(options)
    shown_name = name or os.uname().nodename
    return broker, Device(device_id(name, source), shown_name, options["mqtt_discovery_prefix"])


def _secret(variable: str, file: Path | None) -> str | None:
    text = file.read_text("utf-8-sig", "surrogateescape") if file else os.getenv(variable, "")
    secret = text.strip()
    if not secret.isprintable() or (file and not secret):
        raise EdgeascError(
            f"{file or variable} must hold the secret alone: one line of visible text, in UTF-8"
        )
    return secret or None
