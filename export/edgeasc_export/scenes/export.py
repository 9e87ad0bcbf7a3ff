"""From a fitted profile to a model for the engine."""

from itertools import groupby

import numpy as np
import sklearn

import edgeasc
from edgeasc.inference.models import Channel, Descriptor, SceneModel
from edgeasc_export.graphs.convert import export_graph
from edgeasc_export.scenes.converters import LastStage, SideBySide
from edgeasc_export.scenes.label_tree import named
from edgeasc_export.scenes.training import FittedChannels, FittedScenes

CHECKED_ROWS = 256


def _some(rows: np.ndarray) -> np.ndarray:
    return rows[:: len(rows) // CHECKED_ROWS + 1]


def _channels(fitted: FittedChannels) -> list[Channel]:
    """Neighbouring recipes with one view share a descriptor and a graph on the device."""
    channels = []
    pairs = zip(fitted.profile.channels, fitted.transformers, strict=True)
    for _, run in groupby(pairs, key=lambda pair: pair[0].view.key):
        recipes, transformers = zip(*run, strict=True)
        view = recipes[0].view
        graph = view.network
        if graph is None:
            values = _some(fitted.examples.table(view)[0])
            joined = SideBySide(transformers)
            graph = export_graph(joined, {"segments": values}, {"rows": joined.transform(values)})
        channels.append(
            Channel(
                name="+".join(recipe.name for recipe in recipes),
                features=Descriptor(front_end=view.front_end, name=view.descriptor),
                graph=graph,
                every=view.every,
            )
        )
    return channels


def export_model(fitted: FittedScenes) -> SceneModel:
    """Every graph is compared with scikit-learn on training audio."""
    profile = fitted.channels.profile
    summaries = _some(fitted.channels.pools.summaries)
    last_stage = LastStage(fitted.svm, fitted.familiarity)
    return SceneModel(
        labels=tuple(fitted.labels),
        tree=named(fitted.channels.transformers[0].tree_, fitted.labels),
        channels=tuple(_channels(fitted.channels)),
        classifier=export_graph(last_stage, {"pools": summaries}, last_stage.outputs(summaries)),
        pool_seconds=profile.pool_seconds,
        classify_every=profile.classify_every,
        weight_column=fitted.channels.weight_column,
        provenance={
            "profile": profile.name,
            "kernel": fitted.svm.kernel,
            "seed": fitted.seed,
            "balanced_accuracy": round(fitted.balanced_accuracy, 3),
            "edgeasc": edgeasc.__version__,
            "scikit-learn": sklearn.__version__,
        },
    )
