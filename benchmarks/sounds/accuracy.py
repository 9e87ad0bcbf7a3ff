"""The shipped sounds on unseen groups in unseen rooms, beside YAMNet's own classes.

The head is the shipped recipe's, fitted without the groups that the encoder never heard.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import click
import joblib
import numpy as np
from edgeasc_export.bank import shipped_encoder
from edgeasc_export.cache import default_cache
from edgeasc_export.datasets import Recording
from edgeasc_export.sounds.mixing import HOP, encode
from edgeasc_export.sounds.passages import PRESENT, UNSURE, Marks, Passage, throughout
from edgeasc_export.sounds.scoring import HOPS_PER_HOUR, mean_of, score_passages, score_rows
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.metrics import average_precision_score

from benchmarks.sounds import trials
from edgeasc.arrays import Floats
from edgeasc.inference.graph import open_session
from edgeasc.inference.models import SoundModel
from edgeasc.text import table
from export.recipes.sounds.labels import doubts_about, sound_of
from export.recipes.sounds.training import SEEN_FOLDS, fit_model, mix_fold

# Rows of YAMNet's class map. A sound's score is the highest of them.
YAMNET_CLASSES = {
    "alarm": (382, 389, 393, 394, 475),
    "baby_cry": (20,),
    "cat": (76, 78),
    "cough": (42,),
    "dog": (69, 70),
    "glass_break": (435, 437),
    "knock": (353,),
    "music": (132,),
    "running_water": (282, 364, 365, 443),
    "siren": (317, 318, 319, 390, 391),
    "snore": (38,),
    "vacuum": (371,),
}
YAMNET_WINDOW, YAMNET_STEP = 15_600, 7_680


def yamnet_peaks(network: Path, clips: Sequence[Floats]) -> Floats:
    """Each class's highest score in each clip, at YAMNet's own step."""
    session = open_session(network.read_bytes())
    windows = (sliding_window_view(each, YAMNET_WINDOW)[::YAMNET_STEP].copy() for each in clips)
    return np.array([session.run(["scores"], {"waveform": x})[0].max(axis=0) for x in windows])


def clip_marks(recording: Recording) -> dict[str, Marks]:
    hops = trials.CLIP // HOP
    marks = dict.fromkeys(doubts_about(recording.label), throughout(UNSURE, hops))
    sound = sound_of(recording.label)
    return marks | ({sound: throughout(PRESENT, hops)} if sound else {})


def yamnet_precisions(peaks: Floats, clips: Sequence[Passage]) -> list[float]:
    precisions = []
    for label, classes in YAMNET_CLASSES.items():
        known = [each.holds(label) or each.lacks(label) for each in clips]
        holds = np.array([each.holds(label) for each in clips])
        precisions.append(
            average_precision_score(holds[known], peaks[known][:, classes].max(axis=1))
        )
    return precisions


def clip_table(model: SoundModel, corpus: Path, peers: Path) -> str:
    listed, audio = zip(*trials.clips(corpus), strict=True)
    clips = [
        encode(model.encoder, samples, group=each.group, marks=clip_marks(each))
        for each, samples in zip(listed, audio, strict=True)
    ]
    remembered = joblib.Memory(default_cache(), verbose=0).cache(yamnet_peaks)
    rivals = yamnet_precisions(remembered(peers / "yamnet.onnx", audio), clips)
    scores = score_passages(model, clips)
    rows = score_rows(scores)
    means = [mean_of(scores, name) for name in ("average_precision", "precision", "recall")]
    rows.append(
        ["mean", str(len(clips)), *map(format, means, (".3f", ".0%", ".0%"), strict=True), ""]
    )
    column = ["YAMNet", *(f"{each:.2f}" for each in rivals), f"{np.mean(rivals):.3f}"]
    return table([[*row, cell] for row, cell in zip(rows, column, strict=True)])


def alert_lines(model: SoundModel, corpus: Path) -> Iterator[str]:
    for kind in ("talk", "music", "song", "quiet"):
        heard = [
            encode(model.encoder, x, group=kind, marks={}) for x in trials.minutes(corpus, kind)
        ]
        alerts = {
            each.label: each.false_alerts
            for each in score_passages(model, heard)
            if each.false_alerts and each.label != sound_of(kind)
        }
        hours = sum(map(len, heard)) / HOPS_PER_HOUR
        yield f"{kind}: {sum(alerts.values())} false alerts in {60 * hours:.0f} minutes {alerts}"


@click.command(help=__doc__)
@click.argument("shared", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(shared: Path) -> None:
    corpus = shared / "corpus"
    encoder = shipped_encoder()
    model = fit_model(encoder, [mix_fold(corpus, encoder, fold) for fold in SEEN_FOLDS])
    click.echo(clip_table(model, corpus, shared / "peers"))
    for line in alert_lines(model, corpus):
        click.echo(line)


if __name__ == "__main__":
    main()
