"""Prometheus metrics. Each scrape reads them off the present state, so they are free otherwise."""

from collections.abc import Iterable, Iterator

from prometheus_client import CollectorRegistry, Metric, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from edgeasc.sinks.latest import INPUT_STATES, possible_scenes
from edgeasc.sinks.web.feed import Feed


def make_registry(feed: Feed) -> CollectorRegistry:
    registry = CollectorRegistry()
    registry.register(_FeedCollector(feed))
    ProcessCollector(registry=registry)
    return registry


class _FeedCollector(Collector):
    def __init__(self, feed: Feed) -> None:
        self._feed = feed

    def collect(self) -> Iterator[Metric]:
        feed = self._feed
        latest, load = feed.latest, feed.stream.load()
        for name, meaning, total in (
            ("decisions", "Decisions made.", latest.decisions),
            ("gaps", "Stretches of lost audio.", latest.gaps),
            ("lost_seconds", "Audio lost in gaps.", latest.lost_seconds),
            ("speech_seconds", "Speech that has ended.", latest.speech_seconds),
            ("reconnects", "Times that the input was opened again.", load.reconnects),
            ("processing_seconds", "Time spent deciding.", load.processing_seconds),
            ("dropped_events", "Events that slow sinks missed.", load.dropped_events),
        ):
            yield CounterMetricFamily(f"edgeasc_{name}", meaning, total)
        yield _gauge("queue_depth", "Events that wait for the slowest sink.", load.queue_depth)
        yield _gauge("web_clients", "Open event streams.", len(feed.subscribers))
        yield _gauge("speech", "1 during speech.", latest.speaking)
        states = ((state, state == latest.input) for state in INPUT_STATES)
        yield _gauges("input", "1 for the input's state.", "state", states)
        sinks = ((sink, fault is None) for sink, fault in feed.stream.faults.active.items())
        yield _gauges("sink_up", "0 while a sink has a fault.", "sink", sinks)

        if latest.decision:
            decision = latest.decision.to_dict()
            scores = decision["scene_scores"]
            scenes = ((scene, scene == decision["scene"]) for scene in possible_scenes(scores))
            yield _gauge("level_dbfs", "The level of the last 250 ms.", decision["level_dbfs"])
            yield _gauges("scene", "1 for the current scene.", "scene", scenes)
            yield _gauges("scene_score", "Each scene's probability.", "scene", scores.items())


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"edgeasc_{name}", meaning, value)


def _gauges(name: str, meaning: str, label: str, values: Iterable[tuple[str, float]]) -> Metric:
    family = GaugeMetricFamily(f"edgeasc_{name}", meaning, labels=[label])
    for key, value in values:
        family.add_metric([key], value)
    return family
