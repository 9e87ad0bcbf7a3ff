import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from daemon.rigs import Cards, tone
from playwright.sync_api import expect
from sinks.rigs import FakeStream
from support import program
from web.rigs import Room

from benchmarks.sinks.rigs import chromium
from edgeasc.sinks.web import feed
from edgeasc.sinks.web.server import WebServer
from edgeasc.teaching import trainer

expect.set_options(timeout=60_000)


@pytest.fixture(autouse=True)
def patient_server(monkeypatch):
    """A busy machine must not look like a stalled input."""
    monkeypatch.setattr(feed, "STALE_SECONDS", 600)


@pytest.fixture
def serve(stack):
    """Starts a server for one stream, or for several. `send` reaches the first."""

    def start(*streams, address="0", name="Hall", token=None, history=None):
        server, sinks = WebServer(address, token), []
        for stream in streams or [FakeStream()]:
            teaching = getattr(stream, "teaching", None)
            sink = server.add(stream, name=stream.name or name, history=history, teaching=teaching)
            sinks.append(stack.enter_context(closing(sink)))
            if teaching:
                stream.sinks.append(sink)
        server.start()
        return SimpleNamespace(port=server.port, sinks=sinks, send=sinks[0].send)

    return start


@pytest.fixture
def trainer_mode(tmp_path_factory, monkeypatch):
    """Write `wait`, `fail` or `garble` to it, and the stand-in trainer does so."""
    (mode := tmp_path_factory.mktemp("trainer") / "mode").touch()
    script = Path(__file__).with_name("stand_in_trainer.py")
    monkeypatch.setattr(trainer, "COMMAND", [sys.executable, "-IS", str(script), str(mode)])
    return mode


@pytest.fixture
def open_room(stack, tmp_path, trainer_mode):
    def start(folder="taught", **options):
        return stack.enter_context(closing(Room(tmp_path / folder, **options)))

    return start


@pytest.fixture
def cards(tmp_path):
    """A machine that whines and throbs."""
    throb = 1 + 0.5 * np.sin(2 * np.pi * 6 * np.arange(48_000) / 48_000)
    hiss = np.random.default_rng(0).normal(0, 0.01, 48_000)
    cards = Cards(tmp_path)
    cards.plug(cards.card("USB", throb * tone(48_000) + hiss))
    return cards


@pytest.fixture(scope="session")
def browser():
    program("chromium")
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser, stack):
    """Opens a page, which must raise no error and fetch from nowhere else."""
    faults = []

    def open_page(port, **options):
        url = f"http://127.0.0.1:{port}/"
        page = stack.enter_context(browser.new_page(reduced_motion="reduce", **options))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url.startswith(url) or faults.append(request))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line))
        page.goto(url)
        return page

    yield open_page
    assert not faults
