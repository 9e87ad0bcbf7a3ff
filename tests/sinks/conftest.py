from contextlib import ExitStack, closing

import pytest
from sinks.rigs import FakeStream

from edgeasc.sinks.mqtt import publisher
from edgeasc.sinks.web import feed
from edgeasc.sinks.web.server import WebServer


@pytest.fixture(autouse=True)
def patient_sinks(monkeypatch):
    """A busy machine must not look like a stalled input or an absent broker."""
    monkeypatch.setattr(feed, "STALE_SECONDS", 600)
    monkeypatch.setattr(publisher, "REPLAY_TIMEOUT_SECONDS", 30)


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def serve(stack):
    def start(stream=None, address="0", name="Hall", **options):
        server = WebServer(address, stream or FakeStream(), name=name, **options)
        return stack.enter_context(closing(server))

    return start
