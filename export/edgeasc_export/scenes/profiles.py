"""What a scene model is made of, and the default recipe."""

from dataclasses import dataclass, field, replace
from typing import Any

from sklearn.base import clone

from edgeasc.inference.models import Encoder
from edgeasc_export.augment import Augmentation, Installation
from edgeasc_export.bank import Bank, load_bank, shipped_encoder
from edgeasc_export.features import View
from edgeasc_export.scenes.channels import ChannelRecipe, EncoderChannel, LabelTreeChannel
from edgeasc_export.scenes.embedding import LabelTreeEmbedding
from edgeasc_export.scenes.svm import KernelSVM


@dataclass(frozen=True, kw_only=True)
class Profile:
    """Channels, of which the first gives the model its label tree, and the SVM on their pool.

    One channel must be an `EncoderChannel`, if only of weight 0: "unknown" is judged on it.
    """

    name: str
    channels: tuple[ChannelRecipe, ...]
    svm: KernelSVM
    """Its blocks come from the channels."""
    bank: Bank = field(repr=False)
    """Sounds to answer "unknown" to, unless a label resembles them."""
    pool_seconds: float
    classify_every: int = 4
    augmentations: tuple[Augmentation, ...] = ()
    """Each adds one altered copy of every recording."""
    max_pools: int = 4_000
    """The most that the SVM is trained on."""
    drowned_pools: int = 600
    """How many pools are also made into examples of "unknown", by drowning them in talk."""

    @property
    def views(self) -> list[View]:
        return [view for channel in self.channels for view in channel.views]

    @property
    def encoder_channel(self) -> EncoderChannel:
        return next(each for each in self.channels if isinstance(each, EncoderChannel))

    def with_channel(self, channel: ChannelRecipe) -> Profile:
        return replace(self, channels=(*self.channels, channel))

    def with_svm(self, **settings: Any) -> Profile:
        return replace(self, svm=clone(self.svm).set_params(**settings))


def edge(encoder: Encoder | None = None, bank: Bank | None = None) -> Profile:
    """Small enough for a Raspberry Pi, whatever the amount of training audio.

    None is the shipped encoder, and the shipped bank.
    """
    encoder = encoder or shipped_encoder()
    view = View(features=encoder)
    embedding = LabelTreeEmbedding(n_estimators=10, max_nodes=6_000, max_samples=3_000)
    return Profile(
        name="edge",
        channels=(
            LabelTreeChannel(
                name="scene-lte", view=view, embedding=embedding, weighted=True, weight=0.05
            ),
            EncoderChannel(
                view=view, weight=0.85, deviation_weight=0.1, whitening=0.3, weighs_pool=True
            ),
        ),
        svm=KernelSVM(gamma=0.7, C=2, max_support=900),
        bank=bank or load_bank(encoder),
        augmentations=(Installation(),),
        pool_seconds=30,
    )
