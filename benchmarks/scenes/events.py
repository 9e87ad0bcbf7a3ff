"""The default recipe on ESC-50's sound events, beside YAMNet through the same classifier.

python -m benchmarks scenes events SHARED KEPT
"""

from pathlib import Path

import click
import numpy as np
from edgeasc_export.datasets import make_folds
from edgeasc_export.evaluation.clips import best_label, score_clips
from edgeasc_export.scenes.export import export_model
from edgeasc_export.scenes.profiles import edge
from edgeasc_export.scenes.training import fit_scenes, hear_for

from benchmarks.scenes.yamnet import on_yamnet, top_labels, yamnet_examples
from export.recipes.corpus import recordings, unseen

CLIP_SECONDS = 5


@click.command(help=__doc__)
@click.argument("shared", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("kept", type=click.Path(file_okay=False, path_type=Path))
def main(shared: Path, kept: Path) -> None:
    """The encoder heard most clips of every official fold, so the unseen ones are given apart."""
    clips, profile = recordings(shared / "corpus", "esc50"), edge()
    own, peer = hear_for(clips, profile, kept), yamnet_examples(shared, "esc50", kept)
    unheard = {str(each) for each in unseen(shared / "corpus", "esc50")}
    right: dict[str, dict[str, bool]] = {"edgeasc": {}, "YAMNet": {}}
    for fold in make_folds(clips):
        model = export_model(fit_scenes([own[n] for n in fold.train], profile))
        for clip in score_clips(model, [clips[n] for n in fold.test], CLIP_SECONDS).clips:
            right["edgeasc"][str(clip.recording)] = best_label(clip.scores) == clip.recording.label
        fitted = fit_scenes([peer[n] for n in fold.train], on_yamnet(profile, shared))
        test = [peer[n] for n in fold.test if peer[n].features.clips(CLIP_SECONDS)]
        for each, (label, got) in zip(test, top_labels(fitted, test, CLIP_SECONDS), strict=True):
            right["YAMNet"][each.source] = got == label
    for name, found in right.items():
        whole = np.mean([found.get(str(each), False) for each in clips])
        fresh = np.mean([found.get(each, False) for each in unheard])
        print(f"{name}: {whole:.1%} of {len(clips)} clips, {fresh:.1%} of {len(unheard)} unseen")


if __name__ == "__main__":
    main()
