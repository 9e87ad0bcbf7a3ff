"""`edgeasc listen`."""

import os
import signal
from typing import Any

import click

from edgeasc.cli.options import log_to_stderr, settings_from, source_from
from edgeasc.cli.settings import as_toml, config_option, inputs_from, listen_options
from edgeasc.cli.sink_options import check_sinks, open_sinks, wants_detail
from edgeasc.signals import on_stop, stop_now


@click.command()
@config_option
@click.option("--check", is_flag=True, help="Check the settings and models, print them, and exit.")
@listen_options
@click.pass_context
def command(ctx: click.Context, check: bool, **options: Any) -> None:
    """Decide on microphones or network streams until stopped.

    It waits for an input that is absent, and reopens one that fails. On a terminal it draws a live
    view. Piped, it prints one JSON object a line. SIGHUP reloads the models. For several inputs,
    give the settings file an [[input]] table for each.
    """
    # Until there is a daemon, there is nothing to finish or to reload.
    on_stop(lambda: os._exit(0))
    signal.signal(signal.SIGHUP, signal.SIG_IGN)

    from edgeasc.daemon.beat import FEWEST_INPUTS, Beat
    from edgeasc.daemon.engine_factory import EngineFactory
    from edgeasc.daemon.log import Log
    from edgeasc.daemon.pipeline import Pipeline
    from edgeasc.daemon.serve import serve

    log_to_stderr()
    inputs, pipelines = inputs_from(ctx, options), []
    factories = EngineFactory.load_all(
        [settings_from(each, detail=wants_detail(each)) for each in inputs]
    )
    beat = Beat() if len(inputs) >= FEWEST_INPUTS else None
    for each, factory in zip(inputs, factories, strict=True):
        factory.try_out()
        name, channel = each.get("source"), each["channel"]
        pipelines.append(
            Pipeline(source_from(each), factory, name=name, channel=channel, queued=True, beat=beat)
        )
        check_sinks(each)
    if check:
        click.echo(as_toml(inputs))
        return
    all_sinks = open_sinks(list(zip(inputs, pipelines, strict=True)))
    for pipeline, sinks in zip(pipelines, all_sinks, strict=True):
        if not options["quiet"]:
            pipeline.sinks.add(sinks.pop(0), on_reader_left=stop_now)
        for sink in sinks:
            pipeline.sinks.add(sink)
        pipeline.sinks.add(Log(), only=Log.EVENTS)
        pipeline.announce_missing_sounds()
    serve(pipelines)
    os._exit(0)  # Python's own exit is slow, and would wait for a lock that a stuck sink holds.
