from contextlib import ExitStack, closing

import pytest
from daemon.rigs import Cards, Watched
from support import program

from benchmarks.daemon.sound_server import SoundServer


@pytest.fixture
def watch():
    with ExitStack() as stack:
        yield lambda *words, **options: stack.enter_context(closing(Watched(*words, **options)))


@pytest.fixture
def cards(tmp_path):
    return Cards(tmp_path)


@pytest.fixture
def server():
    program("pulseaudio")
    with SoundServer() as server:
        yield server
