"""The recipe of the label-tree paper."""

from dataclasses import replace
from typing import Any

from sklearn.base import clone

from edgeasc.features.gammatone import Gammatone
from edgeasc.inference.models import Descriptor
from edgeasc_export.bank import load_bank, shipped_encoder
from edgeasc_export.features import View
from edgeasc_export.scenes.channels import EncoderChannel, LabelTreeChannel
from edgeasc_export.scenes.embedding import LabelTreeEmbedding
from edgeasc_export.scenes.profiles import Profile
from edgeasc_export.scenes.svm import KernelSVM

SCENE_LTE = "scene-lte"
CEPSTRA = View(
    features=Descriptor(
        front_end=Gammatone(
            rate=24_000, window=1_200, step=600, bands=128, low_hz=1.0, high_hz=11_025.0
        ),
        name="mean_cepstra",
    )
)
# A node takes about 500 bytes while a model loads.
MAX_NODES = 600_000


def paper() -> Profile:
    """Scene-LTE, as in sections 2.3 and 2.4."""
    embedding = LabelTreeEmbedding(
        forest="random-forest",
        n_estimators=200,
        n_folds=10,
        min_samples_leaf=1,
        max_nodes=MAX_NODES,
        max_samples=50_000,
    )
    encoder = shipped_encoder()
    return Profile(
        name="paper",
        channels=(
            LabelTreeChannel(name=SCENE_LTE, view=CEPSTRA, embedding=embedding),
            EncoderChannel(view=View(features=encoder), weight=0),
        ),
        svm=KernelSVM(kernel="chi2", C=(1 / 16, 1 / 4, 1, 4, 16), n_folds=10),
        bank=load_bank(encoder),
        pool_seconds=30,
        classify_every=1,
    )


def scene_channel(profile: Profile) -> LabelTreeChannel:
    """Any profile's Scene-LTE."""
    first = profile.channels[0]
    assert isinstance(first, LabelTreeChannel)
    return first


def with_scene_channel(profile: Profile, **changes: Any) -> Profile:
    changed = replace(scene_channel(profile), **changes)
    return replace(profile, channels=(changed, *profile.channels[1:]))


def with_trees(profile: Profile, trees: int) -> Profile:
    embedding = clone(scene_channel(profile).embedding).set_params(n_estimators=trees)
    return with_scene_channel(profile, embedding=embedding)
