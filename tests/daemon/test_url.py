"""Streams from servers on the loopback interface, through the real ffmpeg."""

import base64
import http.server
import json
import re
import socketserver
import struct
import subprocess
import threading
import time
from contextlib import ExitStack, suppress
from functools import partial

import numpy as np
import psutil
import pytest
from daemon.rigs import SUN_HEADER, gone, of, seconds_of, tone
from sinks.rigs import eventually
from support import program, refusal, run

from edgeasc.sources.url import public_part

RATE = 16_000
SECRET = "s3cr3t"
PIECES = (tone(RATE) * 2**15).astype(">i2").reshape(25, -1)
SDP = "v=0\r\no=- 0 0 IN IP4 127.0.0.1\r\ns=-\r\nt=0 0\r\nm=audio 0 RTP/AVP 96\r\n"
SDP += f"a=rtpmap:96 L16/{RATE}/1\r\na=control:track\r\n"
CHALLENGE = '401 Unauthorized\r\nWWW-Authenticate: Basic realm="camera"'


class Camera(socketserver.StreamRequestHandler):
    """Speaks just enough HTTP and RTSP, asks for a password, and obeys its server's `mode`."""

    def handle(self):
        with suppress(OSError):
            while request := "".join(iter(self._line, "")):
                protocol, verb = request.split()[2], request.split()[0]
                order = "".join(re.findall(r"CSeq: \d+\n", request)).replace("\n", "\r\n")
                status, body = self._answer(verb, request)
                length = (
                    "" if verb == "GET" and "200" in status else f"Content-Length: {len(body)}\r\n"
                )
                self.wfile.write(f"{protocol} {status}\r\n{order}{length}\r\n{body}".encode())
                if verb in ("GET", "PLAY") and "200" in status:
                    return self._stream(rtp=verb == "PLAY")

    def _line(self):
        line = self.rfile.readline().decode().strip()
        return line and line + "\n"

    def _answer(self, verb, request):
        if base64.b64encode(f"admin:{SECRET}".encode()).decode() not in request:
            return CHALLENGE, ""
        if verb == "SETUP":
            return "200 OK\r\nSession: 1\r\nTransport: RTP/AVP/TCP;unicast;interleaved=0-1", ""
        return "200 OK", SDP * (verb == "DESCRIBE")

    def _stream(self, rtp):
        self.wfile.write(b"" if rtp else SUN_HEADER)
        count = 0
        while self.server.mode == "play":
            piece = PIECES[count % len(PIECES)]
            head = struct.pack(">BBHII", 0x80, 96, count, count * len(piece), 1)
            frame = struct.pack(">cBH", b"$", 0, len(head) + piece.nbytes) + head
            self.wfile.write(frame * rtp + piece.tobytes())
            count += 1
            time.sleep(len(piece) / RATE)
        if self.server.mode == "stall":
            self.rfile.read()


@pytest.fixture
def camera():
    program("ffmpeg")
    with ExitStack() as stack:
        server = stack.enter_context(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Camera))
        server.daemon_threads, server.mode = True, "play"
        server.host = f"127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        stack.callback(server.shutdown)
        yield server


@pytest.fixture
def hls(tmp_path):
    """The address of a folder in which served.m3u8 lists eight seconds."""
    encode = ["-v", "error", "-f", "lavfi", "-i", "sine=d=8", tmp_path / "served.m3u8"]
    subprocess.run([program("ffmpeg"), *encode], check=True)
    files = partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), files) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("scheme", ["http", "rtsp"])
def test_a_stream_is_reopened_after_a_stall_and_an_end(camera, watch, monkeypatch, scheme):
    monkeypatch.setenv("EDGEASC_URL", f"{scheme}://admin:{SECRET}@{camera.host}/it's?key={SECRET}")
    listen = watch("listen", "--timeout", 2)

    def playing():
        camera.mode = "play"
        listen.until("status", f"{scheme}://{camera.host} is heard at {RATE} Hz")
        assert listen.until("decision")["level_dbfs"] == pytest.approx(-20, abs=0.2)
        return listen.held()

    held = playing()
    for camera.mode, saying in (("stall", "no audio came for 2 s"), ("end", "")):
        listen.until("status", saying, input="waiting")
        assert playing() == held
    (ffmpeg,) = psutil.Process(listen.process.pid).children()
    assert SECRET not in " ".join(ffmpeg.cmdline())
    listen.stop()
    assert not ffmpeg.is_running()
    assert len(of(listen.events, "gap")) >= 2
    assert SECRET not in f"{listen.events}{listen.log}"


@pytest.mark.parametrize("scheme", ["http", "rtsp"])
def test_a_wrong_password_is_explained_and_not_shown(camera, watch, scheme):
    listen = watch("listen", "--url", f"{scheme}://admin:hunter2@{camera.host}/a?token=hunter3")
    listen.until("status", "401 Unauthorized")
    listen.stop()
    assert "hunter" not in f"{listen.events}{listen.log}"


def test_a_playlist_is_followed_to_its_server_but_not_to_a_local_file(watch, hls, tmp_path):
    playlist = (tmp_path / "served.m3u8").read_text()
    (tmp_path / "local.m3u8").write_text(playlist.replace("served", f"file://{tmp_path}/served"))
    for name, state in (("served", "ok"), ("local", "waiting")):
        listen = watch("listen", "--url", f"{hls}/{name}.m3u8")
        assert listen.until("status")["input"] == state
        listen.stop()


def test_a_playlists_opening_burst_is_dated_in_the_past_and_is_all_kept(watch, hls, tmp_path):
    listen = watch("listen", "--url", f"{hls}/served.m3u8", "--history", tmp_path / "h.db")
    listen.until("status", input="waiting")
    listen.until("decision")  # It is opened again, and sends the same eight seconds.
    listen.stop()
    decisions = of(listen.events, "decision")
    times = np.array([seconds_of(event) for event in decisions])
    assert np.diff(times).min() > 0.2 and times[-1] < time.time()
    assert [event["t"] for event in decisions[:30]] == list(np.arange(2, 32) / 4)
    heard = decisions[-1]["t"] - sum(gap["duration"] for gap in of(listen.events, "gap"))
    periods = run("history", tmp_path / "h.db", "--format", "json").stdout
    assert sum(period["heard_seconds"] for period in json.loads(periods)) >= heard - 0.25


@pytest.mark.parametrize("scheme", ["http", "rtsp"])
def test_ffmpeg_ends_when_the_daemon_is_killed_during_a_stall(camera, watch, scheme):
    listen = watch("listen", "--url", f"{scheme}://admin:{SECRET}@{camera.host}", "--timeout", 600)
    listen.until("decision")
    (ffmpeg,) = psutil.Process(listen.process.pid).children()
    camera.mode = "stall"
    time.sleep(0.3)
    listen.process.kill()
    eventually(lambda: gone(ffmpeg))


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("rtsp://me:p@ss@cam:554/live", "rtsp://cam:554"),
        ("rtsp://cam/user=me&password=pass", "rtsp://cam"),
        ("srt://cam:9000?passphrase=pass", "srt://cam:9000"),
        ("rtsp://me:pa/ss@cam/live", "the URL"),
        ("http://me:pa#ss@cam", "the URL"),
    ],
)
def test_only_a_urls_host_is_shown(url, shown):
    assert public_part(url) == shown


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("clip.wav", "edgeasc replay"),
        ("file:a\nfile b", "one line"),
        ("file:" + "a" * 4000, "3000"),
    ],
    ids=["a path", "two lines", "too long"],
)
def test_what_is_no_url_is_refused(url, cause):
    assert cause in refusal(run("listen", "--check", "--url", url))
