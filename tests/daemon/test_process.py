"""`listen` as a process: signals, pipes and systemd."""

import fcntl
import os
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from daemon.rigs import gone, of, talk
from sinks.rigs import AWKWARD, awkward_model, eventually, running
from support import require

from edgeasc.inference.model_file import SHIPPED


@pytest.fixture
def talking(cards):
    cards.plug(cards.card("USB", talk(48_000)))
    return cards.environment


@pytest.fixture
def systemd(server):
    """A socket where systemd's would be."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notices:
        notices.bind(str(server.folder / "notify"))
        notices.settimeout(60)
        yield notices


def supervised(environment, notices):
    return environment | {"NOTIFY_SOCKET": notices.getsockname(), "WATCHDOG_USEC": "400000"}


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_ends_open_speech_and_exits_cleanly(talking, watch, number):
    listen = watch("listen", "--hangover", 3600, env=talking)
    listen.until("speech_start")
    listen.stop(number)
    assert len(of(listen.events, "speech_end")) == len(of(listen.events, "speech_start"))
    assert all("time" in event for event in listen.events)


@pytest.mark.parametrize("plugged", [True, False])
def test_a_closed_pipe_exits_quietly_with_or_without_audio(cards, talking, plugged):
    if not plugged:
        cards.plug()
    with running("listen", env=talking) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.wait(30) == 0
        assert "pipe" not in process.stderr.read().lower()


def test_a_reader_that_stalls_stops_neither_the_loop_nor_the_exit(talking, systemd):
    require(hasattr(fcntl, "F_SETPIPE_SZ"), "needs Linux")
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)))
    with running("listen", env=supervised(talking, systemd), stdout=writer) as process:
        eventually(lambda: "is heard" in process.stderr.readline())
        for _ in range(20):
            systemd.recv(64)
        process.terminate()
        assert process.wait(30) == 0
    os.close(reader)
    os.close(writer)


def test_a_full_disk_is_reported_and_the_loop_goes_on(talking, systemd):
    require(Path("/dev/full").exists(), "needs /dev/full")
    with (
        Path("/dev/full").open("w") as full,
        running("listen", env=supervised(talking, systemd), stdout=full) as process,
    ):
        eventually(lambda: "No space left" in process.stderr.readline())
        for _ in range(20):
            systemd.recv(64)
        assert process.poll() is None


def test_systemd_hears_readiness_and_the_watchdog_also_with_no_microphone(cards, systemd):
    environment = supervised(cards.environment, systemd)
    with running("listen", "--quiet", env=environment, stderr=subprocess.DEVNULL) as process:
        assert [systemd.recv(64) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
        process.terminate()
        eventually(lambda: systemd.recv(64) == b"STOPPING=1")


def test_the_watchdog_starves_while_an_engine_hangs(talking, systemd):
    hang = "import time, edgeasc.cli, edgeasc.daemon.timeline as timeline\n"
    hang += "timeline.Timeline.push = lambda *_: print(flush=True) or time.sleep(600)\n"
    command = [sys.executable, "-c", hang + "edgeasc.cli.main()", "listen", "--quiet"]
    environment = supervised(talking, systemd)
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        systemd.settimeout(1)
        with pytest.raises(TimeoutError):
            eventually(lambda: not systemd.recv(64))
        process.terminate()
        assert process.wait(30) == 0


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_worker_and_no_partial_file_behind(tmp_path, number):
    work = f"""
import pathlib, time, click, joblib, edgeasc.cli, edgeasc.files
@click.command()
def command():
    with edgeasc.files.atomic_write(pathlib.Path({str(tmp_path / "model")!r})):
        jobs = (joblib.delayed(time.sleep)(seconds) for seconds in (0, 600, 600))
        for _ in joblib.Parallel(2, return_as="generator")(jobs):
            print(flush=True)
edgeasc.cli.edgeasc = command
edgeasc.cli.main()
"""
    with subprocess.Popen([sys.executable, "-c", work], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        workers = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(number)
        assert process.wait(30) == 128 + number
    assert len(workers) >= 2 and eventually(lambda: all(map(gone, workers)))
    assert not list(tmp_path.iterdir())


def test_a_slow_exit_after_a_stop_still_succeeds():
    script = """
import time
from edgeasc import signals
class Slow:
    def __del__(self, sleep=time.sleep):
        sleep(1)
slow = Slow()
signals.on_stop(lambda: None, 0.5)
signals.stop_now()
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_sighup_keeps_the_old_model_for_a_bad_file_and_takes_a_good_one(talking, watch, tmp_path):
    path = Path(shutil.copy(SHIPPED / "scenes.easc", tmp_path))
    listen = watch("listen", "--model", path, env=talking)
    labels = set(listen.until("decision")["scene_scores"])
    for spoil in (lambda: path.write_bytes(path.read_bytes()[:5000]), path.unlink):
        spoil()
        listen.process.send_signal(signal.SIGHUP)
        listen.until("status", "kept the old models")
        assert set(listen.until("decision")["scene_scores"]) == labels
    awkward_model(path)
    listen.process.send_signal(signal.SIGHUP)
    listen.until("status", "reloaded")
    assert set(listen.until("decision")["scene_scores"]) == set(AWKWARD)
    listen.stop()


def test_by_default_it_writes_no_file_and_opens_no_socket(talking, watch, tmp_path):
    (home := tmp_path / "home").mkdir()
    listen = watch("listen", env=talking | {"HOME": str(home), "TMPDIR": str(home)}, cwd=home)
    listen.until("speech_start")
    daemon = psutil.Process(listen.process.pid)
    assert not any(each.net_connections("all") for each in (daemon, *daemon.children()))
    listen.stop()
    assert not list(home.iterdir())
