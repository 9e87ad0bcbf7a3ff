"""`edgeasc listen`."""

import os
import signal
from typing import Any

import click

from edgeasc.cli.options import (
    choices_from,
    decision_options,
    input_options,
    log_to_stderr,
    source_from,
)
from edgeasc.cli.settings import as_toml, config_option, drop_weaker_input
from edgeasc.cli.sink_options import check_sinks, open_sinks, sink_options, wants_detail


@click.command()
@config_option
@click.option("--check", is_flag=True, help="Check the settings and models, print them, and exit.")
@input_options
@decision_options
@sink_options
@click.pass_context
def command(ctx: click.Context, check: bool, **options: Any) -> None:
    """Decide on a microphone or a network stream until stopped.

    It waits for an input that is absent, and reopens one that fails. On a terminal it draws a live
    view. Piped, it prints one JSON object a line. SIGHUP reloads the models.
    """
    from edgeasc.daemon.signals import on_stop

    drop_weaker_input(ctx, options)
    # Until there is a daemon, there is nothing to finish or to reload.
    on_stop(lambda: os._exit(0))
    signal.signal(signal.SIGHUP, signal.SIG_IGN)

    from edgeasc.daemon.deciding import Decider
    from edgeasc.daemon.log import Log
    from edgeasc.daemon.pipeline import Pipeline
    from edgeasc.daemon.serve import serve

    log_to_stderr()
    source = source_from(options)
    decider = Decider.load(choices_from(options, detail=wants_detail(options)))
    decider.try_out()
    pipeline = Pipeline(source, decider, channel=options["channel"], queued=True)
    if check:
        check_sinks(options)
        click.echo(as_toml(options))
        return
    (sinks,) = open_sinks([(options, pipeline)])
    pipeline.connect(sinks, first_is_stdout=not options["quiet"])
    pipeline.sinks.add(Log(), only=Log.EVENTS)
    serve([pipeline])
    os._exit(0)  # Python's own exit is slow, and would wait for a lock that a stuck sink holds.
