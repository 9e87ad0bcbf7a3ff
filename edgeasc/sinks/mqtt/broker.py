"""Where the broker is, and how to be let in."""

import ssl
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from edgeasc.errors import EdgeascError

_PORTS = {"mqtt": 1883, "mqtts": 8883}


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    user: str | None
    password: str | None = field(repr=False)
    tls: ssl.SSLContext | None

    def __str__(self) -> str:
        return f"the MQTT broker {self.host}:{self.port}"


def parse_broker(url: str, *, password: str | None = None, ca: Path | None = None) -> Broker:
    # No message quotes the URL, which may have a password in it.
    try:
        parts = urlsplit(url.strip())
        usual_port = _PORTS[parts.scheme]
        host, port = parts.hostname or "", parts.port or usual_port
        if parts.path.strip("/") or parts.query or parts.fragment or not host.encode("idna"):
            raise ValueError
    except ValueError, KeyError:
        raise EdgeascError(
            "--mqtt takes mqtt://[USER@]HOST[:PORT], or mqtts:// for TLS, and no password"
        ) from None
    if parts.password is not None:
        raise EdgeascError(
            "other users can read a password in --mqtt: write mqtt://USER@HOST, and give the "
            "password in --mqtt-password-file or EDGEASC_MQTT_PASSWORD"
        )
    if password and not parts.username:
        raise EdgeascError("an MQTT password needs a user: write --mqtt mqtt://USER@HOST")
    if ca and parts.scheme != "mqtts":
        raise EdgeascError("--mqtt-ca is for TLS: write --mqtt mqtts://HOST")
    tls = _tls_context(ca) if parts.scheme == "mqtts" else None
    return Broker(host, port, unquote(parts.username or "") or None, password, tls)


def _tls_context(ca: Path | None) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=ca)
    except OSError as error:
        raise EdgeascError(f"--mqtt-ca {ca} must be a PEM certificate: {error}") from error
    # This flag demands extensions that Mosquitto's own manual leaves out.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context
