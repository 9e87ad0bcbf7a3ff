"""The shipped scene recipe on places that it was not fitted on, through the real engine.

python -m benchmarks scenes accuracy SHARED KEPT [--save FOLDER]    (needs ffmpeg)
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import click
import numpy as np
from edgeasc_export.datasets import Recording, make_folds
from edgeasc_export.evaluation.clips import best_label
from edgeasc_export.scenes.profiles import edge
from edgeasc_export.scenes.training import fit_scenes, hear_for

from benchmarks.scenes.conditions import RATE, conditions
from benchmarks.scenes.signals import hisses, tones
from benchmarks.scenes.yamnet import on_yamnet, top_labels, yamnet_examples
from edgeasc import Engine
from edgeasc.inference.model_file import save_model
from edgeasc.sources.file import read_mono
from edgeasc.text import table
from export.recipes import scenes as recipe
from export.recipes.corpus import is_shippable, recordings, seen, unseen
from export.recipes.soundscapes import Soundscapes

CLIP_SECONDS, ALTERED_CLIPS = 10, 3
WEATHER = ("rain", "water", "wind")
ALL_CLIPS, PEER = "top score, all clips", "YAMNet, places alone"

type Answers = list[tuple[str, str]]
"""Each clip's true label, and the one that it got."""


def recalls(answers: Answers) -> dict[str, float]:
    labels = sorted({label for label, _ in answers})
    return {n: float(np.mean([got == n for true, got in answers if true == n])) for n in labels}


def balanced(answers: Answers) -> str:
    return f"{100 * np.mean(list(recalls(answers).values())):.1f}"


def clips_of(audio: np.ndarray) -> list[np.ndarray]:
    length = min(CLIP_SECONDS * RATE, len(audio))
    return list(audio[: len(audio) // length * length].reshape(-1, length))


def last_decisions(engine: Engine, clips: Sequence[np.ndarray]) -> Iterator[tuple[str, str]]:
    """Each clip's `scene`, and its top score's label."""
    for clip in clips:
        engine.reset()
        last = (engine.push(clip.astype(np.float32)) + engine.flush())[-1]
        yield last.scene, best_label(last.scene_scores)


def score(engine: Engine, places: Sequence[Recording], corpus: Path) -> dict[str, Answers]:
    """The top score on all clips, and `scene` on each recording's first few in each condition."""
    answers: dict[str, Answers] = defaultdict(list)
    altered = conditions(corpus)
    for number, place in enumerate(places):
        audio = place.read(RATE)
        audio *= 10 ** (-35 / 20) / audio.std()
        answers[ALL_CLIPS] += [
            (place.label, top) for _, top in last_decisions(engine, clips_of(audio))
        ]
        for name, alter in altered.items():
            heard = alter(
                audio[: ALTERED_CLIPS * CLIP_SECONDS * RATE], np.random.default_rng(number)
            )
            answers[name] += [
                (place.label, got) for got, _ in last_decisions(engine, clips_of(heard))
            ]
    return answers


def other_sounds(engine: Engine, corpus: Path) -> list[list[str]]:
    meetings = [read_mono(path, RATE) for path in sorted(corpus.glob("meetings/*.flac"))]
    music = [each.read(RATE) for each in unseen(corpus, "music")]
    rows = [["", "Clips", "unknown", "home", "cafe", "Weather"]]
    sounds = {"meetings": meetings, "music": music, "tones": tones(), "hiss": hisses()}
    for name, some in sounds.items():
        clips = [clip for audio in some for clip in clips_of(audio)]
        scenes = [scene for scene, _ in last_decisions(engine, clips)]
        shares = (np.isin(scenes, each).mean() for each in ("unknown", "home", "cafe", WEATHER))
        rows.append([name, str(len(clips)), *(f"{share:.0%}" for share in shares)])
    return rows


@click.command(help=__doc__)
@click.argument("shared", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("kept", type=click.Path(file_okay=False, path_type=Path))
@click.option("--save", type=click.Path(exists=True, path_type=Path), help="Write each model here.")
def main(shared: Path, kept: Path, save: Path | None) -> None:
    corpus = shared / "corpus"
    places, sounds = recordings(corpus, "places"), Soundscapes(corpus, seen)
    plain = edge()
    profile = recipe.profile(sounds, plain)
    own, added = recipe.place_examples(places, profile), recipe.added_examples(sounds, profile)
    alone = {
        "top score, places alone": (hear_for(places, plain, kept), plain),
        PEER: (yamnet_examples(shared, "places", kept), on_yamnet(plain, shared)),
    }
    tested = {"unseen": unseen(corpus, "places")}
    tested |= {f"fold{f.name}": [places[index] for index in f.test] for f in make_folds(places)}

    results: dict[str, dict[str, Answers]] = defaultdict(lambda: defaultdict(list))
    for name, test in tested.items():
        groups = {each.group for each in test}
        train = [n for n, e in enumerate(places) if is_shippable(e) and e.group not in groups]
        model = recipe.fit([own[n] for n in train] + added, profile)
        if save:
            save_model(model, save / f"scenes-{name}.easc")
            (save / f"scenes-{name}.txt").write_text("\n".join(sorted(groups)))
        engine = Engine(model, sounds=[])
        answers = score(engine, test, corpus)
        for row, (examples, simple) in alone.items():
            fitted = fit_scenes([examples[n] for n in train], simple)
            held_out = [each for each in examples if each.group in groups]
            answers[row] = top_labels(fitted, held_out, CLIP_SECONDS)
        for row, some in answers.items():
            results["Unseen groups" if name == "unseen" else "Cross-validated"][row] += some
        if name == "unseen":
            print(table(other_sounds(engine, corpus)), end="\n\n", flush=True)

    rows = next(iter(results.values()))
    print(
        table([["", *results], *([r, *(balanced(c[r]) for c in results.values())] for r in rows)])
    )
    by_scene = [["", *recalls(rows[ALL_CLIPS])]]
    for name, columns in results.items():
        for row in (ALL_CLIPS, PEER):
            by_scene.append(
                [f"{name}, {row}", *(f"{r:.0%}" for r in recalls(columns[row]).values())]
            )
    print(f"\n{table(by_scene)}")


if __name__ == "__main__":
    main()
