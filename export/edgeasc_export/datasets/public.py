"""Public datasets as they unpack. Each reader knows its own layout."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from edgeasc.errors import EdgeascError
from edgeasc.sources.file import find_audio
from edgeasc_export.datasets.folders import file_recording
from edgeasc_export.datasets.recordings import Dataset, Recording
from edgeasc_export.datasets.table import listed_files, read_table
from edgeasc_export.datasets.text import listed, read_text

ESC50_TABLES = ("meta/esc50.csv",)
URBANSOUND_TABLES = ("metadata/UrbanSound8K.csv", "UrbanSound8K.csv")
TUT_TABLES = ("meta.csv", "meta.txt")
DCASE_PUBLIC, DCASE_PRIVATE, DCASE_FOLDS = "scenes_stereo", "scenes_stereo_testset", 5
LITIS_AUDIO, LITIS_INDEX = "data_rouen", "relation_wav_examples.txt"
LITIS_SPLITS = {False: "fold3026-matrices_Learn.txt", True: "fold3026-matrices_Test.txt"}
MAX_SPLITS = 100

type Sides = dict[tuple[str, bool], list[str]]
"""The files of a split's test side (True) or training side."""
type Roles = dict[str, dict[str, bool]]
"""Each file's `Recording.roles`."""


def read_public(path: Path) -> Dataset | None:
    """None if `path` is no public dataset."""
    datasets = (read(path) for read in (_esc50, _urbansound, _tut, _dcase2013, _litis))
    return next((each for each in datasets if each is not None), None)


def _find_table(
    path: Path, names: tuple[str, ...], fits: Callable[[Path], bool] = Path.is_dir
) -> tuple[Path, Path] | None:
    """The table, and the folder to look for its audio in. `fits` checks the dataset's own folder.

    `path` is the table, that folder, or the one that the dataset's archives were unpacked into.
    """
    for name in names:
        depth = name.count("/")
        if path.match(name) and fits(path.parents[depth]):
            return path, path.parents[depth]
        if path.is_dir() and (path / name).is_file() and fits(path):
            return path / name, path
        tables = sorted([*path.glob(f"[!._]*/{name}"), *path.glob(f"[!._]*/*/{name}")])
        if tables := [table for table in tables if fits(table.parents[depth])]:
            own = tuple(table.parents[depth].name for table in tables)
            # Among a user's own labels, it is just more audio.
            others = (each for each in path.glob("[!._]*/") if not each.name.startswith(own))
            if any(find_audio(each) for each in others if not tables[0].is_relative_to(each)):
                return None
            if tables[1:]:
                raise EdgeascError(f"{path} holds several datasets: name one of {listed(tables)}")
            return tables[0], path
    return None


def _by_name(recordings: Iterable[Recording], folder: Path) -> list[Recording]:
    """With each file wherever it lies under `folder`: archives may unpack to a folder each."""
    files = {file.name: file for file in find_audio(folder)}
    return [replace(each, path=files.get(each.path.name, each.path)) for each in recordings]


def _labelled_by_name(root: Path, folder: Path) -> list[Recording]:
    """Files such as `busystreet07.wav`."""
    files = find_audio(folder)
    return [file_recording(root, file, re.split(r"(?<=\D)\d", file.stem)[0]) for file in files]


def _esc50(path: Path) -> Dataset | None:
    if not (found := _find_table(path, ESC50_TABLES)):
        return None
    return Dataset(_by_name(read_table(found[0], group="src_file"), found[1]), "ESC-50")


def _urbansound(path: Path) -> Dataset | None:
    if not (found := _find_table(path, URBANSOUND_TABLES)):
        return None
    # Its times say where each clip was cut from its source.
    clips = (replace(each, start=None, end=None) for each in read_table(found[0], group="fsID"))
    return Dataset(_by_name(clips, found[1]), "UrbanSound8K")


def _tut(path: Path) -> Dataset | None:
    def fits(root: Path) -> bool:
        return any((root / name).is_dir() for name in ("audio", "evaluation_setup"))

    if not (found := _find_table(path, TUT_TABLES, fits)):
        return None
    table, folder = found
    roles = _tut_roles(table.parent / "evaluation_setup")

    def complete(each: Recording) -> Recording:
        # The 2016 set has no identifier column, but names a segment `recording_start_end.wav`.
        match = re.fullmatch(r"audio/(.+)_\d+_\d+\.wav", each.group)
        group = match[1] if match else each.group
        return replace(each, group=group, roles=roles.get(each.path.name.casefold(), {}))

    recordings = [complete(each) for each in read_table(table, group="identifier")]
    dataset = Dataset(_by_name(recordings, folder), "TUT/TAU")
    if absent := sorted(set(roles) - {each.path.name.casefold() for each in dataset}):
        dataset.notes.append(
            f"the folds list {len(absent)} file(s) that {table.name} lacks, "
            f"such as {absent[0]:.255}"
        )
    return dataset


def _tut_roles(setup: Path) -> Roles:
    sides: Sides = defaultdict(list)
    for file in sorted(setup.glob("fold*")):
        if match := re.fullmatch(r"fold(\d+)_(train|test|evaluate)\.(txt|csv)", file.name):
            sides[match[1], match[2] != "train"] += map(str.casefold, listed_files(file))
    return _roles(sides, setup)


def _roles(sides: Sides, source: Path) -> Roles:
    roles: Roles = {}
    for split in sorted({split for split, _ in sides}):
        for tests, purpose in ((False, "train"), (True, "test")):
            if not (names := sides.get((split, tests))):
                raise EdgeascError(
                    f"{source} lists no files to {purpose} on in fold {split}: download it again"
                )
            for name in names:
                if roles.setdefault(name, {}).setdefault(split, tests) != tests:
                    raise EdgeascError(
                        f"{source} trains and tests on {name:.255} in fold {split}: list it once"
                    )
    return roles


def _dcase2013(root: Path) -> Dataset | None:
    if not root.is_dir():
        return None
    if root.name in (DCASE_PUBLIC, DCASE_PRIVATE):
        return Dataset(_labelled_by_name(root, root), "DCASE 2013")
    public, private = (
        _labelled_by_name(root, root / name) if (root / name).is_dir() else []
        for name in (DCASE_PUBLIC, DCASE_PRIVATE)
    )
    if not (public and private):
        return Dataset(public or private, "DCASE 2013") or None
    # As in the label-tree paper: the private set is dealt into folds, and the public one trains.
    dealt: Counter[str] = Counter()
    for each in private:
        public.append(replace(each, fold=str(dealt[each.label] % DCASE_FOLDS + 1)))
        dealt[each.label] += 1
    return Dataset(public, "DCASE 2013")


def _litis(path: Path) -> Dataset | None:
    if not path.is_dir():
        return None
    nested = path.name == LITIS_AUDIO and not (path / LITIS_INDEX).is_file()
    root = path.parent if nested else path
    if not ((root / LITIS_AUDIO).is_dir() or (root / LITIS_INDEX).is_file()):
        return None
    recordings = _labelled_by_name(root, path)
    needed = [LITIS_INDEX, *LITIS_SPLITS.values()]
    if missing := [name for name in needed if not (root / name).is_file()]:
        note = f"the official splits are not used: put {', '.join(missing)} in {root}"
        return Dataset(recordings, "LITIS Rouen", [note])
    roles = _litis_roles(root)
    absent = sorted(set(roles) - {each.path.name for each in recordings})
    return Dataset(
        (replace(each, roles=roles.get(each.path.name, {})) for each in recordings),
        "LITIS Rouen",
        problems=(f"{name:.255} is in {LITIS_INDEX}, but not in {path}" for name in absent),
    )


def _litis_roles(root: Path) -> Roles:
    """The index numbers the files. A line of a split file holds one split's numbers."""
    sides: Sides = {}
    source = root / LITIS_INDEX
    words = read_text(source).split()
    texts = {tests: read_text(root / name) for tests, name in LITIS_SPLITS.items()}
    try:
        names = dict(zip(map(float, words[1::2]), words[::2], strict=True))
        for tests, text in texts.items():
            source = root / LITIS_SPLITS[tests]
            lines = list(filter(str.strip, text.splitlines()))
            if len(lines) > MAX_SPLITS:
                raise ValueError(f"over {MAX_SPLITS} splits")
            for split, line in enumerate(lines, start=1):
                sides[str(split), tests] = [names[float(number)] for number in line.split()]
        if not sides:
            raise ValueError("it is empty")
    except KeyError as error:
        raise EdgeascError(
            f"{source} has the number {error.args[0]:g}, which {LITIS_INDEX} lacks: "
            "download both again"
        ) from error
    except ValueError as error:
        raise EdgeascError(f"{source} is damaged ({error!s:.80}): download it again") from error
    return _roles(sides, root)
