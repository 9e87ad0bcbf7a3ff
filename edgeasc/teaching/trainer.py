"""The child process that trains. scikit-learn is never loaded into the daemon."""

import json
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from typing import Any

from edgeasc.errors import EdgeascError, needs_extra

COMMAND = [sys.executable, "-P", "-m", "edgeasc_export.teaching"]
PATIENCE_SECONDS = 1800
# A Pi has little memory, so the rooms of one daemon take turns.
_turn = threading.Lock()


def check_installed() -> None:
    with needs_extra("teach", "--teach"):
        for name in ("sklearn", "skl2onnx"):
            if find_spec(name) is None:
                raise ModuleNotFoundError(name=name)


class Training:
    """One run of the child, which any thread may cancel."""

    def __init__(self) -> None:
        self.cancelled = False
        self._process: subprocess.Popen[bytes] | None = None

    def run(self, job: dict[str, Any], progress: Callable[[float, str], None]) -> dict[str, Any]:
        """Return the child's last line, or raise with what it said."""
        with _turn, tempfile.TemporaryFile() as complaints:
            # In a group of its own, Ctrl-C does not reach it and look like a failure. In a session
            # of its own, Linux would give it a full share of the CPU whatever its niceness.
            self._process = process = subprocess.Popen(
                COMMAND,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=complaints,
                process_group=0,
                umask=0o077,
            )
            deadline = threading.Timer(0 if self.cancelled else PATIENCE_SECONDS, process.kill)
            deadline.daemon = True
            deadline.start()
            try:
                last = _converse(process, job, progress)
            finally:
                deadline.cancel()
                process.kill()
            if process.returncode == 0 and "report" in last:
                return last
            complaints.seek(0)
            lines = complaints.read().decode(errors="replace").splitlines()
        if process.returncode < 0:
            raise EdgeascError("the trainer ran out of memory, or of its half hour")
        raise EdgeascError(last.get("error") or (lines or ["the trainer gave no model"])[-1])

    def cancel(self) -> None:
        self.cancelled = True
        if self._process:
            self._process.kill()


def _converse(
    process: subprocess.Popen[bytes], job: dict[str, Any], progress: Callable[[float, str], None]
) -> dict[str, Any]:
    """Its input stays open until it ends, so that an end of input tells it that we are gone."""
    assert process.stdin and process.stdout
    last: dict[str, Any] = {}
    with suppress(BrokenPipeError), process:
        with suppress(BrokenPipeError):
            process.stdin.write(json.dumps(job, default=str).encode() + b"\n")
            process.stdin.flush()
        for line in process.stdout:
            last = json.loads(line)
            if "progress" in last:
                progress(last["progress"], last["stage"])
        process.wait()
    return last
