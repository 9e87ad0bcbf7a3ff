"""The schema of a model's manifest, and the way between it and a model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from edgeasc.errors import EdgeascError
from edgeasc.features.front_end import FrontEnd, declared_front_end
from edgeasc.inference.graph import Graph
from edgeasc.inference.models import (
    Channel,
    Descriptor,
    Encoder,
    Features,
    Model,
    SceneModel,
    Sound,
    SoundModel,
    SpeechModel,
    Steadying,
)

KINDS: dict[str, Any] = {kind.kind: kind for kind in (SceneModel, SpeechModel, SoundModel)}

_EVERY_MODEL = {"encoder": Encoder | None, "silence_dbfs": float, "provenance": dict}
# Each key with its type; `[type]` is a list. `Features` are a descriptor, or the word "encoder".
# `bytes` are the name of a file beside the manifest.
SCHEMA: dict[type, dict[str, Any]] = {
    SceneModel: {
        **_EVERY_MODEL,
        "labels": [str],
        "tree": list,
        "channels": [Channel],
        "classifier": Graph,
        "pool_seconds": float,
        "classify_every": int,
        "weight_column": int | None,
        "unknown_threshold": float,
        "steadying": Steadying,
        "examples": bytes | None,
    },
    SpeechModel: {**_EVERY_MODEL, "features": Features, "graph": Graph, "threshold": float},
    SoundModel: {**_EVERY_MODEL, "encoder": Encoder, "graph": Graph, "sounds": [Sound]},
    Encoder: {"graph": Graph},
    Descriptor: {"front_end": FrontEnd, "name": str},
    Channel: {"name": str, "features": Features, "graph": Graph | None, "every": int},
    Steadying: dict.fromkeys(Steadying.__dataclass_fields__, float),
    Sound: {
        "label": str,
        "threshold": float,
        "hold_seconds": float,
        "average_hops": int,
        "release": float,
    },
}
_OPTIONAL = {kind | None: kind for kind in (Encoder, Graph, int, bytes)}

_encoders: WeakValueDictionary[bytes, Encoder] = WeakValueDictionary()
"""Those that loaded models hold, so that equal ones share their weights and their session."""


def to_manifest(model: Model, files: dict[str, bytes]) -> dict[str, Any]:
    """`model` as JSON values. Its graphs are added to `files`."""
    return {"kind": model.kind, **_write(model, type(model), files)}


def _write(value: Any, kind: Any, files: dict[str, bytes]) -> Any:
    if isinstance(kind, list):
        return [_write(each, kind[0], files) for each in value]
    if kind in _OPTIONAL:
        return None if value is None else _write(value, _OPTIONAL[kind], files)
    if kind is Features:
        return "encoder" if isinstance(value, Encoder) else _write(value, Descriptor, files)
    if kind is FrontEnd:
        return value.declaration()
    if kind is bytes:
        files[name := f"data{len(files)}"] = value
        return name
    if kind is Graph:
        files[name := f"graph{len(files)}.onnx"] = value.onnx
        inputs, outputs = (
            {tensor: values.tolist() for tensor, values in side.items()}
            for side in (value.test_inputs, value.test_outputs)
        )
        return {"file": name, "inputs": inputs, "outputs": outputs}
    if kind in SCHEMA:
        return {key: _write(getattr(value, key), each, files) for key, each in SCHEMA[kind].items()}
    return kind(value)


def from_manifest(manifest: dict[str, Any], read_file: Callable[[str], bytes]) -> Model:
    """The inverse of `to_manifest`."""
    table, reader = dict(manifest), _Reader(read_file)
    kind = KINDS[table.pop("kind")]
    schema = dict(SCHEMA[kind])
    if encoder := reader.read(table.pop("encoder"), schema.pop("encoder"), "encoder"):
        reader.encoder = _encoders.setdefault(encoder.graph.onnx, encoder)
    values = reader.read_keys(table, schema)
    if kind.kind == SoundModel.kind:  # The others hold theirs in their features.
        values["encoder"] = reader.encoder
    return kind(**values)


@dataclass
class _Reader:
    read_file: Callable[[str], bytes]
    encoder: Encoder | None = None

    def read_keys(self, table: dict[str, Any], schema: dict[str, Any]) -> dict[str, Any]:
        if odd := sorted(table.keys() ^ schema.keys()):
            fault = "lacks the" if odd[0] in schema else "has an unknown"
            raise EdgeascError(f"its manifest {fault} key {odd[0]!r}")
        return {key: self.read(table[key], kind, key) for key, kind in schema.items()}

    def read(self, value: Any, kind: Any, key: str) -> Any:
        if isinstance(kind, list):
            return tuple(self.read(each, kind[0], key) for each in self.read(value, list, key))
        if kind in _OPTIONAL:
            return None if value is None else self.read(value, _OPTIONAL[kind], key)
        if kind is Features:
            is_learned = self.encoder and value == "encoder"
            return self.encoder if is_learned else self.read(value, Descriptor, key)
        if kind is FrontEnd:
            return declared_front_end(value)
        if kind is bytes:
            return self.read_file(value)
        if kind is Graph:
            inputs, outputs = (
                {name: np.array(values, np.float32) for name, values in value[side].items()}
                for side in ("inputs", "outputs")
            )
            return Graph(self.read_file(value["file"]), inputs, outputs)
        if kind in SCHEMA:
            return kind(**self.read_keys(self.read(value, dict, key), SCHEMA[kind]))
        if type(value) is not kind and (kind, type(value)) != (float, int):
            raise EdgeascError(f"its {key!r} is not of the type {kind.__name__}")
        return kind(value)
