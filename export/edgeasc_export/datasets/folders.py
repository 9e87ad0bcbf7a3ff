"""A folder for each label."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from edgeasc.errors import EdgeascError
from edgeasc_export.datasets.recordings import Dataset, Recording
from edgeasc_export.datasets.text import listed, tidy


def read_folders(root: Path, files: Sequence[Path]) -> Dataset:
    """The first folder below `root` is a file's label, and the next one its group."""
    names = [file.parts[len(root.parts) :] for file in files]
    notes = [
        f"{table.name} is not read: name it in place of the folder to use its groups and folds"
        for table in sorted(root.glob("[!.]*.csv"))
    ]
    if not (labels := {name[0] for name in names if name[1:]}):
        return Dataset((file_recording(root, f, root.name) for f in files), "one folder", notes)
    if len(labels) == 1 and any(name[2:] for name in names):
        notes.append(f"{min(labels)} is the only label: if its folders are the labels, name it")
    if loose := [name[0] for name in names if not name[1:]]:
        notes.append(f"left out, as they are in no label's folder: {listed(loose)}")
    empty = {each.name for each in root.glob("[!._]*") if each.is_dir()} - labels
    notes += [f"the folder {name} is left out: it holds no audio files" for name in sorted(empty)]

    labelled = [(file, name) for file, name in zip(files, names, strict=True) if name[1:]]
    recordings = [file_recording(root, file, name[0]) for file, name in labelled]
    # A level that all files share, such as `audio`, tells none of them apart.
    level = 1
    while len({name[level] for _, name in labelled}) == 1 and labelled[0][1][level + 1 :]:
        level += 1
    folders = [name[level] if name[level + 1 :] else None for _, name in labelled]
    if groups := sorted(set(filter(None, folders))):
        notes.append(f"each subfolder is kept together as one group: {listed(groups)}")
    grouped = zip(recordings, folders, strict=True)
    recordings = [replace(each, group=folder) if folder else each for each, folder in grouped]
    return Dataset(recordings, "a folder a label", notes)


def file_recording(root: Path, file: Path, label: str) -> Recording:
    """A whole file, as a group of its own."""
    if re.search("[\ud800-\udfff]", label):
        raise EdgeascError(f"the label {label!a} is not UTF-8 text: rename its folder")
    return Recording(file, tidy(label) or label, "/".join(file.parts[len(root.parts) :]))
