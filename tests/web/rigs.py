"""Clients of the server, a room that can be taught in no time, and a real daemon."""

import json
from contextlib import contextmanager
from functools import cache
from http.client import HTTPConnection

from daemon.rigs import Watched
from noises import noise
from prometheus_client.parser import text_string_to_metric_families
from sinks.rigs import eventually
from toy_models import toy_encoder, toy_scenes, toy_sounds, toy_speech

from benchmarks.sinks.rigs import LOOPBACK
from benchmarks.web import room
from edgeasc.daemon.engine_factory import EngineFactory, EngineSettings
from edgeasc.events import ModelChange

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
    return EngineFactory(EngineSettings(detail=True), *models)


class Room(room.Room):
    """It hears noise in the toy models' bands."""

    def __init__(self, folder, configured=None, ago=600, name=None):
        super().__init__(folder, configured or release(), ago, name)

    def reload(self, configured):
        self.configured = configured
        self.teaching.send([ModelChange(0, "ok", "reloaded", (), ())])

    def hear(self, band, seconds, gain=1):
        """Returns when it began and ended."""
        start = self.now
        self.play(gain * noise(band, seconds, 0))
        return start, self.now

    def learnt(self, kind="scene"):
        """What the stand-in trainer put into the running model, once it is idle."""
        eventually(lambda: self.teaching.retraining.progress is None)
        model = self.model if kind == "scene" else self.sound_model
        return [tuple(example) for example in model.provenance.get("examples", ())]


@contextmanager
def listening(cards, port, *options):
    daemon = Watched("listen", "--web", port, *options, env=cards.environment)
    try:
        daemon.until("decision")
        yield daemon
    finally:
        daemon.close()
