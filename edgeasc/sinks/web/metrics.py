"""Prometheus metrics. Each scrape reads them off the present state, so they are free otherwise."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Metric, ProcessCollector
from prometheus_client.registry import Collector

from edgeasc.sinks.latest import INPUT_STATES, possible_scenes
from edgeasc.sinks.web.feed import Feed

MEANINGS = {
    "decisions_total": "Decisions made.",
    "gaps_total": "Stretches of lost audio.",
    "lost_seconds_total": "Audio lost in gaps.",
    "speech_seconds_total": "Speech that has ended.",
    "sound_seconds_total": "The runs of each sound that have ended.",
    "reconnects_total": "Times that the input was opened again.",
    "processing_seconds_total": "Time spent deciding.",
    "dropped_events_total": "Events that slow sinks missed.",
    "queue_depth": "Events that wait for the slowest sink.",
    "web_clients": "Open event streams.",
    "speech": "1 during speech.",
    "sound": "1 while a sound is on.",
    "input": "1 for the input's state.",
    "sink_up": "0 while a sink has a fault.",
    "level_dbfs": "The level of the last 250 ms.",
    "scene": "1 for the current scene.",
    "scene_score": "Each scene's probability.",
    "sound_score": "Each sound's probability.",
}


def make_registry(feeds: list[Feed]) -> CollectorRegistry:
    registry = CollectorRegistry()
    registry.register(_FeedCollector(feeds))
    ProcessCollector(registry=registry)
    return registry


class _FeedCollector(Collector):
    def __init__(self, feeds: list[Feed]) -> None:
        self._feeds = feeds

    def collect(self) -> Iterator[Metric]:
        families: dict[str, Metric] = {}
        for feed in self._feeds:
            source = {} if feed.stream.name is None else {"source": feed.stream.name}
            for name, labels, value in _samples(feed):
                if name not in families:
                    stem = name.removesuffix("_total")
                    kind = "gauge" if stem == name else "counter"
                    families[name] = Metric(f"edgeasc_{stem}", MEANINGS[name], kind)
                families[name].add_sample(f"edgeasc_{name}", source | labels, value)
        yield from families.values()


def _samples(feed: Feed) -> Iterator[tuple[str, dict[str, str], float]]:
    latest, stream, load = feed.latest, feed.stream, feed.stream.load()
    yield "decisions_total", {}, latest.decisions
    yield "gaps_total", {}, latest.gaps
    yield "lost_seconds_total", {}, latest.lost_seconds
    yield "speech_seconds_total", {}, latest.speech_seconds
    yield "reconnects_total", {}, load.reconnects
    yield "processing_seconds_total", {}, load.processing_seconds
    yield "dropped_events_total", {}, load.dropped_events
    yield "queue_depth", {}, load.queue_depth
    yield "web_clients", {}, len(feed.subscribers)
    yield "speech", {}, latest.speaking
    for sound in stream.sounds:
        yield "sound", {"sound": sound}, sound in latest.sounds
        yield "sound_seconds_total", {"sound": sound}, latest.sound_seconds[sound]
    for state in INPUT_STATES:
        yield "input", {"state": state}, state == latest.input
    for sink, fault in stream.faults.active.items():
        yield "sink_up", {"sink": sink}, fault is None

    if latest.decision:
        decision = latest.decision.to_dict()
        yield "level_dbfs", {}, decision["level_dbfs"]
        for scene in possible_scenes(decision["scene_scores"]):
            yield "scene", {"scene": scene}, scene == decision["scene"]
        for kind in ("scene", "sound"):
            for label, score in decision[f"{kind}_scores"].items():
                yield f"{kind}_score", {kind: label}, score
