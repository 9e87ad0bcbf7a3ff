"""Speech detectors side by side, scored per 250 ms hop on audio that edgeasc never trained on.

    python -m benchmarks speech accuracy CORPUS [--model FILE]...

`make peers` installs Silero and WebRTC. The codec rows need ffmpeg.
"""

import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path

import click
import numpy as np
import soundfile
import soxr
from edgeasc_export.augment import at_level, sixteen_bit
from edgeasc_export.speech.scoring import HOP, hop_probabilities, per_hop
from edgeasc_export.speech.utterances import RATE
from sklearn.metrics import roc_auc_score

from benchmarks.peers import WebRtc
from benchmarks.speech.corpus import silero_track
from benchmarks.speech.sets import SNRS_DB, Clip, held_out_sets
from edgeasc import Engine
from edgeasc.arrays import Floats
from edgeasc.sources.file import read_mono
from edgeasc.text import table

THRESHOLD = 0.5
CODECS = {
    "MP3, 32 kbit/s": ("mp3", "-b:a", "32k"),
    "Opus, 12 kbit/s": ("opus", "-b:a", "12k"),
    "mu-law, 8 kHz": ("wav", "-ar", "8000", "-c:a", "pcm_mulaw"),
}

Detector = Callable[[Floats], np.ndarray]
"""From 16 kHz audio to a score for each hop but the first."""
Scores = Sequence[np.ndarray]


def edgeasc(model: str, rate: int = RATE) -> Detector:
    engine = Engine(speech_model=model, sample_rate=rate)

    def detect(samples: Floats) -> np.ndarray:
        whole = samples[: len(samples) // HOP * HOP]
        heard = whole if rate == RATE else soxr.resample(whole, RATE, rate)
        return hop_probabilities(engine, heard)

    return detect


def silero(samples: Floats) -> np.ndarray:
    return per_hop(silero_track(samples))


def webrtc(samples: Floats) -> np.ndarray:
    return per_hop(np.repeat([*WebRtc()(samples), False], 480)[: len(samples)])


def _truth(clips: Sequence[Clip]) -> np.ndarray:
    return np.concatenate([per_hop(clip.speech) >= 0.5 for clip in clips])


def auc(clips: Sequence[Clip], scores: Scores) -> str:
    return f"{roc_auc_score(_truth(clips), np.concatenate(scores)):.3f}"


def accuracy(clips: Sequence[Clip], scores: Scores) -> str:
    return f"{np.mean(_truth(clips) == (np.concatenate(scores) >= THRESHOLD)):.1%}"


def false_speech(clips: Sequence[Clip], scores: Scores) -> str:
    return f"{np.mean(np.concatenate(scores)[~_truth(clips)] >= THRESHOLD):.1%}"


def _delays(clips: Sequence[Clip], scores: Scores) -> Iterator[float]:
    """From each onset after a second's pause to the decision that raises `speech_start`."""
    for clip, score in zip(clips, scores, strict=True):
        raised = (np.flatnonzero(score >= THRESHOLD) + 2) * HOP
        spoken = np.flatnonzero(clip.speech)
        for onset in spoken[np.diff(spoken, prepend=0) > RATE]:
            yield min(raised[raised > onset] - onset, default=np.inf) / RATE


def onset_delay(clips: Sequence[Clip], scores: Scores) -> str:
    return f"{np.median(list(_delays(clips, scores))) * 1000:.0f} ms"


def found(clips: Sequence[Clip], scores: Scores) -> str:
    return f"{np.mean(np.array(list(_delays(clips, scores))) <= 1):.0%}"


def comparison(sets: dict[str, list[Clip]], detectors: dict[str, Detector]) -> Iterator[list[str]]:
    @cache
    def scores(detector: str, name: str) -> Scores:
        return [detectors[detector](clip.samples) for clip in sets[name]]

    def row(title: str, measure: Callable[..., str], *names: str) -> list[str]:
        clips = [clip for name in names for clip in sets[name]]
        return [
            title,
            *(
                measure(clips, [score for name in names for score in scores(detector, name)])
                for detector in detectors
            ),
        ]

    mixtures = [f"mixtures, {snr_db} dB" for snr_db in SNRS_DB]
    spoken = [name for name, clips in sets.items() if clips[0].speech.any()]
    yield ["", *detectors]
    yield from (row(f"AUC, {name}", auc, name) for name in spoken)
    yield row("AUC, all three mixtures", auc, *mixtures)
    yield row("Accuracy, meetings", accuracy, "meetings")
    yield row("Accuracy, all three mixtures", accuracy, *mixtures)
    yield row("Short words found within 1 s", found, "short words, 15 dB")
    yield row("Median onset delay, meetings", onset_delay, "meetings")
    yield row("Median onset delay, mixtures", onset_delay, *mixtures)
    yield from (
        row(f"False speech, {name}", false_speech, name) for name in sets if name not in spoken
    )


def _as_16_bit(dbfs: float, clips: Sequence[Clip]) -> list[Floats]:
    return [sixteen_bit(at_level(clip.samples, dbfs).clip(-1, 1)) for clip in clips]


def _transcoded(codec: Sequence[str], clips: Sequence[Clip]) -> list[Floats]:
    """All the clips go through ffmpeg as one file, each at -26 dBFS."""
    suffix, *settings = codec
    joined = np.concatenate(_as_16_bit(-26, clips))
    with tempfile.TemporaryDirectory() as folder:
        plain, coded = Path(folder, "plain.wav"), Path(folder, f"coded.{suffix}")
        soundfile.write(plain, joined, RATE, "FLOAT")
        subprocess.run(["ffmpeg", "-v", "error", "-i", plain, *settings, coded], check=True)
        decoded = np.resize(read_mono(coded, RATE), len(joined))
    return np.split(decoded, np.cumsum([len(clip.samples) for clip in clips])[:-1])


def robustness(sets: dict[str, list[Clip]], model: str) -> Iterator[list[str]]:
    """One model's results at other levels and rates, and through other codecs."""
    columns = [
        ("meetings AUC", auc, "meetings"),
        ("accuracy", accuracy, "meetings"),
        ("10 dB AUC", auc, "mixtures, 10 dB"),
        ("false: ESC-50", false_speech, "ESC-50"),
        ("music", false_speech, "instrumental music"),
        ("song", false_speech, "song"),
        ("steady", false_speech, "steady noise"),
    ]
    detect = edgeasc(model)

    def row(title: str, detect: Detector, change: Callable[..., Iterable[Floats]]) -> list[str]:
        scores = cache(lambda name: list(map(detect, change(sets[name]))))
        return [title, *(measure(sets[name], scores(name)) for _, measure, name in columns)]

    yield [Path(model).stem, *(title for title, _, _ in columns)]
    for dbfs in -55, -30, -10:
        yield row(f"{dbfs} dBFS", detect, partial(_as_16_bit, dbfs))
    yield row("8 kHz input", edgeasc(model, 8000), lambda clips: [c.samples for c in clips])
    for name, codec in CODECS.items():
        yield row(name, detect, partial(_transcoded, codec))


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--model", "models", multiple=True, default=["speech", "sparse-gp"])
def main(corpus: Path, models: tuple[str, ...]) -> None:
    sets = held_out_sets(corpus)
    ours = {Path(model).stem: edgeasc(model) for model in models}
    click.echo(table(list(comparison(sets, ours | {"Silero": silero, "WebRTC": webrtc}))))
    click.echo(f"\n{table(list(robustness(sets, models[0])))}\n")
    sizes = [[name, str(len(clips)), str(len(_truth(clips)))] for name, clips in sets.items()]
    click.echo(table([["set", "clips", "hops"], *sizes]))


if __name__ == "__main__":
    main()
