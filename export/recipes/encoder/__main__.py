"""Distil the encoder, and write it with its speech head as the shipped `speech` model.

    python -m export.recipes.encoder CORPUS YAMNET.onnx KEEP

`make teachers` installs what it needs, apart from eSpeak NG. KEEP is a folder for mixtures and
checkpoints, from which a stopped run goes on: empty it after a change to the corpus or the code.
"""

from functools import cache, partial
from itertools import islice
from pathlib import Path

import click
import numpy as np
import torch
from edgeasc_export.speech.head import SpeechClassifier, export_head
from tqdm import trange

from edgeasc.files import atomic_write
from edgeasc.inference.model_file import SHIPPED, save_model
from edgeasc.inference.models import Encoder, SpeechModel
from export.recipes import teachers
from export.recipes.encoder.batches import Batches, teacher_components
from export.recipes.encoder.fitting import fit, scene_loss, speech_loss
from export.recipes.encoder.graph import Encode, export_encoder
from export.recipes.encoder.mixtures import Mixture, mix
from export.recipes.encoder.network import SceneBranch, SpeechBranch
from export.recipes.encoder.sources import load_sources

SEED = 0
SHARDS, SHARD_MIXTURES = 39, 1_000
SCENE_STEPS, SPEECH_STEPS, ROUNDING_BATCHES, HEAD_BATCHES = 24_000, 16_000, 24, 400


def stored_mixtures(corpus: Path, yamnet: Path, keep: Path) -> Mixture:
    sources = cache(partial(load_sources, corpus, np.random.default_rng(SEED)))
    teacher, shards = teachers.yamnet(yamnet), []
    for number in trange(SHARDS, desc="Mixing", mininterval=30):
        if not (path := keep / f"mixtures-{number}.npz").exists():
            shard = mix(sources(), teacher, SHARD_MIXTURES, np.random.default_rng([1, number]))
            with atomic_write(path) as file:
                np.savez(file, **shard._asdict())
        shards.append(np.load(path))
    return Mixture(*(np.concatenate([shard[name] for shard in shards]) for name in Mixture._fields))


def speech_model(encoder: Encoder, encode: Encode, batches: Batches) -> SpeechModel:
    """The head is fitted on what the exported encoder gives."""
    rows, targets = [], []
    for power, shares in islice(batches.speech(32, 8), HEAD_BATCHES):
        rows += [np.hstack((features, embedding)) for embedding, features in map(encode, power)]
        # A share of a hop becomes the chance of a yes.
        targets.append(shares[:, :, -1, :2].flatten(0, 1).clamp(0, 1).bernoulli().numpy())
    X = np.concatenate(rows)
    provenance = {"recipe": "export/recipes/encoder", "seed": SEED, "card": "speech.md"}
    return export_head(
        SpeechClassifier(C=1e-4).fit(X, np.concatenate(targets)), encoder, X[:256], provenance
    )


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("yamnet", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("keep", type=click.Path(file_okay=False, path_type=Path))
@click.option("-o", "--output", type=click.Path(), default=str(SHIPPED / "speech.easc"))
def main(corpus: Path, yamnet: Path, keep: Path, output: str) -> None:
    keep.mkdir(parents=True, exist_ok=True)
    torch.set_flush_denormal(True)
    torch.manual_seed(SEED)
    mixtures = stored_mixtures(corpus, yamnet, keep)
    batches = Batches(mixtures._replace(teacher=teacher_components(mixtures.teacher).numpy()))
    scenes, speech = SceneBranch(), SpeechBranch()
    fit(scenes, batches.scenes(64, 4), scene_loss, SCENE_STEPS, keep / "scenes.pt")
    fit(speech, batches.speech(32, 6), speech_loss, SPEECH_STEPS, keep / "speech.pt")
    torch.manual_seed(SEED)
    drawn = zip(batches.scenes(32, 8), batches.speech(32, 8), strict=False)
    powers = [torch.cat((one[0], other[0])) for one, other in islice(drawn, ROUNDING_BATCHES)]
    encoder, encode = export_encoder(scenes, speech, powers)
    save_model(speech_model(encoder, encode, batches), output)


if __name__ == "__main__":
    main()
