"""What `redact` removes, on speakers and backgrounds that the encoder has never heard.

    python -m benchmarks files redaction SHARED [--speech-model FILE] [--half tuning]

Two utterances are laid over each minute of background. Their speech is marked by its level, with
pauses of under 0.2 s. The defaults were chosen on one half of the groups, and the other is scored.
"""

import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import click
import numpy as np
from edgeasc_export import augment
from edgeasc_export.speech.utterances import RATE, STEP, Flags, marked_by_level
from scipy.ndimage import maximum_filter1d

from benchmarks.speech.sets import Labelled, meetings
from edgeasc.engine import Engine
from edgeasc.inference.model_file import load_model
from edgeasc.inference.models import SceneModel, SpeechModel
from edgeasc.inference.sounding import LOWEST_DBFS
from edgeasc.recordings.redaction import find_speech
from edgeasc.recordings.spans import ScoredSpan
from edgeasc.text import table
from export.recipes.corpus import unseen

FAR_SECONDS = 2
SECONDS, MIXTURES = 60, 48
# People talk in most recordings of these, so they do not count as audio far from speech.
PEOPLED = ("cafe", "street", "transport")
OUTDOORS = (
    *("chirping_birds", "crickets", "crow", "frog", "insects", "hen", "rooster", "cow", "sheep"),
    *("dog", "rain", "sea_waves", "thunderstorm", "wind", "airplane", "chainsaw", "footsteps"),
)


def clip_sets(corpus: Path, half: str) -> Iterator[tuple[str, list[Labelled]]]:
    def chosen(name: str) -> list:
        rows = unseen(corpus, name)
        return [row for row in rows if zlib.crc32(row.group.encode()) % 2 == (half == "tuning")]

    rng = np.random.default_rng(0)
    speakers = chosen("speech")
    spoken = [speakers[each] for each in rng.permutation(len(speakers))[: 2 * MIXTURES]]
    utterances = [marked_by_level(row.read(RATE)[: 12 * RATE]) for row in spoken]
    places = chosen("places")
    quiet = [row.read(RATE) for row in places if row.label not in PEOPLED]
    peopled = [row.read(RATE) for row in places if row.label in PEOPLED]
    events = [row.read(RATE) for row in chosen("esc50") if row.label in OUTDOORS]
    # Each minute has a place, and over it a run of such events that is as loud.
    eventful = [
        augment.at_level(np.resize(quiet[index % len(quiet)], SECONDS * RATE), -40)
        + np.concatenate([augment.at_level(np.resize(events[n], 5 * RATE), -40) for n in picks])
        for index, picks in enumerate(rng.integers(len(events), size=(MIXTURES // 2, SECONDS // 5)))
    ]

    def mixtures(
        backgrounds: list, snr_db: float, count: int, room: bool = False
    ) -> list[Labelled]:
        clips = []
        for index in range(count):
            noise = backgrounds[index % len(backgrounds)]
            samples = np.resize(np.roll(noise, rng.integers(len(noise))), SECONDS * RATE)
            samples, speech = augment.at_level(samples, -40), np.zeros(len(samples), bool)
            for turn in range(2):
                talk, active = utterances[(2 * index + turn) % len(utterances)]
                talk = augment.reverberate(talk, RATE, rng) if room else talk
                start = int((turn * SECONDS / 2 + rng.uniform(2, 16)) * RATE)
                place = slice(start, start + len(talk))
                speech[place] = np.repeat(active, STEP)
                ratio = augment.power(samples[place]) / augment.power(talk[speech[place]])
                samples[place] += talk * np.sqrt(ratio) * 10 ** (snr_db / 20)
            clips.append(Labelled(samples, speech))
        return clips

    yield "0 dB", mixtures(quiet, 0, MIXTURES)
    yield "0 dB, with animals, weather and engines", mixtures(eventful, 0, len(eventful))
    yield "10 dB", mixtures(quiet, 10, MIXTURES // 3)
    yield "-5 dB", mixtures(quiet, -5, MIXTURES // 3)
    yield "0 dB, reverberant", mixtures(quiet, 0, MIXTURES // 3, room=True)
    yield "0 dB, cafes, streets and transport", mixtures(peopled, 0, MIXTURES // 3)
    yield "meetings", meetings(corpus)


def far_from(speech: Flags) -> Flags:
    """For each frame."""
    return ~maximum_filter1d(speech[::STEP], 2 * FAR_SECONDS * RATE // STEP + 1)


def shares_removed(clips: list[Labelled], found: list[list[ScoredSpan]]) -> tuple[float, float]:
    """Of the speech, and of the audio that is far from it."""
    removed = [np.zeros(len(clip.speech[::STEP]), bool) for clip in clips]
    for frames, spans in zip(removed, found, strict=True):
        for span in spans:
            frames[round(span.start * RATE / STEP) : round(span.end * RATE / STEP)] = True
    speech = np.concatenate([clip.speech[::STEP] for clip in clips])
    far = np.concatenate([far_from(clip.speech) for clip in clips])
    return np.concatenate(removed)[speech].mean(), np.concatenate(removed)[far].mean()


@click.command(help=__doc__)
@click.argument("shared", type=click.Path(exists=True, path_type=Path))
@click.option("--speech-model", default="speech")
@click.option("--half", type=click.Choice(["scored", "tuning"]), default="scored")
def main(shared: Path, speech_model: str, half: str) -> None:
    models = load_model("scenes", SceneModel), load_model(speech_model, SpeechModel)
    new_engine = partial(Engine, *models, sounds=(), silence_dbfs=LOWEST_DBFS)
    rows = [["Removed, in %", "minutes", "of speech", f"of audio over {FAR_SECONDS} s from it"]]
    for name, clips in clip_sets(shared / "corpus", half):
        found = [find_speech(new_engine, [(0, clip.samples[:, None])]) for clip in clips]
        minutes = sum(len(clip.samples) for clip in clips) / RATE / 60
        rows.append(
            [name, f"{minutes:.0f}", *(f"{100 * x:.1f}" for x in shares_removed(clips, found))]
        )
    print(table(rows))


if __name__ == "__main__":
    main()
