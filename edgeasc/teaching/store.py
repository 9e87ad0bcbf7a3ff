"""One room's folder of taught examples. Each change is whole on disk before it takes effect."""

import fcntl
import json
import os
import time
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from edgeasc.errors import EdgeascError
from edgeasc.files import atomic_write, make_private_folder
from edgeasc.teaching.memory import Stretch
from edgeasc.teaching.steps import Step, TaughtExample, replay, without_expired

FORMAT_VERSION = 1
UNDELETE_SECONDS = 7 * 86_400
OWN_NAMES = ("examples", "encoders", "scene.easc", "scene.json", "sound.easc", "sound.json")


class Store:
    """`steps.json` lists the steps, and `examples/ID.npz`, which never changes, holds a `Stretch`.

    `steps` and `taught` are replaced and never changed, so any thread may read them.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self._index = folder, folder / "steps.json"
        for each in (folder.parent, folder):
            make_private_folder(each)
        self._lock = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if not self._index.exists():
                self._create()
            self.next_id, self.steps = self._read()
            make_private_folder(folder / "examples")
            for leftover in (".steps.json.*.partial", "examples/.*.partial"):  # From a crash.
                for path in folder.glob(leftover):
                    path.unlink()
        except BaseException as error:
            self.close()
            if isinstance(error, BlockingIOError):
                raise EdgeascError(
                    f"another edgeasc is being taught in {folder}: give each its own folder"
                ) from error
            raise
        self.taught = replay(self.steps)

    def close(self) -> None:
        os.close(self._lock)

    def path(self, example: TaughtExample) -> Path:
        return self.folder / "examples" / f"{example.id}.npz"

    def read(self, example: TaughtExample) -> Stretch:
        try:
            with np.load(self.path(example)) as arrays:
                return Stretch(**arrays)
        except Exception as error:  # Zip and NumPy have many ways to say this.
            raise EdgeascError(
                f"{self.path(example)} is missing or damaged: restore it, or delete the example "
                f"of {example.label} from {time.ctime(example.start)}"
            ) from error

    def append(self, step: Step, stretch: Stretch | None = None) -> None:
        """Take a step whose ID is `next_id`. One that teaches comes with its stretch."""
        try:
            if step.example and stretch:
                write_stretch(self.path(step.example), stretch)
            self._commit(step.id + 1, [*self.steps, step])
        finally:
            if step.example and self.next_id == step.id:
                self.path(step.example).unlink(missing_ok=True)

    def replace(self, step: Step) -> None:
        self._commit(self.next_id, [step if old.id == step.id else old for old in self.steps])

    def expire(self) -> None:
        """Erase the examples that have been deleted for a week."""
        if without_expired(self.steps, time.time() - UNDELETE_SECONDS) != self.steps:
            self._commit(self.next_id, self.steps)

    def _commit(self, next_id: int, steps: list[Step]) -> None:
        kept = without_expired(steps, time.time() - UNDELETE_SECONDS)
        index = {"format_version": FORMAT_VERSION, "next_id": next_id, "steps": kept}
        with atomic_write(self._index, private=True) as file:
            file.write(json.dumps(index, default=asdict, indent=1).encode())
        self.next_id, self.steps, self.taught = next_id, kept, replay(kept)
        remaining = {step.id for step in kept}
        for step in steps:
            if step.example and step.id not in remaining:
                self.path(step.example).unlink(missing_ok=True)

    def _create(self) -> None:
        if taken := [name for name in OWN_NAMES if (self.folder / name).exists()]:
            raise EdgeascError(
                f"{self.folder} holds {taken[0]} but no steps.json, and teaching would replace "
                "it: name a new folder, or restore steps.json"
            )
        self._commit(1, [])

    def _read(self) -> tuple[int, list[Step]]:
        try:
            index = json.loads(self._index.read_bytes())
            if (version := index["format_version"]) <= FORMAT_VERSION:
                return int(index["next_id"]), [_step(entry) for entry in index["steps"]]
        except (ValueError, KeyError, TypeError) as error:
            raise EdgeascError(
                f"{self._index} is damaged, or is not edgeasc's: restore it, or name another folder"
            ) from error
        raise EdgeascError(
            f"{self._index} is of format version {version}, and this release reads up to "
            f"{FORMAT_VERSION}: upgrade edgeasc"
        )


def write_stretch(path: Path, stretch: Stretch) -> None:
    with atomic_write(path, private=True) as file:
        np.savez(file, **stretch._asdict())


def _step(entry: dict[str, Any]) -> Step:
    step = Step(**entry)
    return replace(step, example=entry["example"] and TaughtExample(**entry["example"]))
