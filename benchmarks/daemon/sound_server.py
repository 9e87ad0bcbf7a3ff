"""A private PulseAudio server, as a microphone for the real PortAudio."""

import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Self

ROOM = "module-null-sink sink_name=room rate=48000 format=float32le norewinds=1"


class SoundServer:
    """With `environment`, the input named "pulse" hears what is played. It starts stopped."""

    def __init__(self) -> None:
        # Not under a test's own folder, which can be too long for a socket's name.
        self._temporary = tempfile.TemporaryDirectory(prefix="edgeasc-")
        self.folder = Path(self._temporary.name)
        self._socket = self.folder / "socket"
        self.environment = {
            **os.environ,
            **dict.fromkeys(("HOME", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME"), str(self.folder)),
            "PULSE_SERVER": f"unix:{self._socket}",
            "JACK_DEFAULT_SERVER": self.folder.name,
        }
        self._processes: list[subprocess.Popen[bytes]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._temporary.cleanup()

    @property
    def pid(self) -> int:
        return self._processes[0].pid

    def start(self, module: str = ROOM) -> None:
        protocol = f"module-native-protocol-unix socket={self._socket}"
        options = ["-n", "--daemonize=no", "--exit-idle-time=-1", "--use-pid-file=no"]
        self._run("pulseaudio", *options, "-L", module, "-L", protocol)
        while not self._socket.exists():
            if self._processes[0].poll() is not None:
                raise RuntimeError("pulseaudio did not start")
            time.sleep(0.02)

    def play(self, path: Path) -> None:
        self._run("paplay", "-d", "room", str(path))

    def stop(self) -> None:
        while self._processes:
            process = self._processes.pop(0)
            process.kill()
            process.wait()
        self._socket.unlink(missing_ok=True)

    def _run(self, *command: str) -> None:
        process = subprocess.Popen(command, env=self.environment, stderr=subprocess.DEVNULL)
        self._processes.append(process)
