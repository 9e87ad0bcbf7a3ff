"""The `.easc` file: a zip of ONNX graphs and a JSON manifest."""

import io
import json
import shutil
import zipfile
import zlib
from functools import cache
from os import PathLike
from pathlib import Path

from edgeasc.errors import EdgeascError
from edgeasc.files import atomic_write
from edgeasc.inference.manifest import from_manifest, to_manifest
from edgeasc.inference.model_checks import check_model
from edgeasc.inference.models import Model, SceneModel, SoundModel, SpeechModel
from edgeasc.inference.version1.manifest import migrate

FORMAT_VERSION = 2
MANIFEST = "manifest.json"
SHIPPED = Path(__file__).parent.parent / "models"
SHIPPED_NAMES = ("scenes", "speech", "sounds", "sparse-gp")
MAX_BYTES = 512 * 2**20
MAX_MANIFEST_BYTES = 32 * 2**20
# Real models pack about 10 to 1. A file that claims far more is built to exhaust memory.
MAX_PACKING = 50

type ModelPath = str | PathLike[str]

_REMEDY = "check the path, copy the file again, or train it again"


class _NewerFormat(Exception):
    pass


def save_model(model: Model, path: ModelPath) -> None:
    """Write atomically. The same model gives the same bytes."""
    check_model(model)
    members: dict[str, bytes] = {}
    manifest = {"format_version": FORMAT_VERSION, **to_manifest(model, members)}
    text = json.dumps(manifest, default=lambda number: number.tolist())
    with atomic_write(Path(path)) as file, zipfile.ZipFile(file, "w") as archive:
        for name, data in {MANIFEST: text.encode(), **members}.items():
            plausible = len(data) < MAX_PACKING * len(zlib.compress(data)) / 2
            method = zipfile.ZIP_DEFLATED if plausible else zipfile.ZIP_STORED
            archive.writestr(zipfile.ZipInfo(name), data, method)
        _check_sizes(archive)


def read_model(path: ModelPath) -> Model:
    """Open a file, or a shipped model by name, and check its test vectors."""
    path = SHIPPED / f"{path}.easc" if path in SHIPPED_NAMES else Path(path)
    try:
        if not path.is_file():
            raise EdgeascError("it is not a file" if path.exists() else "no such file")
        if path.stat().st_size > MAX_BYTES:
            raise EdgeascError(f"it is over the limit of {MAX_BYTES >> 20} MiB")
        with zipfile.ZipFile(path) as archive:
            _check_sizes(archive)
            model = _decode(archive)
        check_model(model)
        return model
    except _NewerFormat as error:
        fault, remedy = str(error), "upgrade edgeasc"
    except (EdgeascError, PermissionError) as error:
        fault, remedy = getattr(error, "strerror", str(error)), _REMEDY
    except Exception as error:  # Zip, JSON and ONNX Runtime have dozens of ways to say this.
        fault, remedy = (
            f"it is damaged or is not an edgeasc model ({type(error).__name__})",
            _REMEDY,
        )
    raise EdgeascError(f"cannot use the model {path}: {fault}; {remedy}")


def load_model[Kind: (SceneModel, SpeechModel, SoundModel)](
    model: ModelPath | Kind, kind: type[Kind]
) -> Kind:
    """`model` if it is one already, or else the file that it names."""
    loaded = read_model(model) if isinstance(model, str | PathLike) else model
    if not isinstance(loaded, Model):
        raise EdgeascError(f"{model!r} is not a model: pass a path, and a rate as sample_rate=")
    if not isinstance(loaded, kind):
        raise EdgeascError(
            f"{'this' if loaded is model else model} is a {loaded.kind} model, where a {kind.kind} "
            "model is needed: scene models go to --model, speech models to --speech-model, "
            "and sound models to --sound-model"
        )
    return loaded


def _check_sizes(archive: zipfile.ZipFile) -> None:
    members = archive.infolist()
    if sum(member.file_size for member in members) > MAX_BYTES:
        raise EdgeascError(f"unpacked, it is over the limit of {MAX_BYTES >> 20} MiB")
    if archive.getinfo(MANIFEST).file_size > MAX_MANIFEST_BYTES:
        raise EdgeascError(f"its manifest is over the limit of {MAX_MANIFEST_BYTES >> 20} MiB")
    for member in members:
        # zipfile bounds the output of these two methods alone.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise EdgeascError("it is packed with a method other than deflate")
        if member.file_size > max(MAX_PACKING * member.compress_size, 2**20):
            raise EdgeascError(f"it unpacks to over {MAX_PACKING} times its size")


def _decode(archive: zipfile.ZipFile) -> Model:
    @cache
    def read(name: str) -> bytes:
        # In pieces: reading a member at once holds three copies of it.
        with archive.open(name) as member, io.BytesIO() as content:
            shutil.copyfileobj(member, content)
            return content.getvalue()

    manifest = json.loads(read(MANIFEST))
    if (version := manifest.pop("format_version")) > FORMAT_VERSION:
        raise _NewerFormat(
            f"its format is version {version}, and this release reads up to {FORMAT_VERSION}"
        )
    return from_manifest(migrate(manifest) if version == 1 else manifest, read)
