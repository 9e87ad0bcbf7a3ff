"""Splitting between training and test, so that no group is on both sides."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edgeasc.errors import EdgeascError
from edgeasc_export.datasets.recordings import Recording
from edgeasc_export.datasets.text import listed


class Fold(NamedTuple):
    """Positions in a list of recordings."""

    name: str
    train: NDArray[np.intp]
    test: NDArray[np.intp]


def has_given_folds(recordings: Sequence[Recording]) -> bool:
    return any(each.fold is not None or each.roles for each in recordings)


def make_folds(recordings: Sequence[Recording], *, count: int = 5, seed: int = 0) -> list[Fold]:
    """The given folds if there are any, or else up to `count`, stratified and by group.

    A given fold tests what it was given, but does not train on copies of that audio.
    """
    if has_given_folds(recordings):
        folds = [_without_copies(recordings, fold) for fold in _given(recordings)]
    else:
        folds = _drawn(recordings, count, seed)
    folds = [fold for fold in folds if len(fold.train) and len(fold.test)]
    if not folds:
        raise EdgeascError(
            "the recordings cannot be split between training and test: "
            "each label needs two recordings, in different groups and folds"
        )
    return folds


def deal_folds(
    labels: ArrayLike, groups: ArrayLike | None, count: int, random: np.random.RandomState
) -> NDArray[np.intp]:
    """Each sample's fold, from 0 to under `count`. Without groups, each sample is one.

    Each group goes where its labels are scarcest. So, unlike with scikit-learn's splitters, a label
    with only two groups is always in two folds, and can always be learnt from the other one.
    """
    classes, class_of = np.unique(np.asarray(labels), return_inverse=True)
    if groups is None:
        groups = np.arange(len(class_of))
    names, group_of = np.unique(np.asarray(groups), return_inverse=True)
    if len(names) <= count:
        return group_of
    members = np.zeros((len(names), len(classes)), bool)
    members[group_of, class_of] = True
    load = np.zeros((count, len(classes)), int)
    fold_of = np.empty(len(names), np.intp)
    shuffled = random.permutation(len(names))
    for group in shuffled[np.argsort(-members[shuffled].sum(axis=1), kind="stable")]:
        fold_of[group] = np.lexsort((load.sum(axis=1), load @ members[group]))[0]
        load[fold_of[group]] += members[group]
    return fold_of[group_of]


def fold_sides(folds: NDArray[np.intp]) -> list[tuple[NDArray[np.intp], NDArray[np.intp]]]:
    """The training and test positions of each of `deal_folds`' folds, as scikit-learn's `cv`."""
    return [(np.flatnonzero(folds != n), np.flatnonzero(folds == n)) for n in np.unique(folds)]


def leaks(recordings: Sequence[Recording], folds: Sequence[Fold]) -> dict[str, list[str]]:
    """The groups that some fold both trains and tests on, each with the names of those folds."""
    found: dict[str, list[str]] = {}
    for fold in folds:
        trained = {recordings[index].group for index in fold.train}
        for group in sorted(trained & {recordings[index].group for index in fold.test}):
            found.setdefault(group, []).append(fold.name)
    return found


def learnable_folds(dataset: Sequence[Recording], *, count: int, seed: int) -> list[Fold]:
    """Refused before any work, if one of them has only one label to train on."""
    folds = make_folds(dataset, count=count, seed=seed)
    for fold in folds:
        if len(labels := {dataset[index].label for index in fold.train}) < 2:
            raise EdgeascError(
                f"fold {fold.name} would train on {labels.pop()} alone: "
                "two labels or more need recordings in two groups and folds each"
            )
    return folds


def fold_notes(dataset: Sequence[Recording], folds: Sequence[Fold]) -> list[str]:
    """What makes cross-validated figures too high or too low."""
    notes = []
    if leaked := list(leaks(dataset, folds)):
        notes.append(
            f"the given folds leak: they train and test on the same {len(leaked)} group(s): "
            f"{listed(leaked)}"
        )
    for fold in folds:
        tested, trained = ({dataset[i].label for i in side} for side in (fold.test, fold.train))
        if unseen := sorted(tested - trained):
            notes.append(
                f"fold {fold.name} tests {', '.join(unseen)} with nothing to learn it from: "
                "add recordings of other groups"
            )
    return notes


def _given(recordings: Sequence[Recording]) -> list[Fold]:
    def in_order(names: set[str]) -> list[str]:
        return sorted(names, key=lambda name: (len(name), name))

    def having(role: bool, split: str) -> NDArray[np.intp]:
        return np.flatnonzero([each.roles.get(split) is role for each in recordings])

    if splits := {split for each in recordings for split in each.roles}:
        return [Fold(name, having(False, name), having(True, name)) for name in in_order(splits)]
    given = np.array([each.fold or "" for each in recordings])
    return [
        Fold(name, np.flatnonzero(given != name), np.flatnonzero(given == name))
        for name in in_order({each.fold for each in recordings if each.fold})
    ]


def _without_copies(recordings: Sequence[Recording], fold: Fold) -> Fold:
    tested = {recordings[index].same_as for index in fold.test} - {None}
    kept = np.array([recordings[index].same_as not in tested for index in fold.train], bool)
    return fold._replace(train=fold.train[kept])


def _drawn(recordings: Sequence[Recording], count: int, seed: int) -> list[Fold]:
    labels, groups = [each.label for each in recordings], [each.group for each in recordings]
    if len(set(zip(labels, groups, strict=True))) == len(set(labels)):
        return []
    folds = deal_folds(labels, groups, count, np.random.RandomState(seed))
    return [Fold(str(number), *sides) for number, sides in enumerate(fold_sides(folds), start=1)]
