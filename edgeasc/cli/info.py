"""`edgeasc info`."""

import json
import textwrap
from collections.abc import Iterator

import click

from edgeasc.features.front_end import FrontEnd
from edgeasc.inference.model_file import read_model
from edgeasc.inference.models import (
    FILTER_BANK,
    Encoder,
    Features,
    Model,
    SceneModel,
    SoundModel,
    SpeechModel,
)
from edgeasc.text import draw_tree, printable
from edgeasc.timing import HOP_SECONDS


@click.command()
@click.argument("models", nargs=-1, metavar="[MODEL]...")
def command(models: tuple[str, ...]) -> None:
    """Describe models: labels, front ends, label tree and provenance.

    MODEL is a file or a shipped name: scenes, speech, sounds or sparse-gp. Without one, it
    describes the defaults.
    """
    click.echo("\n\n".join(_describe(name) for name in models or ("scenes", "speech", "sounds")))


def _describe(name: str) -> str:
    model = read_model(name)
    facts = [*_facts(model), ("silence floor", f"{model.silence_dbfs:g} dBFS")]
    facts += [
        (
            key.replace("_", " "),
            value if isinstance(value, str) else json.dumps(value, ensure_ascii=False),
        )
        for key, value in model.provenance.items()
    ]
    width = max(len(key) for key, _ in facts) + 4
    lines = [f"{printable(name)}: a {model.kind} model"]
    for key, value in facts:
        indent = f"  {printable(key)}".ljust(width)
        lines += textwrap.wrap(
            printable(value), 100, initial_indent=indent, subsequent_indent=" " * width
        )
    if isinstance(model, SceneModel):
        lines += ["  label tree", textwrap.indent(draw_tree(model.tree), "    ")]
    return "\n".join(lines)


def _facts(model: Model) -> Iterator[tuple[str, str]]:
    match model:
        case SceneModel():
            yield "labels", ", ".join(model.labels)
            yield "pool", f"{model.pool_seconds:g} s"
            yield "unknown threshold", f"{model.unknown_threshold:g}"
            for each in model.channels:
                output = f"{each.width} values every {each.every * HOP_SECONDS:g} s"
                yield "channel", f"{each.name}: {output} from {_features(each.features)}"
        case SpeechModel():
            yield "threshold", f"{model.threshold:g}"
            yield "features", _features(model.features)
        case SoundModel():
            for sound in model.sounds:
                settings = f"threshold {sound.threshold:.3g}, hold {sound.hold_seconds:g} s"
                yield "sound", f"{sound.label}: {settings}"
    if encoder := model.encoder:
        yield "encoder", f"{encoder.digest[:12]}, on {_front_end(FILTER_BANK)}"


def _features(features: Features) -> str:
    if isinstance(features, Encoder):
        return "the encoder"
    return f"{_front_end(features.front_end)}, as {features.name}"


def _front_end(front_end: FrontEnd) -> str:
    settings = front_end.declaration()
    kind = settings.pop("kind")
    return f"{kind} frames ({', '.join(f'{key} {value:g}' for key, value in settings.items())})"
