"""How the device introduces itself to Home Assistant."""

import hashlib
import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edgeasc import __version__
from edgeasc.errors import EdgeascError
from edgeasc.sinks.latest import INPUT_STATES, possible_scenes

# A Pi's serial number comes first, because a copied SD card has the same machine ID.
_MACHINE_FILES = ("/sys/firmware/devicetree/base/serial-number", "/etc/machine-id")


@dataclass(frozen=True)
class Device:
    id: str
    name: str
    prefix: str

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[\w.-]+(/[\w.-]+)*", self.prefix):
            raise EdgeascError(
                f"the discovery prefix {self.prefix!r} is not a plain topic such as homeassistant"
            )

    @property
    def config_topic(self) -> str:
        return f"{self.prefix}/device/edgeasc_{self.id}/config"

    @property
    def birth_topic(self) -> str:
        return f"{self.prefix}/status"

    @property
    def state_topic(self) -> str:
        return f"edgeasc/{self.id}/state"

    @property
    def availability_topic(self) -> str:
        return f"edgeasc/{self.id}/availability"


def device_id(name: str | None, source: str) -> str:
    """Safe in a topic, and the same at every start.

    A name decides it alone, so entities survive new hardware. Without one, the machine and its
    `source` of audio do, because every new Pi has the same host name.
    """
    if name and re.fullmatch("[A-Za-z0-9][A-Za-z0-9 ]{0,39}", name):
        return _slug(name)
    return _unique_slug(name or os.uname().nodename, name or f"{_machine()} {source}")


def discovery(device: Device, scenes: Iterable[str], sounds: Iterable[str]) -> dict[str, Any]:
    """The payload for `device.config_topic`."""
    components: dict[str, dict[str, Any]] = {
        "scene": {
            "device_class": "enum",
            # Home Assistant strips a state, and ignores it unless it is then one of these.
            "options": possible_scenes(label.strip() for label in scenes),
            "icon": "mdi:map-marker-radius",
        },
        "confidence": {
            "unit_of_measurement": "%",
            "state_class": "measurement",
            "icon": "mdi:gauge",
        },
        "speech": _binary_sensor("value_json.speech") | {"icon": "mdi:account-voice"},
        "level": {
            "unit_of_measurement": "dBFS",
            "state_class": "measurement",
            "icon": "mdi:volume-high",
        },
        "input": {
            "device_class": "enum",
            "options": list(INPUT_STATES),
            "entity_category": "diagnostic",
            "icon": "mdi:microphone",
        },
    }
    for label in sounds:
        key = label if re.fullmatch("[a-z0-9_]{1,40}", label) else _unique_slug(label, label)
        # Jinja reads a Python string literal as it is, so a label stays text.
        sensor = _binary_sensor(f"{label!r} in value_json.get('sounds', [])")
        name = label[:1].upper() + label[1:].replace("_", " ")
        components[f"sound_{key}"] = sensor | {"name": name}
    return {
        "dev": {
            "identifiers": [f"edgeasc_{device.id}"],
            "name": device.name,
            "model": "edgeasc",
            "sw_version": __version__,
        },
        "o": {"name": "edgeasc", "sw_version": __version__},
        "cmps": {
            key: {
                "p": "sensor",
                "name": key.capitalize(),
                "unique_id": f"edgeasc_{device.id}_{key}",
                "state_topic": device.state_topic,
                "value_template": f"{{{{ value_json.{key} }}}}",
                **settings,
            }
            for key, settings in components.items()
        },
        "availability_topic": device.availability_topic,
    }


def removal(payload: dict[str, Any], earlier: str) -> dict[str, Any] | None:
    """What to send first if `payload` lacks entities of an `earlier` one, or they linger."""
    try:
        gone = {key: {"p": each["p"]} for key, each in json.loads(earlier)["cmps"].items()}
    except ValueError, LookupError, TypeError, AttributeError:  # None, or not one of ours.
        return None
    return payload | {"cmps": gone | payload["cmps"]} if gone.keys() - payload["cmps"] else None


def _binary_sensor(condition: str) -> dict[str, Any]:
    template = f"{{{{ 'ON' if {condition} else 'OFF' }}}}"
    return {"p": "binary_sensor", "device_class": "sound", "value_template": template}


def _slug(text: str) -> str:
    return "_".join(re.findall("[a-z0-9]+", text.lower()))[:40]


def _unique_slug(text: str, identity: str) -> str:
    digest = hashlib.sha256(identity.encode(errors="replace")).hexdigest()
    return f"{_slug(text)}_{digest[:6]}".lstrip("_")


def _machine() -> str:
    for path in _MACHINE_FILES:
        with suppress(OSError):
            return Path(path).read_bytes().hex()
    return ""
