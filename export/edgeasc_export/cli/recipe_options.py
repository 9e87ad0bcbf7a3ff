"""The options that choose a scene recipe, and where its work runs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
import joblib

from edgeasc.cli.options import Number
from edgeasc.timing import HOPS_PER_SECOND
from edgeasc_export.cache import default_cache
from edgeasc_export.datasets import Dataset
from edgeasc_export.evaluation.cluster import dask_workers
from edgeasc_export.label_tree.profile import paper, with_trees
from edgeasc_export.label_tree.speech_lte import check_size, with_speech
from edgeasc_export.label_tree.triplets import load_triplets
from edgeasc_export.scenes.embedder import embedder_channel, with_embedder
from edgeasc_export.scenes.kernels import KERNELS
from edgeasc_export.scenes.profiles import Profile, edge

type Command = Callable[..., Any]
DEFAULT_TOP = 5
PROFILES: dict[str, Callable[[], Profile]] = {"edge": edge, "paper": paper}


def _options(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


folds_option = click.option(
    "--folds",
    type=click.IntRange(2, 100),
    default=5,
    show_default=True,
    help="How many to draw by group, unless the data gives its own.",
)
jobs_option = click.option(
    "-j", "--jobs", type=click.IntRange(1), help="Cores to use. [default: all]"
)
trees_option = click.option(
    "--trees", type=click.IntRange(1, 1_000), help="Trees a forest. [default: the profile's]"
)
phones_option = click.option(
    "--phones",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Speech with .phn or .TextGrid files, to learn a Speech-LTE from.",
)

recipe_options = _options(
    click.option("--profile", type=click.Choice(list(PROFILES)), default="edge", show_default=True),
    click.option("--kernel", type=click.Choice(KERNELS), help="[default: the profile's]"),
    trees_option,
    phones_option,
    click.option(
        "--top",
        type=click.IntRange(1),
        help=f"Its phone triplets for each scene. [default: {DEFAULT_TOP}]",
    ),
    click.option("--speech-only", is_flag=True, help="Use it in place of the Scene-LTE."),
    click.option(
        "--embedder",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="An ONNX model from a waveform to a vector, to add as a channel.",
    ),
    click.option(
        "--embedder-rate",
        type=int,
        default=16_000,
        show_default=True,
        help="Its sample rate in Hz.",
    ),
    click.option(
        "--embedder-window",
        type=Number(0.25, 30),
        default=1.0,
        show_default=True,
        help="Its window in seconds, if it takes any length.",
    ),
    click.option(
        "--embedder-hop",
        type=Number(0.25, 10),
        default=0.75,
        show_default=True,
        help="The seconds between its runs.",
    ),
)

work_options = _options(
    jobs_option,
    click.option("--scheduler", metavar="ADDRESS", help="Send the work to this Dask cluster."),
    click.option(
        "--cache",
        type=click.Path(file_okay=False, path_type=Path),
        help="Where features are kept between runs. [default: ~/.cache/edgeasc]",
    ),
    click.option("--no-cache", is_flag=True, help="Keep nothing between runs."),
    click.option("--seed", type=click.IntRange(0, 2**31), default=0, show_default=True),
)


def chosen_profile(options: dict[str, Any]) -> Profile:
    """From the values of `recipe_options`."""
    profile = PROFILES[options["profile"]]()
    if options["trees"]:
        profile = with_trees(profile, options["trees"])
    if options["phones"]:
        profile = profile.with_svm(kernel="fusion")
    elif options["top"] or options["speech_only"]:
        raise click.UsageError("--top and --speech-only need --phones")
    if options["embedder"]:
        channel = embedder_channel(
            options["embedder"],
            rate=options["embedder_rate"],
            seconds=options["embedder_window"],
            every=round(options["embedder_hop"] * HOPS_PER_SECOND),
        )
        profile = with_embedder(profile, channel)
    return profile.with_svm(kernel=options["kernel"]) if options["kernel"] else profile


def with_phones(
    profile: Profile, options: dict[str, Any], dataset: Dataset, cache: Path | None
) -> Profile:
    """Add the Speech-LTE, if one is asked for. Its bad files join the dataset's problems."""
    if not options["phones"]:
        return profile
    top = options["top"] or DEFAULT_TOP
    check_size(profile, top=top, labels=len(dataset.labels))
    triplets, problems = load_triplets(options["phones"], cache)
    dataset.problems += problems
    return with_speech(profile, triplets, top=top, alone=options["speech_only"])


@contextmanager
def workers(options: dict[str, Any]) -> Iterator[Path | None]:
    """Run joblib's work as `work_options` ask. Yields the cache folder."""
    address, jobs = options["scheduler"], options["jobs"] or -1
    with dask_workers(address) if address else joblib.parallel_config(n_jobs=jobs):
        yield None if options["no_cache"] else (options["cache"] or default_cache()).absolute()
