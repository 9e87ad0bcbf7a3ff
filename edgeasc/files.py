"""Writing files: whole or not at all, and never over earlier work.

A command replaces a file only if edgeasc wrote it, from inputs that are all given again, and nobody
has changed it since. A receipt in the user's state folder remembers that, since the cards that
recordings come on cannot hold a mark beside a file's content.
"""

import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from edgeasc.errors import EdgeascError

type StrPath = str | os.PathLike[str]


class Output:
    """A file that a command will write. Make it before the work, so that a refusal comes at once.

    `inputs` are what it is made from: paths, which may change between runs as a dataset does, and
    the `fingerprint` of each recording, which may not. A private file is its owner's alone.
    """

    def __init__(
        self,
        path: Path,
        inputs: Iterable[Path | str],
        *,
        overwrite: bool = False,
        private: bool = False,
    ) -> None:
        self.path, self._overwrite, self._private = path, overwrite, private
        self.inputs = {
            os.path.realpath(each) if isinstance(each, Path) else each for each in inputs
        }
        if path.is_dir():
            raise EdgeascError(f"cannot write {path}: it is a folder; name a file")
        if path.exists() and not os.access(path, os.W_OK):
            raise EdgeascError(f"cannot write {path}: it is read-only; give another name")
        if not _is_special(path) and not os.access(path.parent, os.W_OK):
            raise EdgeascError(f"cannot write {path}: its folder is missing or read-only")
        if path.is_file() and {os.path.realpath(path), fingerprint(path)} & self.inputs:
            raise EdgeascError(f"that would overwrite {path}, which is an input: give another name")
        if objection := self._objection():
            raise EdgeascError(
                f"that would overwrite {path}, which {objection}: "
                "give another name, or add --overwrite"
            )

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """A path to write to, which takes the output's place if the block ends without an error."""
        with _replacing(self.path, self._private) as partial:
            yield partial
            if objection := self._objection():  # It came while the work went on.
                kept = partial.replace(self.path.with_stem(f"{self.path.stem}-{os.getpid()}"))
                raise EdgeascError(f"{self.path} {objection}, so the result is in {kept}")
            if partial != self.path:
                self._add_receipt(_version(partial))

    def write(self, content: bytes) -> None:
        with self.writing() as partial:
            partial.write_bytes(content)

    def _objection(self) -> str | None:
        if self._overwrite or not self.path.is_file():
            return None
        receipts = self._receipts()
        if (inputs := receipts.get(_version(self.path))) is not None:
            return None if self.inputs >= set(inputs) else "was made from other input"
        if not self.path.stat().st_size:  # As mktemp leaves it.
            return None
        return "has changed since edgeasc wrote it" if receipts else "holds other work"

    def _receipts(self) -> dict[str, list[str]]:
        try:
            return json.loads(_receipt_path(self.path).read_bytes())
        except OSError, ValueError:
            return {}

    def _add_receipt(self, version: str) -> None:
        """The last one stays beside it, so that whichever file a crash leaves has its receipt."""
        current = _version(self.path) if self.path.is_file() else None
        receipts = {key: inputs for key, inputs in self._receipts().items() if key == current}
        with suppress(OSError):  # Without a receipt, the next run asks for --overwrite.
            make_private_folder((path := _receipt_path(self.path)).parent)
            new = path.with_suffix(".new")
            new.write_text(json.dumps(receipts | {version: sorted(self.inputs)}))
            new.replace(path)


def fingerprint(path: StrPath) -> str:
    """Tells a file from an edited one, and from its namesake on the next card in the same slot."""
    try:
        file = Path("/dev/stdin" if path == "-" else path)
        return f"{os.path.realpath(file)} {_version(file)}"
    except OSError:  # Whoever reads it says why.
        return os.fspath(path)


def _version(path: Path) -> str:
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns}"


def state_folder(name: str) -> Path:
    """Where edgeasc keeps what it remembers between runs."""
    home = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")  # noqa: PTH111
    return Path(home, "edgeasc", name)


def _receipt_path(path: Path) -> Path:
    import hashlib  # Here, so that loading a model does not load OpenSSL.

    return state_folder("outputs") / hashlib.sha256(os.fsencode(path.resolve())).hexdigest()


def create_private(path: Path) -> bool:
    """Make an empty file that only its owner can read. False if there is one already."""
    try:
        Path(os.path.realpath(path)).touch(0o600, exist_ok=False)
    except FileExistsError:
        return False
    return True


def make_private_folder(path: Path) -> None:
    """Make a folder that only its owner can enter. One that is there keeps its permissions."""
    path.mkdir(0o700, parents=True, exist_ok=True)


@contextmanager
def atomic_write(path: Path, *, private: bool = False) -> Iterator[BinaryIO]:
    """Replace `path` whole or not at all, without asking whose it is. Commands use `Output`."""
    with _replacing(path, private) as partial, partial.open("wb") as file:
        yield file


@contextmanager
def _replacing(path: Path, private: bool) -> Iterator[Path]:
    """A link stays a link, permissions are kept, and a pipe or a device is simply written to."""
    if _is_special(path):
        yield path
        return
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".{target.stem[:50]}.{os.getpid()}.partial{target.suffix[:9]}")
    try:
        partial.touch(0o600 if private else 0o666)
        if not private:
            with suppress(OSError):  # It is new, or on a card that has no permissions.
                shutil.copymode(target, partial)
        yield partial
        with partial.open("rb") as file:
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        if error.filename == str(partial):
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


def remove_abandoned_parts(folder: Path) -> None:
    """Delete the unfinished files of processes that were killed while they wrote them."""
    for path in folder.glob(".*.partial*"):
        if writer := re.search(r"\.(\d{1,7})\.partial(\.[^.]*)?$", path.name):
            try:
                os.kill(int(writer[1]), 0)
            except ProcessLookupError:
                path.unlink(missing_ok=True)
            except PermissionError:
                continue


def _is_special(path: Path) -> bool:
    return path.exists() and not path.is_file()
