"""The protocol of the scene benchmarks: no step of training hears a group that it is scored on."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import click
import numpy as np
from edgeasc_export.cache import cached
from edgeasc_export.datasets import Fold, Recording, make_folds
from edgeasc_export.scenes.distillation import Lessons, distil
from edgeasc_export.scenes.features import Heard
from edgeasc_export.scenes.network import DistilledNetwork
from edgeasc_export.scenes.shipped import events, lessons, recordings, rooms


class Protocol:
    """`shared` holds corpus/ and peers/. Slow results stay in `kept`: empty it after a change."""

    def __init__(self, shared: Path, kept: Path) -> None:
        self.corpus, self.yamnet = shared / "corpus", shared / "peers" / "yamnet.onnx"
        self.kept = kept
        kept.mkdir(parents=True, exist_ok=True)
        self.places = recordings(self.corpus, "places")

    @cached_property
    def added(self) -> list[Recording]:
        """The shipped recipe's examples that are not places."""
        return events(self.corpus) + rooms(self.corpus, self.kept)

    @cached_property
    def _lessons(self) -> Lessons:
        return lessons(self.corpus, self.yamnet, self.kept)

    def folds(
        self, listed: Sequence[Recording], seed: int
    ) -> Iterator[tuple[Fold, set[str], DistilledNetwork]]:
        """Each with the groups that it tests, and a network that was distilled without them."""
        for fold in make_folds(listed, seed=seed):
            tested = {listed[index].group for index in fold.test}
            yield fold, tested, self.network(sorted(tested))

    def network(self, without: list[str]) -> DistilledNetwork:
        key = ("network", without)
        return cached(self.kept, key, lambda: distil(self._lessons, without=without))


def trainable(heard: Sequence[Heard], tested: set[str]) -> list[Heard]:
    """What the shipped model may learn from, less the groups under test."""
    return [
        each
        for each in heard
        if each.recording.group not in tested and each.recording.columns.get("ship") != "no"
    ]


def spread(values: Sequence[float], scale: float = 100, digits: int = 1) -> str:
    """The mean over seeds, with the lowest and the highest."""
    mean, low, high = (f"{scale * f(values):.{digits}f}" for f in (np.mean, min, max))
    return mean if len(values) == 1 else f"{mean} ({low} to {high})"


def protocol_command(function: Callable[..., Any]) -> click.Command:
    """A command that takes SHARED, KEPT and --seeds."""
    for decorate in (
        click.option("--seeds", type=click.IntRange(1), default=3, show_default=True),
        click.argument("kept", type=click.Path(file_okay=False, path_type=Path)),
        click.argument("shared", type=click.Path(exists=True, path_type=Path, resolve_path=True)),
    ):
        function = decorate(function)
    return click.command()(function)
