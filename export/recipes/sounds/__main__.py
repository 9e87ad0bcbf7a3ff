"""Rebuild the shipped sound model, on the encoder of the shipped speech model.

python -m export.recipes.sounds CORPUS edgeasc/models/sounds.easc
"""

from pathlib import Path

import click
from edgeasc_export.bank import shipped_encoder

from edgeasc.inference.model_file import save_model
from export.recipes.sounds.training import HELD_OUT_FOLD, SEEN_FOLDS, fit_model, mix_fold


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("output", type=click.Path(dir_okay=False, path_type=Path))
def main(corpus: Path, output: Path) -> None:
    encoder = shipped_encoder()
    folds = [mix_fold(corpus, encoder, fold) for fold in (*SEEN_FOLDS, HELD_OUT_FOLD)]
    save_model(fit_model(encoder, folds), output)


if __name__ == "__main__":
    main()
