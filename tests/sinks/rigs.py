"""Scripted events, and a stand-in for the daemon that sinks can question."""

import sqlite3
import subprocess
import threading
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from types import SimpleNamespace

import numpy as np
from support import EDGEASC, ROOT

from edgeasc.engine import Decision, Detail, Engine
from edgeasc.events import EventDetector, Gap, Status
from edgeasc.faults import Faults
from edgeasc.inference.model_file import save_model
from edgeasc.sinks import Load
from edgeasc.sinks.history import queries
from edgeasc.sinks.history.recorder import Recorder

DEMO = ROOT / "edgeasc" / "models" / "demo.ogg"
HISTORY_V1 = ROOT / "tests" / "fixtures" / "history-v1.sqlite"
AWKWARD = (
    "salle à manger",
    "a/b #1 +",
    "<script>window.hit=1</script><img src=x onerror=window.hit=1>",
    "=1+1",
    "x'); DROP TABLE spans;--",
    'say "hi"\\\n{{ 7*7 }}',
    "\x1b]0;title\x07\x9b2J",
    "__proto__",
    r"_$\nonsense$ 台所",
)


def chain(labels):
    return labels[0] if len(labels) == 1 else [labels[0], chain(labels[1:])]


def model_of(labels):
    return SimpleNamespace(labels=tuple(labels), tree=chain(labels))


@dataclass
class FakeStream:
    model: SimpleNamespace = field(default_factory=lambda: model_of(("cafe", "park", "rain")))
    live: bool = True
    name: str | None = None
    sounds: tuple[str, ...] = ()
    faults: Faults = field(default_factory=Faults)

    def load(self):
        return Load(processing_seconds=1.5, queue_depth=7, reconnects=2, dropped_events=3)


class Script:
    """Events as the daemon makes them. With `origin`, a Unix time, they are live."""

    def __init__(self, labels=("cafe", "park", "rain"), origin=None):
        self.labels, self.origin = labels, origin
        self.t = 0.0
        self._fresh = True
        self._tracker = EventDetector()

    def hear(
        self, scene, seconds, *, speech=False, level=-40.0, score=0.8, embedding=None, sounds=()
    ):
        rest = (1 - score) / (len(self.labels) - 1)
        scores = {label: score if label == scene else rest for label in self.labels}
        bands = np.full((20, 64), -9, np.float32)
        bands[:, 40] = -2
        detail = Detail(bands, np.array(embedding or [0.5] * (len(self.labels) - 1)))
        on, sound_scores = tuple(sounds), {"dog": 0.1} | dict.fromkeys(sounds, 0.9)
        hops = range(1 + self._fresh, round(4 * seconds) + 1)
        decisions = [
            Decision(
                self.t + hop / 4,
                scene,
                scores,
                speech,
                0.9 * speech,
                level,
                detail,
                on,
                sound_scores,
            )
            for hop in hops
        ]
        self.t, self._fresh = self.t + seconds, False
        return self._dated(self._tracker.push(decisions))

    def lose(self, seconds):
        gap = Gap(self.t, seconds, "disconnect")
        self.t, self._fresh = self.t + seconds, True
        return self._dated([*self._tracker.close(), gap])

    def status(self, state, message="news"):
        return self._dated([Status(self.t, state, message)])

    def _dated(self, events):
        if self.origin is not None:
            for event in events:
                event.time = self.origin + event.t
        return events


def awkward_model(path):
    """The shipped model under other labels."""
    model = Engine().model
    names = dict(zip(model.labels, (*AWKWARD, *model.labels), strict=False))

    def rename(tree):
        return names[tree] if isinstance(tree, str) else [rename(branch) for branch in tree]

    save_model(replace(model, labels=tuple(names.values()), tree=rename(model.tree)), path)
    return path


def record(path, *batches, **options):
    with closing(Recorder(path, **options)) as history:
        for batch in batches:
            history.send(batch)
    return path


def stored(path):
    with closing(sqlite3.connect(path)) as db:
        query = "SELECT kind, label, start_ms / 1e3, end_ms / 1e3 FROM spans ORDER BY id"
        return db.execute(query).fetchall()


def heard(path):
    """The seconds that the history's totals count."""
    with queries.open_history(path) as db:
        days = queries.totals(db, "day", -queries.END_OF_TIME, queries.END_OF_TIME)
    return sum(sum(day.scene_ms.values()) for day in days) / 1000


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


@contextmanager
def running(*arguments, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*EDGEASC, *map(str, arguments)], **pipes | options) as process:
        # A test that waits for a line which never comes then fails, and does not hang.
        (deadline := threading.Timer(120, process.kill)).start()
        try:
            yield process
        finally:
            deadline.cancel()
            process.kill()
