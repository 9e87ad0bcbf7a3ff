"""Speech-LTE: a label tree over the phone triplets that sound most like the scenes."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from edgeasc.arrays import Floats
from edgeasc.errors import EdgeascError
from edgeasc_export.features import View
from edgeasc_export.label_tree.flat_forest import FlatForest
from edgeasc_export.label_tree.profile import CEPSTRA, scene_channel, with_scene_channel
from edgeasc_export.label_tree.triplets import PHONETIC, Triplets
from edgeasc_export.scenes.channels import LabelTreeChannel
from edgeasc_export.scenes.kernels import Indices
from edgeasc_export.scenes.profiles import Profile
from edgeasc_export.scenes.segments import Segments

SPEECH_LTE = "speech-lte"
# Enough for the paper's largest model: 19 scenes, 25 categories each and 200 trees a category.
MAX_TREES = 100_000
# It has many more splits than the Scene-LTE, whose limit on nodes it shares this many times.
NODE_FACTOR = 2


def closeness(scene_forest: FlatForest, triplets: Triplets) -> NDArray[np.float64]:
    """Equation 6: each category's mean likelihood of each scene, (categories, scenes)."""
    likelihoods = scene_forest.transform(triplets.cepstra)
    sums = np.zeros((len(triplets.names), likelihoods.shape[1]))
    np.add.at(sums, triplets.categories, likelihoods)
    return sums / np.bincount(triplets.categories)[:, None]


def closest(closenesses: NDArray[np.float64], top: int) -> Indices:
    """The categories that are among the `top` of any scene, and at least two, to make a tree."""
    ranking = np.argsort(-closenesses, axis=0, kind="stable")
    chosen = np.unique(ranking[:top])
    return chosen if len(chosen) > 1 else np.unique(ranking[: top + 1])


@dataclass(frozen=True, kw_only=True)
class SpeechTreeChannel(LabelTreeChannel):
    """Its forests never see a scene, so its rows need no folds."""

    triplets: Triplets = field(repr=False)
    top: int
    scene_forest: FlatForest | None = None
    """One that is fitted to the same segments already."""

    @property
    def views(self) -> tuple[View, ...]:
        return (self.view, CEPSTRA)

    def fit(self, segments: Segments, seed: int) -> tuple[Any, Floats]:
        triplets = self.triplets
        forest = self.scene_forest or FlatForest(self.embedding).fit(segments, seed)
        chosen = np.isin(triplets.categories, closest(closeness(forest, triplets), self.top))
        names = np.array(triplets.names)[triplets.categories[chosen]]
        embedding = clone(self.embedding).set_params(n_folds=1, random_state=seed)
        embedding.fit(triplets.features[chosen], names, triplets.utterances[chosen])
        return embedding, embedding.transform(segments[self.view])


def speech_channel(profile: Profile, triplets: Triplets, *, top: int) -> SpeechTreeChannel:
    """With the forests, the period and the weight of the profile's Scene-LTE."""
    scene = scene_channel(profile)
    nodes = scene.embedding.max_nodes
    embedding = clone(scene.embedding).set_params(
        min_samples_leaf=1, max_nodes=nodes and nodes * NODE_FACTOR
    )
    return SpeechTreeChannel(
        name=SPEECH_LTE,
        view=replace(PHONETIC, every=scene.view.every),
        embedding=embedding,
        weight=scene.weight,
        triplets=triplets,
        top=top,
    )


def with_speech(profile: Profile, triplets: Triplets, *, top: int, alone: bool = False) -> Profile:
    """Fusion-LTE. `alone`, the Scene-LTE still gives the model its tree, but has no say."""
    fused = profile.with_channel(speech_channel(profile, triplets, top=top))
    return with_scene_channel(fused, weight=0) if alone else fused


def check_size(profile: Profile, *, top: int, labels: int) -> None:
    """Refuse a Speech-LTE whose trees, however shallow, would not fit in memory."""
    trees = scene_channel(profile).embedding.n_estimators
    if labels * top * trees > MAX_TREES:
        raise EdgeascError(
            f"{top} triplets for each of {labels} labels, with {trees} trees each, pass the limit "
            f"of {MAX_TREES} trees: lower --top or --trees"
        )
