"""A private broker, a subscriber, a browser and stalled clients, all on loopback."""

import getpass
import shutil
import socket
import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Self

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from playwright.sync_api import Browser, sync_playwright

LOOPBACK = "127.0.0.1"
_QUIET_CHROMIUM = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as probe:
        return probe.getsockname()[1]


class Mosquitto:
    """It starts stopped, and keeps its port, but no messages, across restarts."""

    def __init__(self, folder: Path) -> None:
        self.port = free_port()
        self.url = f"mqtt://{LOOPBACK}:{self.port}"
        self._config = folder / "mosquitto.conf"
        self._process: subprocess.Popen[str] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def pid(self) -> int:
        assert self._process
        return self._process.pid

    def start(self, *settings: str) -> None:
        lines = [f"user {getpass.getuser()}", f"listener {self.port} {LOOPBACK}"]
        lines += settings or ["allow_anonymous true"]
        self._config.write_text("\n".join(lines) + "\n")
        command = [shutil.which("mosquitto") or "/usr/sbin/mosquitto", "-c", str(self._config)]
        self._process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        self.await_line("running")

    def await_line(self, text: str) -> None:
        assert self._process and self._process.stderr
        if not any(text in line for line in self._process.stderr):
            raise RuntimeError(f"mosquitto ended without logging {text!r}")

    def stop(self) -> None:
        if self._process:
            self._process.kill()
            self._process.communicate()
            self._process = None


class Subscriber:
    """Keeps the topic and payload of every message on a broker."""

    def __init__(self, port: int, credentials: tuple[str, str] | None = None) -> None:
        self.messages: list[tuple[str, str]] = []
        self.client = client = Client(CallbackAPIVersion.VERSION2)
        subscribed: list[bool] = []
        if credentials:
            client.username_pw_set(*credentials)
        client.on_message = lambda _, __, m: self.messages.append((m.topic, m.payload.decode()))
        client.on_subscribe = lambda *_: subscribed.append(True)
        client.connect(LOOPBACK, port)
        client.subscribe("#")
        while not subscribed:
            if client.loop():
                raise ConnectionError("the broker hung up")
        client.loop_start()

    def close(self) -> None:
        self.client.disconnect()


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        path = shutil.which("chromium")
        with closing(playwright.chromium.launch(executable_path=path, args=_QUIET_CHROMIUM)) as one:
            yield one


def event_client(port: int) -> socket.socket:
    """Asks for the detailed event stream. Left unread, it soon stalls."""
    client = socket.socket()
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    client.connect((LOOPBACK, port))
    client.sendall(b"GET /api/events?detail=1 HTTP/1.1\r\nHost: localhost\r\n\r\n")
    return client
