"""Rebuild the shipped `speech` model: python -m export.recipes.speech CORPUS

Silero VAD marks the pauses in the speech, and finds the talk in the field recordings, which is cut
out. `make peers` installs it.
"""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import click
from edgeasc_export.speech.mixtures import Sources
from edgeasc_export.speech.training import train_detector
from edgeasc_export.speech.utterances import RATE

from benchmarks.speech.corpus import is_held_out, model_labelled, recordings, silero_track
from edgeasc.arrays import Floats
from edgeasc.inference.model_file import SHIPPED, save_model
from edgeasc.sources.file import read_mono

SEED = 0
HOURS = 150
ASIDES = {"laughing", "breathing"}
# One composer made most of the music, and one song alone may be shipped. The rest is heard oftener.
RARE_ARTIST_REPEATS, SONG_REPEATS = 3, 8


def _music(corpus: Path) -> list[Floats]:
    rows = recordings(corpus, "music", held_out=False)
    [(commonest, _)] = Counter(row.group for row in rows).most_common(1)
    music = []
    for row in rows:
        repeats = SONG_REPEATS if row.columns["sung"] == "yes" else RARE_ARTIST_REPEATS
        music += [read_mono(row.path, RATE)] * (1 if row.group == commonest else repeats)
    return music


def sources(corpus: Path) -> Sources:
    spoken = [row.path for row in recordings(corpus, "speech", held_out=False)]
    read_aloud = sorted(corpus.glob("phones/*/*.ogg"))
    spoken += [path for path in read_aloud if not is_held_out(f"librispeech-{path.parent.name}")]
    rows = recordings(corpus, "esc50", held_out=False)
    events = [read_mono(row.path, RATE) for row in rows]
    places = (read_mono(row.path, RATE) for row in recordings(corpus, "places", held_out=False))
    return Sources(
        speech=list(map(model_labelled, spoken)),
        events=events,
        ambience=[place[silero_track(place) < 0.5] for place in places],
        music=_music(corpus),
        asides=[event for row, event in zip(rows, events, strict=True) if row.label in ASIDES],
    )


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("-o", "--output", type=click.Path(), default=str(SHIPPED / "speech.easc"))
def main(corpus: Path, output: str) -> None:
    model = train_detector(sources(corpus), hours=HOURS, seed=SEED)
    origin = {"recipe": "export/recipes/speech.py", "card": "speech.md"}
    save_model(replace(model, provenance=model.provenance | origin), output)


if __name__ == "__main__":
    main()
