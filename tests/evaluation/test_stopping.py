import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
import soundfile
from noises import write_noises
from sinks.rigs import DEMO
from support import EDGEASC


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(
    ("command", "number"),
    [
        (["train", "-o", "out.easc"], signal.SIGTERM),
        (["scene-tables", "--json", "out.json"], signal.SIGHUP),
    ],
)
def test_a_stopped_command_leaves_no_worker_and_no_file(tmp_path, command, number):
    write_noises(tmp_path / "data", files=2, seconds=60)
    process = subprocess.Popen([*EDGEASC, *command, "data", "-j", "2", "--no-cache"], cwd=tmp_path)
    parent = psutil.Process(process.pid)
    wait_for(lambda: sum("LokyProcess" in " ".join(c.cmdline()) for c in parent.children()) == 2)
    children = parent.children(recursive=True)
    process.send_signal(number)
    assert process.wait(300) == 128 + number
    wait_for(lambda: not any(map(is_running, children)))
    assert [each.name for each in tmp_path.iterdir()] == ["data"]


def test_a_stopped_redaction_leaves_no_worker_and_no_unfinished_copy(tmp_path):
    talk, rate = soundfile.read(DEMO, dtype="int16")
    for name in "ab":
        soundfile.write(tmp_path / f"{name}.flac", np.tile(talk, 100), rate)
    command = [*EDGEASC, "redact", "a.flac", "b.flac", "--into", "out", "-j", "2"]
    process = subprocess.Popen(command, cwd=tmp_path)
    wait_for(lambda: any(tmp_path.glob("out/.*flac*")))
    children = psutil.Process(process.pid).children(recursive=True)
    process.terminate()
    assert process.wait(300) == 128 + signal.SIGTERM
    wait_for(lambda: not any(map(is_running, children)))
    assert not list(tmp_path.glob("out/.*flac*"))


@pytest.mark.parametrize("command", [["classify"], ["train", "-o", "out.easc", "--no-cache"]])
def test_workers_run_no_script_from_the_working_folder(tmp_path, command):
    write_noises(tmp_path / "data", files=2, seconds=12)
    for name in ("random", "socket", "numpy"):
        (tmp_path / f"{name}.py").write_text("open('ran', 'w')")
    script = Path(sys.executable).with_name("edgeasc")
    subprocess.run([script, *command, "data", "-j", "2"], cwd=tmp_path, check=True)
    assert not (tmp_path / "ran").exists()
