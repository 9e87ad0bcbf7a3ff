"""What a scene model is made of, and the table of named recipes."""

from dataclasses import dataclass, replace
from pkgutil import resolve_name
from typing import Any

from edgeasc_export.scenes.alterations import other_microphone
from edgeasc_export.scenes.channels import ChannelRecipe, LabelTreeChannel, StatisticsChannel
from edgeasc_export.scenes.embedding import LabelTreeEmbedding
from edgeasc_export.scenes.features import TEXTURE, Augmentation, View
from edgeasc_export.scenes.network import DistilledNetwork, NetworkChannel
from edgeasc_export.scenes.svm import KernelSVM

# Each is a function that needs no arguments.
PROFILES = {
    "edge": "edgeasc_export.scenes.profiles:edge",
    "paper": "edgeasc_export.label_tree.profile:paper",
}


@dataclass(frozen=True, kw_only=True)
class Profile:
    """Channels, of which the first gives the model its label tree, and the SVM on their pool.

    One channel must be a `StatisticsChannel`, if only of weight 0: "unknown" is judged on it.
    """

    name: str
    channels: tuple[ChannelRecipe, ...]
    svm: KernelSVM
    """Its blocks come from the channels."""
    pool_seconds: float
    classify_every: int = 4
    augmentations: tuple[Augmentation, ...] = ()
    """Each adds one altered take of every recording."""
    max_pools: int = 4_000
    """The most that the SVM is trained on."""

    @property
    def views(self) -> list[View]:
        return [view for channel in self.channels for view in channel.views]

    def with_channel(self, channel: ChannelRecipe) -> "Profile":
        return replace(self, channels=(*self.channels, channel))

    def with_svm(self, **settings: Any) -> "Profile":
        return replace(self, svm=KernelSVM(**self.svm.get_params() | settings))


def edge(network: DistilledNetwork | None = None) -> Profile:
    """Small enough for a Raspberry Pi, whatever the amount of training audio.

    `network` replaces the shipped one, to score recordings that it was distilled on.
    """
    embedding = LabelTreeEmbedding(n_estimators=20, max_nodes=12_000, max_samples=8_000)
    return Profile(
        name="edge",
        channels=(
            LabelTreeChannel(
                name="scene-lte", view=TEXTURE, embedding=embedding, weighted=True, weight=0.1
            ),
            StatisticsChannel(weight=0.25, deviation_weight=0.1, whitening=0.5),
            NetworkChannel(
                network=network or DistilledNetwork.load(),
                weight=0.45,
                deviation_weight=0.15,
                whitening=0.3,
            ),
        ),
        svm=KernelSVM(gamma=0.7, max_support=900),
        augmentations=(other_microphone,),
        pool_seconds=10,
    )


def named_profile(name: str) -> Profile:
    return resolve_name(PROFILES[name])()
