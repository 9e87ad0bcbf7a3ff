"""Private PulseAudio and PipeWire servers, as microphones for the real PortAudio and ALSA."""

import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Self

ROOM = "module-null-sink sink_name=room rate=48000 format=float32le norewinds=1"
# Debian will not install PipeWire's ALSA plug-in beside PulseAudio, so it may be unpacked here.
_PLUGIN_ROOTS = (Path("/usr/lib"), Path("/opt/pipewire-alsa/usr/lib"))
_PIPEWIRE_ROOM = """context.objects = [{ factory = adapter, args = {
    factory.name = support.null-audio-sink, node.name = room, media.class = Audio/Sink,
    audio.position = [FL FR] } }]"""


class SoundServer:
    """With `environment`, the input named `device` hears what is played. It starts stopped."""

    device = "pulse"

    def __init__(self) -> None:
        # Not under a test's own folder, which can be too long for a socket's name.
        self._temporary = tempfile.TemporaryDirectory(prefix="edgeasc-")
        self.folder = Path(self._temporary.name)
        self._socket = self.folder / "socket"
        homes = ("HOME", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "XDG_STATE_HOME")
        self.environment = {
            **os.environ,
            **dict.fromkeys(homes, str(self.folder)),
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
        self._serve("pulseaudio", *options, "-L", module, "-L", protocol)

    def play(self, path: Path) -> None:
        self._run("paplay", "-d", "room", str(path))

    def stop(self) -> None:
        while self._processes:
            process = self._processes.pop(0)
            process.kill()
            process.wait()
        self._socket.unlink(missing_ok=True)

    def _serve(self, *command: str) -> None:
        self._run(*command)
        while not self._socket.exists():
            if self._processes[0].poll() is not None:
                raise RuntimeError(f"{command[0]} did not start")
            time.sleep(0.02)

    def _run(self, *command: str) -> None:
        process = subprocess.Popen(command, env=self.environment, stderr=subprocess.DEVNULL)
        self._processes.append(process)


def pipewire_plugin() -> Path | None:
    found = (root.glob("*/alsa-lib/libasound_module_pcm_pipewire.so") for root in _PLUGIN_ROOTS)
    return next((path for paths in found for path in paths), None)


class PipeWire(SoundServer):
    """Its input named "small" has the buffer of a card that is shared through dsnoop: 85 ms."""

    device = "pipewire"

    def __init__(self) -> None:
        super().__init__()
        self._socket = self.folder / "pipewire-0"
        self.environment["DBUS_SESSION_BUS_ADDRESS"] = "disabled:"
        self._write("pipewire/pipewire.conf.d/room.conf", _PIPEWIRE_ROOM)
        # The session manager is only to link streams: it must leave this machine's devices alone.
        self._write("wireplumber/bluetooth.lua.d/90-enable-all.lua", "")
        self._write(
            "wireplumber/main.lua.d/90-enable-all.lua",
            'load_module("metadata")\ndevice_defaults.enable()',
        )
        self._write(
            ".asoundrc",
            f"""pcm_type.pipewire.lib "{pipewire_plugin()}"
            pcm.!pipewire {{ type pipewire }}
            pcm.small {{ type pipewire; rate 48000; channels 2; format S16_LE
                         period_bytes 4096; buffer_bytes 16384 }}""",
        )

    def start(self, module: str = "") -> None:
        self._serve("pipewire")
        self._run("wireplumber")

    def play(self, path: Path) -> None:
        self._run("pw-play", str(path))

    def _write(self, name: str, text: str) -> None:
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)
