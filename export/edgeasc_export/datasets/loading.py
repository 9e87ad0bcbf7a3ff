"""From a path to recordings that can be read, labelled and grouped consistently."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path

from joblib import Parallel, delayed
from scipy.cluster.hierarchy import DisjointSet

from edgeasc.errors import EdgeascError
from edgeasc.inference.model_checks import MAX_LABELS
from edgeasc.sources.file import AUDIO_SUFFIXES, duration, find_audio
from edgeasc.spans import SCENE
from edgeasc_export.datasets.annotations import read_annotations
from edgeasc_export.datasets.copies import Fingerprint, find_copies, fingerprint
from edgeasc_export.datasets.folders import read_folders
from edgeasc_export.datasets.public import read_public
from edgeasc_export.datasets.ranges import fitted, keep_kind, misfit, without_overlaps
from edgeasc_export.datasets.recordings import MAX_RECORDINGS, Dataset, Recording
from edgeasc_export.datasets.table import read_csv
from edgeasc_export.datasets.text import MOST_NAMED, listed, spelling_key


def load_dataset(
    path: str | PathLike[str], kind: str = SCENE, *, most_labels: int | None = MAX_LABELS
) -> Dataset:
    """Read a folder a label, annotated recordings, a CSV, or a public dataset.

    `kind` is "scene" or "sound": it picks a timeline's rows, and only sounds may overlap. Files
    and ranges that cannot be read are left out and named in `problems`. The ranges of one file,
    and files that hold the same audio, join one group.
    """
    path = Path(os.path.abspath(path))  # noqa: PTH100 - a link's own name may be the label.
    dataset = _read_layout(path)
    _check_count(path, len(dataset))
    keep_kind(dataset, kind)
    _unify_spellings(dataset)
    if most_labels and len(dataset.labels) > most_labels:
        raise EdgeascError(
            f"{path} has {len(dataset.labels)} labels, and the limit is {most_labels}: merge some"
        )
    _drop_repeated_rows(dataset, may_overlap=kind != SCENE)
    prints = _keep_readable(dataset, may_overlap=kind != SCENE)
    if not dataset:
        cause = (*dataset.problems, *dataset.notes, "it lists no audio files")[0]
        raise EdgeascError(f"{path} has no usable recordings: {cause}")
    _join_groups(dataset, prints)
    return dataset


def _read_layout(path: Path) -> Dataset:
    """What `path` lists, before any audio is opened."""
    if not path.exists():
        raise EdgeascError(f"{path} does not exist: name a folder of labels, or a CSV")
    if (public := read_public(path)) is not None:
        return public
    if path.is_dir():
        return _read_folder(path)
    is_audio = path.suffix.lower() in AUDIO_SUFFIXES
    if is_audio or path.suffix.lower() == ".txt":
        beside = sorted(path.parent.iterdir())
        texts = [each for each in beside if each.name.startswith(path.stem)] if is_audio else [path]
        files = [each for each in beside if each.suffix.lower() in AUDIO_SUFFIXES]
        if (annotated := read_annotations(path.parent, files, texts)) is not None:
            return annotated
    if is_audio:
        raise EdgeascError(f"{path} is one audio file: name a folder of labels, or a CSV")
    return read_csv(path)


def _read_folder(root: Path) -> Dataset:
    others: list[Path] = []
    files = find_audio(root, passed_over=others.append)
    _check_count(root, len(files))
    dataset = read_annotations(root, files, find_audio(root, suffixes=[".txt"]))
    if dataset is None:
        dataset = read_folders(root, files)
    elif bare := sorted(set(files) - {each.path for each in dataset}):
        names = listed([file.relative_to(root) for file in bare])
        dataset.notes.append(f"labels come from annotations, and these have none: {names}")
    if others:
        names = listed([file.relative_to(root) for file in others])
        dataset.notes.append(f"passed over, as no known kind of audio: {names}")
    return dataset


def _check_count(path: Path, recordings: int) -> None:
    if recordings > MAX_RECORDINGS:
        raise EdgeascError(f"{path} has over {MAX_RECORDINGS} recordings: use a part of it")


def _spellings(names: Iterable[str]) -> dict[str, str]:
    """For each name, the commonest of its spellings."""
    counts = Counter(names)
    usual: dict[str, str] = {}
    return {name: usual.setdefault(spelling_key(name), name) for name, _ in counts.most_common()}


def _unify_spellings(dataset: Dataset) -> None:
    labels = _spellings(each.label for each in dataset)
    groups = _spellings(each.group for each in dataset)
    dataset.notes += [
        f"the label {name!r} is read as {usual!r}"
        for name, usual in labels.items()
        if name != usual
    ]
    dataset[:] = [replace(e, label=labels[e.label], group=groups[e.group]) for e in dataset]


def _drop_repeated_rows(dataset: Dataset, *, may_overlap: bool) -> None:
    labels: dict[tuple, str] = {}
    for each in dataset:
        first = labels.setdefault((each.path, each.start, each.end), each.label)
        if first != each.label and not may_overlap:
            both = " and ".join(sorted((first, each.label)))
            raise EdgeascError(f"{each.row}: {each} is labelled both {both}: keep one of the rows")
    distinct = list(dict.fromkeys(dataset))
    if repeats := len(dataset) - len(distinct):
        dataset.notes.append(f"repeated rows are read once ({repeats} left out)")
    dataset[:] = distinct


def _survey(path: Path, rows: list[Recording]) -> tuple[Fingerprint, float | None] | str:
    """The file's fingerprint and, if ranges are taken from it, its seconds. Or why it has none."""
    if not os.path.isfile(path):  # noqa: PTH113 - a name that is too long must not raise.
        return f"{path} does not exist, or is not a file"
    try:
        return fingerprint(path), duration(path) if any(each.is_range for each in rows) else None
    except EdgeascError as error:
        return str(error)
    except OSError as error:
        return f"{path}: {error.strerror}"


def _keep_readable(dataset: Dataset, *, may_overlap: bool) -> dict[Path, Fingerprint]:
    """Each file is opened once, however many ranges it has."""
    by_file = defaultdict(list)
    for each in dataset:
        by_file[each.path].append(each)
    results = Parallel(-1, backend="threading")(delayed(_survey)(*e) for e in by_file.items())
    dataset.clear()
    prints = {}
    for (path, rows), result in zip(by_file.items(), results, strict=True):
        if isinstance(result, str):
            dataset.problems.append(result)
            continue
        prints[path], seconds = result
        if seconds is not None:
            dataset.problems += filter(None, (misfit(each, seconds) for each in rows))
            rows = [fitted(each, seconds) for each in rows if not misfit(each, seconds)]
            rows = rows if may_overlap else without_overlaps(rows, dataset.notes)
        dataset += rows
    return prints


def _join_groups(dataset: Dataset, prints: dict[Path, Fingerprint]) -> None:
    groups = DisjointSet(each.group for each in dataset)
    firsts: dict[Path, Recording] = {}
    for each in dataset:
        groups.merge(firsts.setdefault(each.path, each).group, each.group)
    files, notes = list(firsts.values()), []
    same_as: dict[Path, Path] = {}
    for positions in find_copies([prints[each.path] for each in files]):
        first, *others = (files[index] for index in positions)
        same_as |= {each.path: first.path for each in (first, *others)}
        for other in others:
            groups.merge(first.group, other.group)
            clash = "" if other.label == first.label else ", under another label"
            notes.append(
                f"{other.path} holds the same audio as {first.path}{clash}: "
                "neither is tested after training on the other"
            )
    dataset[:] = [replace(e, group=groups[e.group], same_as=same_as.get(e.path)) for e in dataset]
    dataset.notes += notes[:MOST_NAMED]
    if more := len(notes[MOST_NAMED:]):
        dataset.notes.append(f"{more} more files hold the same audio as another")
