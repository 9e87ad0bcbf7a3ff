"""The schema of a model's manifest, and the way between it and a model."""

from collections.abc import Callable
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

KINDS = {kind.kind: kind for kind in (SceneModel, SpeechModel, SoundModel)}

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
    Encoder: {"front_end": FrontEnd, "graph": Graph},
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

_encoders: WeakValueDictionary[tuple[bytes, FrontEnd], Encoder] = WeakValueDictionary()
"""Those that loaded models hold, so that equal ones share their weights and their session."""


def to_manifest(model: Model, files: dict[str, bytes]) -> dict[str, Any]:
    """`model` as JSON values. Its graphs are added to `files`."""

    def write(value: Any, kind: Any) -> Any:
        if value is None:
            return None
        kind = kind if isinstance(kind, list) else _OPTIONAL.get(kind, kind)
        if isinstance(kind, list):
            return [write(each, kind[0]) for each in value]
        if kind is Features:
            return "encoder" if isinstance(value, Encoder) else write(value, Descriptor)
        if kind is FrontEnd:
            return value.declaration()
        if kind is bytes:
            files[name := f"data{len(files)}"] = value
            return name
        if kind is Graph:
            files[name := f"graph{len(files)}.onnx"] = value.onnx
            sides = {"inputs": value.test_inputs, "outputs": value.test_outputs}
            return {"file": name} | {
                side: {tensor: values.tolist() for tensor, values in tensors.items()}
                for side, tensors in sides.items()
            }
        if kind in SCHEMA:
            return {key: write(getattr(value, key), inner) for key, inner in SCHEMA[kind].items()}
        return kind(value)

    return {"kind": model.kind, **write(model, type(model))}


def from_manifest(manifest: dict[str, Any], read_file: Callable[[str], bytes]) -> Model:
    """The inverse of `to_manifest`."""

    def read(value: Any, kind: Any, key: str) -> Any:
        if isinstance(kind, list):
            return tuple(read(each, kind[0], key) for each in read(value, list, key))
        if kind in _OPTIONAL:
            return None if value is None else read(value, _OPTIONAL[kind], key)
        if kind is Features:
            return encoder if encoder and value == "encoder" else read(value, Descriptor, key)
        if kind is FrontEnd:
            return declared_front_end(value)
        if kind is bytes:
            return read_file(value)
        if kind is Graph:
            inputs, outputs = (
                {name: np.array(values, np.float32) for name, values in value[side].items()}
                for side in ("inputs", "outputs")
            )
            return Graph(read_file(value["file"]), inputs, outputs)
        if kind in SCHEMA:
            return kind(**read_keys(read(value, dict, key), SCHEMA[kind]))
        if type(value) is not kind and (kind, type(value)) != (float, int):
            raise EdgeascError(f"its {key!r} is not of the type {kind.__name__}")
        return kind(value)

    def read_keys(table: dict[str, Any], schema: dict[str, Any]) -> dict[str, Any]:
        if odd := sorted(table.keys() ^ schema.keys()):
            fault = "lacks the" if odd[0] in schema else "has an unknown"
            raise EdgeascError(f"its manifest {fault} key {odd[0]!r}")
        return {key: read(table[key], kind, key) for key, kind in schema.items()}

    table = dict(manifest)
    kind = KINDS[table.pop("kind")]
    schema = dict(SCHEMA[kind])
    encoder = read(table.pop("encoder"), schema.pop("encoder"), "encoder")
    if encoder:
        encoder = _encoders.setdefault((encoder.graph.onnx, encoder.front_end), encoder)
    values = read_keys(table, schema)
    return kind(encoder=encoder, **values) if kind is SoundModel else kind(**values)
