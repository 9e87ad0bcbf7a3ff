"""Rebuild the shipped `sparse-gp` model: python -m export.recipes.sparse_gp CORPUS"""

from dataclasses import replace
from pathlib import Path

import click
from edgeasc_export.sparse_gp.training import train_sparse_gp

from edgeasc.inference.model_file import SHIPPED, save_model
from export.recipes.corpus import seen

SEED = 0


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("-o", "--output", type=click.Path(), default=str(SHIPPED / "sparse-gp.easc"))
def main(corpus: Path, output: str) -> None:
    def shippable(*names: str) -> list[Path]:
        return [row.path for name in names for row in seen(corpus, name)]

    model = train_sparse_gp(shippable("speech"), shippable("esc50", "music", "places"), seed=SEED)
    origin = {"recipe": "export/recipes/sparse_gp.py", "card": "sparse-gp.md"}
    save_model(replace(model, provenance=model.provenance | origin), output)


if __name__ == "__main__":
    main()
