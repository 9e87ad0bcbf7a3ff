import signal
import subprocess
import time

import psutil
import pytest
import soundfile
from noises import BANDS, RATE, noise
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
    for label in BANDS:
        (tmp_path / "data" / label).mkdir(parents=True)
        for seed in range(2):
            soundfile.write(tmp_path / f"data/{label}/{seed}.wav", noise(label, 60, seed), RATE)
    process = subprocess.Popen([*EDGEASC, *command, "data", "-j", "2", "--no-cache"], cwd=tmp_path)
    parent = psutil.Process(process.pid)
    wait_for(lambda: sum("LokyProcess" in " ".join(c.cmdline()) for c in parent.children()) == 2)
    children = parent.children(recursive=True)
    process.send_signal(number)
    assert process.wait(300) == 128 + number
    wait_for(lambda: not any(map(is_running, children)))
    assert [each.name for each in tmp_path.iterdir()] == ["data"]
