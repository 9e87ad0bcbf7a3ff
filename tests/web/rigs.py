"""Clients of the server, a room that can be taught in no time, and a real daemon."""

import json
import time
from contextlib import contextmanager
from functools import cache
from http.client import HTTPConnection

from daemon.rigs import Watched
from noises import noise
from prometheus_client.parser import text_string_to_metric_families
from sinks.rigs import FakeStream, eventually
from toy_models import toy_encoder, toy_scenes, toy_sounds, toy_speech

from benchmarks.sinks.rigs import LOOPBACK
from edgeasc.daemon.deciding import Choices, Decider
from edgeasc.events import EventDetector, ModelChange
from edgeasc.faults import Faults
from edgeasc.teaching.teacher import Teacher

TOKEN = "a long enough tøken"


def get(port, path, **headers):
    return send(port, "GET", path, None, headers)


def send(port, method, path, body, headers):
    connection = HTTPConnection(LOOPBACK, port, timeout=30)
    connection.request(method, path, body, headers={"Connection": "close", **headers})
    return connection.getresponse()


def ask(port, path):
    return json.load(get(port, path))


def post(port, path, fields, **headers):
    headers = {"Content-Type": "application/json", **headers}
    response = send(port, "POST", path, json.dumps(fields), headers)
    return response.status, json.load(response)


def stream_of(response):
    return (json.loads(line[6:]) for line in response if line.startswith(b"data: "))


def metrics(port):
    families = text_string_to_metric_families(get(port, "/metrics").read().decode())
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


@cache
def release(floor=1e-14):
    """The models that a release ships. Another floor makes another encoder."""
    encoder = toy_encoder(floor)
    models = toy_scenes(encoder), toy_speech(encoder), toy_sounds(encoder)
    return Decider(Choices(detail=True), *models)


class Room:
    """A teacher on a real engine, whose audio began `ago` seconds in the past."""

    live, load = True, FakeStream.load

    def __init__(self, folder, configured=None, ago=600, name=None):
        self.name, self.faults, self.configured = name, Faults(), configured or release()
        self._engine, self._detector = self.configured.engine(16_000), EventDetector()
        self._origin, self._heard = time.time() - ago, 0
        self.teacher = Teacher(folder, self)
        self.sinks = [self.teacher]

    def __getattr__(self, name):
        return getattr(self._engine, name)

    def swap(self, model=None, sound_model=None):
        configured = self.configured
        self._engine.swap(model or configured.model, None, sound_model or configured.sound_model)

    def reload(self, configured):
        self.configured = configured
        self.teacher.send([ModelChange(0, "ok", "reloaded", (), ())])

    def hear(self, band, seconds, gain=1):
        """Returns when it began and ended."""
        events = self._detector.push(self._engine.push(gain * noise(band, seconds, 0)))
        for event in events:
            event.time, event.source = self._origin + event.t, self.name
        for sink in self.sinks:
            sink.send(events)
        self._heard += seconds
        return self._origin + self._heard - seconds, self._origin + self._heard

    def learnt(self, kind="scene"):
        """What the stand-in trainer put into the running model, once it is idle."""
        eventually(lambda: self.teacher.retraining.progress is None)
        model = self._engine.model if kind == "scene" else self._engine.sound_model
        return [tuple(example) for example in model.provenance.get("examples", ())]

    def close(self):
        if self.sinks:
            self.sinks = []
            self.teacher.close()


@contextmanager
def listening(cards, port, *options):
    daemon = Watched("listen", "--web", port, *options, env=cards.environment)
    try:
        daemon.until("decision")
        yield daemon
    finally:
        daemon.close()
