"""Who may connect: this machine alone, or anyone who has the token."""

import hashlib
import hmac
import ipaddress
import re
import socket
import time
from collections.abc import Mapping
from urllib.parse import urlsplit

from edgeasc.errors import EdgeascError

SHORTEST_TOKEN = 12
SESSION_SECONDS = 30 * 86_400
_NEW_TOKEN = "make one with `openssl rand -hex 16`"


def parse_address(address: str, token: str | None) -> tuple[str, int]:
    """Read `[HOST:]PORT`, where HOST is loopback unless there is a token."""
    host, _, port = address.strip().rpartition(":")
    if not re.fullmatch("[0-9]{1,5}", port) or int(port) > 65_535 or "/" in host:
        raise EdgeascError(f"--web takes PORT or HOST:PORT, such as 8080, and not {address!r}")
    host = host.strip("[]") or "127.0.0.1"
    if token is None and not _is_loopback(host):
        raise EdgeascError(
            f"--web {address} is open to other machines, so it needs a token: {_NEW_TOKEN}, "
            "and give it in --web-token-file or EDGEASC_WEB_TOKEN"
        )
    if token is not None and len(token) < SHORTEST_TOKEN:
        raise EdgeascError(f"the web token is under {SHORTEST_TOKEN} characters: {_NEW_TOKEN}")
    return host, int(port)


def listen(address: str, token: str | None) -> socket.socket:
    host, port = parse_address(address, token)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise EdgeascError(f"cannot serve on {address} ({cause}): choose another") from error


def names_this_machine(host_header: str) -> bool:
    """Any other name could be a web site's, which its owner has pointed at our address."""
    try:
        return _is_loopback(urlsplit(f"//{host_header}").hostname or "")
    except ValueError:
        return False


def from_this_site(headers: Mapping[str, str]) -> bool:
    """False for a request that a page of another site made a browser send."""
    if "Sec-Fetch-Site" in headers:
        return headers["Sec-Fetch-Site"] in ("same-origin", "none")
    # Over plain HTTP, browsers send that header to loopback alone.
    hosts = (headers.get("Host"), headers.get("X-Forwarded-Host"))
    return "Origin" not in headers or headers["Origin"].partition("://")[2] in hosts


class Lock:
    """Opens to the token as a bearer, or to a session that a browser gets for it.

    A session is its expiry time, signed with the token, and so outlives a restart.
    """

    def __init__(self, token: str, port: int) -> None:
        self.cookie_name = f"edgeasc-{port}"
        self._key = _digest(token)
        self._ended: set[str] = set()

    def accepts(self, token: str) -> bool:
        return hmac.compare_digest(_digest(token.strip()), self._key)

    def admits(self, headers: Mapping[str, str], cookies: Mapping[str, str]) -> bool:
        scheme, _, token = headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return self.accepts(token)
        return self._is_open(cookies.get(self.cookie_name, ""))

    def begin_session(self) -> str:
        return self._signed(str(time.time_ns() + SESSION_SECONDS * 10**9))

    def end_session(self, cookies: Mapping[str, str]) -> None:
        if self._is_open(session := cookies.get(self.cookie_name, "")):
            self._ended.add(session)

    def _is_open(self, session: str) -> bool:
        expiry = session.partition(".")[0]
        genuine = session.isascii() and hmac.compare_digest(session, self._signed(expiry))
        return genuine and session not in self._ended and time.time_ns() < int(expiry)

    def _signed(self, expiry: str) -> str:
        return f"{expiry}.{hmac.new(self._key, expiry.encode(), 'sha256').hexdigest()}"


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="replace")).digest()


def _is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
