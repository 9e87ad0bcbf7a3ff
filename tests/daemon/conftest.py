from contextlib import ExitStack, closing

import pytest
from daemon.rigs import Cards, Watched
from support import program, require

from benchmarks.daemon.sound_server import PipeWire, SoundServer, pipewire_plugin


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


@pytest.fixture
def pipewire():
    program("wireplumber")
    require(pipewire_plugin(), "needs PipeWire's ALSA plug-in")
    with PipeWire() as server:
        yield server
