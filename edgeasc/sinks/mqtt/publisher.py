"""The sink that keeps a broker up to date. Paho's thread connects, and reconnects for ever."""

import json
import secrets
import sys
import threading
import time
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from edgeasc.events import Event
from edgeasc.sinks import Stream
from edgeasc.sinks.latest import possible_scenes
from edgeasc.sinks.mqtt.broker import Broker
from edgeasc.sinks.mqtt.discovery import Device, discovery, removal
from edgeasc.sinks.mqtt.readings import Readings

HEARTBEAT_SECONDS = 60.0
KEEPALIVE_SECONDS = 30
LONGEST_RETRY_SECONDS = 5
LIVE_GOODBYE_SECONDS = 0.2
REPLAY_TIMEOUT_SECONDS = 3.0


class Publisher:
    """Nothing is queued while the broker is away: every connection begins with the whole state."""

    def __init__(self, broker: Broker, device: Device, stream: Stream) -> None:
        self._broker, self._device, self._stream = broker, device, stream
        self._faults = stream.faults
        self._faults.watch("mqtt")
        self._labels = stream.model.labels, stream.sounds
        self._announced = ""
        self._readings = Readings()
        self._run = secrets.token_hex(4)
        self._next_heartbeat = 0.0
        self._connected = self._closing = False
        self._last_request: int | None = None
        self._tried, self._gone = threading.Event(), threading.Event()
        self._lock = threading.Lock()

        client = self._client = Client(CallbackAPIVersion.VERSION2, f"edgeasc-{self._run}")
        if broker.user:
            client.username_pw_set(broker.user, broker.password)
        if broker.tls:
            client.tls_set_context(broker.tls)
        client.will_set(device.availability_topic, "offline", qos=1, retain=True)
        client.reconnect_delay_set(1, LONGEST_RETRY_SECONDS)
        client.on_connect = self._on_connect
        client.on_connect_fail = self._on_connect_fail
        client.on_disconnect = self._on_disconnect
        client.on_subscribe = self._on_subscribe
        client.on_message = self._on_message
        client.connect_async(broker.host, broker.port, KEEPALIVE_SECONDS)
        client.loop_start()

    def send(self, events: list[Event]) -> None:
        if not self._stream.live:
            # An unpaced replay could be over before the broker has answered.
            self._tried.wait(REPLAY_TIMEOUT_SECONDS)
            self._tried.set()
        with self._lock:
            if (labels := (self._stream.model.labels, self._stream.sounds)) != self._labels:
                self._labels = labels
                # Home Assistant raises an error if its options lose the scene that it shows.
                if self._scene_is_gone():
                    self._publish_state()
                self._publish_discovery()
            for event in events:
                if self._readings.push(event):
                    self._publish_state()
            if time.monotonic() >= self._next_heartbeat:
                self._publish_state()

    def close(self) -> None:
        with self._lock:
            self._closing = True
            if self._readings.interrupt():
                self._publish_state()
        timeout = LIVE_GOODBYE_SECONDS if self._stream.live else REPLAY_TIMEOUT_SECONDS
        if self._connected:
            goodbye = self._client.publish(self._device.availability_topic, "offline", 1, True)
            with suppress(RuntimeError):  # The connection broke, so the will says it instead.
                goodbye.wait_for_publish(timeout)
        # Paho's thread then ends by itself. To join it could mean waiting for a dead host.
        self._client.disconnect()
        if self._connected:
            self._gone.wait(timeout)

    def _publish(self, topic: str, payload: str) -> None:
        if self._connected:
            self._client.publish(topic, payload, retain=True)

    def _publish_discovery(self) -> None:
        payload = discovery(self._device, *self._labels)
        if farewell := removal(payload, self._announced):
            self._publish(self._device.config_topic, json.dumps(farewell))
        if self._connected:
            self._announced = json.dumps(payload)
            self._publish(self._device.config_topic, self._announced)

    def _publish_state(self) -> None:
        self._next_heartbeat = time.monotonic() + HEARTBEAT_SECONDS
        state = {**asdict(self._readings.state), "run": self._run}
        if self._scene_is_gone():
            state |= {"scene": None, "confidence": None}
        self._publish(self._device.state_topic, json.dumps(state))

    def _scene_is_gone(self) -> bool:
        return self._readings.state.scene not in (None, *possible_scenes(self._labels[0]))

    def _announce(self) -> None:
        with self._lock:
            if not self._closing:
                self._publish_discovery()
                self._publish_state()
                self._publish(self._device.availability_topic, "online")

    def _remove_leftovers(self, retained: str) -> None:
        """The last run may have announced sounds that this one lacks."""
        with self._lock:
            if not self._closing and removal(discovery(self._device, *self._labels), retained):
                self._announced = retained
                self._publish_discovery()

    def _on_connect(self, client: Client, _: Any, flags: Any, reason: ReasonCode, __: Any) -> None:
        if reason.is_failure:
            self._fail(f"{self._broker} refused us ({reason}): check the user and password")
            return
        device = self._device
        topics = device.birth_topic, device.availability_topic, device.config_topic
        client.subscribe([(topic, 0) for topic in topics])
        self._connected = True
        self._announce()
        _, self._last_request = client.subscribe(device.state_topic)

    def _on_subscribe(self, client: Client, _: Any, request: int, *__: Any) -> None:
        # Only this answer shows that the broker took the announcement and did not hang up on it.
        if request == self._last_request:
            self._faults.clear(
                "mqtt", f"publishing to {self._broker} as {self._device.state_topic}"
            )
            self._tried.set()

    def _on_connect_fail(self, *_: Any) -> None:
        # Paho calls this while it handles the exception, which it does not pass on.
        self._fail(f"cannot connect to {self._broker} ({sys.exception()})")

    def _on_disconnect(self, *_: Any) -> None:
        if self._closing:
            self._gone.set()
        if self._connected:
            self._connected = False
            self._fail(f"lost {self._broker}")
        elif self._faults.active["mqtt"] is None:
            self._fail(f"{self._broker} hung up: check the port, and for TLS write mqtts://")

    def _fail(self, message: str) -> None:
        if not self._closing:
            self._faults.report("mqtt", f"{message}; retrying, while decisions go on")
        self._tried.set()

    def _on_message(self, client: Client, _: Any, message: MQTTMessage) -> None:
        device, topic, payload = self._device, message.topic, message.payload
        if message.retain:
            if topic == device.config_topic:
                self._remove_leftovers(payload.decode(errors="replace"))
        elif (topic, payload) == (device.birth_topic, b"online"):
            self._announce()
        elif (topic, payload) == (device.availability_topic, b"offline"):
            # The will of our last run has come late, or a run with the same name has ended.
            if self._faults.active["mqtt"]:
                self._faults.clear(
                    "mqtt", f"the other edgeasc that published as {device.id} has gone"
                )
            self._announce()
        elif topic == device.state_topic and payload and self._run.encode() not in payload:
            self._faults.report(
                "mqtt", f"another edgeasc publishes as {device.id}: give each a --name"
            )
