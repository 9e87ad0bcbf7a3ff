import json
import os
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import TensorProto, helper, numpy_helper
from support import refusal, run
from toy_models import toy_encoder, toy_scenes, toy_sounds, toy_speech

from edgeasc import EdgeascError, Engine
from edgeasc.features.gammatone import Gammatone
from edgeasc.inference.graph import Graph
from edgeasc.inference.model_checks import check_model
from edgeasc.inference.model_file import MANIFEST, SHIPPED, read_model, save_model
from edgeasc.inference.models import Encoder

NOISE = np.random.default_rng(0).normal(scale=0.05, size=24_000)
WIDTH = Gammatone().width
ENCODER = toy_encoder()
TOYS = {
    "model": toy_scenes(ENCODER),
    "speech_model": toy_speech(ENCODER),
    "sound_model": toy_sounds(ENCODER),
}


def members_of(name):
    with zipfile.ZipFile(SHIPPED / f"{name}.easc") as archive:
        return {member: archive.read(member) for member in archive.namelist()}


def pack(path, members, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return path


def edited(path, name="scenes", **changes):
    members = members_of(name)
    return pack(
        path, {**members, MANIFEST: json.dumps({**json.loads(members[MANIFEST]), **changes})}
    )


def speech_file(path, nodes, initializers):
    """A detector whose output is a frame's mean plus that of the tensor `extra`, which is 0."""
    nodes = [
        *nodes,
        helper.make_node("Add", ["x", "extra"], ["sum"]),
        helper.make_node("ReduceMean", ["sum"], ["p"], axes=[1], keepdims=0),
    ]
    x = helper.make_tensor_value_info("x", TensorProto.FLOAT, [None, WIDTH])
    p = helper.make_tensor_value_info("p", TensorProto.FLOAT, [None])
    graph = helper.make_graph(nodes, "test", [x], [p], initializers)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    manifest = {
        "format_version": 1,
        "kind": "speech",
        "front_end": Gammatone().declaration(),
        "descriptor": "last_frame",
        "graph": {"file": "g.onnx", "inputs": {"x": [[0] * WIDTH]}, "outputs": {"p": [0]}},
    }
    return pack(path, {MANIFEST: json.dumps(manifest), "g.onnx": model.SerializeToString()})


def test_the_shipped_models_weigh_under_8_mb_together():
    assert 0 < sum(path.stat().st_size for path in SHIPPED.glob("*.easc")) < 8e6


def test_a_saved_model_gives_the_same_decisions_and_the_same_bytes_again(tmp_path):
    save_model(read_model("scenes"), first := tmp_path / "first.easc")
    save_model(read_model(first), second := tmp_path / "second.easc")
    assert first.read_bytes() == second.read_bytes()
    assert Engine(second).push(NOISE) == Engine().push(NOISE)


def test_a_failed_write_leaves_the_old_model_and_nothing_else(tmp_path, monkeypatch):
    (path := tmp_path / "home.easc").write_bytes(b"old")

    def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        save_model(read_model("speech"), path)
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"old"]


def test_a_model_that_fails_its_test_vector_is_not_written(tmp_path):
    model = read_model("speech")
    wrong = {name: value + 0.1 for name, value in model.graph.test_outputs.items()}
    graph = Graph(model.graph.onnx, model.graph.test_inputs, wrong)
    with pytest.raises(EdgeascError, match="test vector"):
        save_model(replace(model, graph=graph), tmp_path / "speech.easc")


def test_an_encoder_passes_its_test_under_other_rounding_but_not_on_other_audio():
    model, rng = read_model("speech"), np.random.default_rng(0)
    graph = model.encoder.graph

    def check(samples):
        inputs = {**graph.test_inputs, "samples": np.float32(samples)}
        check_model(replace(model, features=Encoder(graph=replace(graph, test_inputs=inputs))))

    noise = graph.test_inputs["samples"]
    for _ in range(10):
        check(noise * rng.normal(1, 1e-3, noise.shape))
    with pytest.raises(EdgeascError, match="test vector"):
        check(noise + np.sin(np.arange(noise.size)) / 9)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format_version": 3}, "version 3.*upgrade edgeasc"),
        ({"labels": ["a", "b"]}, "label tree"),
        ({"labels": ["a", "b"], "tree": ["a", "b"]}, "do not fit"),
        ({"pool_seconds": 1e9}, "pool"),
        ({"classify_every": 0}, "period"),
        ({"pool_seconds": "30"}, "'pool_seconds' is not of the type float"),
        ({"pool": 30}, "unknown key 'pool'"),
        ({"steadying": {}}, "lacks the key"),
    ],
)
def test_a_manifest_that_does_not_hold_together_is_refused_with_the_cause(tmp_path, changes, cause):
    with pytest.raises(EdgeascError, match=cause):
        read_model(edited(tmp_path / "model.easc", **changes))


def test_truncated_foreign_and_missing_files_get_one_line(tmp_path):
    (tmp_path / "cut.easc").write_bytes((SHIPPED / "scenes.easc").read_bytes()[:-500])
    pack(tmp_path / "foreign.easc", {"word/document.xml": "<w/>"})
    pack(tmp_path / "deep.easc", {MANIFEST: "[" * 100_000})
    for name in "cut", "foreign", "deep":
        assert "damaged or is not an edgeasc model" in refusal(
            run("info", tmp_path / f"{name}.easc")
        )
    assert "no such file" in refusal(run("info", tmp_path / "absent.easc"))


def test_a_speech_model_in_place_of_a_scene_model_says_where_it_goes():
    with pytest.raises(EdgeascError, match="--speech-model"):
        Engine(model="speech")


def test_oversized_files_are_refused_unread(tmp_path):
    with (huge := tmp_path / "huge.easc").open("wb") as file:
        file.truncate(2**31)
    with pytest.raises(EdgeascError, match="limit of 512 MiB"):
        read_model(huge)
    members = {**members_of("speech"), "graph0.onnx": bytes(20 * 2**20)}
    with pytest.raises(EdgeascError, match="unpacks to over"):
        read_model(pack(tmp_path / "bomb.easc", members, zipfile.ZIP_DEFLATED))


@pytest.mark.parametrize(("values", "accepted"), [(1000, True), (2**29, False)])
def test_a_graph_cannot_ask_for_unbounded_memory(tmp_path, values, accepted):
    nodes = [
        helper.make_node("ConstantOfShape", ["shape"], ["zeros"]),
        helper.make_node("ReduceMax", ["zeros"], ["extra"]),
    ]
    path = speech_file(
        tmp_path / "m.easc", nodes, [numpy_helper.from_array(np.array([values]), "shape")]
    )
    assert (run("info", path).returncode == 0) == accepted


def test_a_model_can_make_us_read_no_other_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "private").write_bytes(bytes(4 * WIDTH))
    weights = numpy_helper.from_array(np.zeros(WIDTH, np.float32), "extra")
    assert read_model(speech_file(tmp_path / "inside.easc", [], [weights]))
    weights.ClearField("raw_data")
    weights.data_location = TensorProto.EXTERNAL
    place = weights.external_data.add(key="location")
    for place.value in "private", str(tmp_path / "private"), f"../..{tmp_path}/private":
        constant = helper.make_node("Constant", [], ["extra"], value=weights)
        for parts in ([], [weights]), ([constant], []):
            with pytest.raises(EdgeascError):
                read_model(speech_file(tmp_path / "outside.easc", *parts))


def places_in(value, path=()):
    """Every entry of a manifest, apart from single numbers of test vectors."""
    yield path
    if isinstance(value, dict) and "provenance" not in path:
        for key, inner in value.items():
            yield from places_in(inner, (*path, key))
    elif isinstance(value, list) and not {"inputs", "outputs"} & set(path):
        for index, inner in enumerate(value):
            yield from places_in(inner, (*path, index))


ODD_VALUES = [None, True, 0, -1, 3, 2.5, 10**12, float("nan"), "", "x", [], [[]], {}, ["a", "b"]]


@settings(max_examples=300)
@given(st.sampled_from(list(TOYS)), st.data(), st.sampled_from(ODD_VALUES))
def test_a_mangled_manifest_is_refused_or_runs(tmp_path, argument, data, value):
    save_model(TOYS[argument], tmp_path / "toy.easc")
    with zipfile.ZipFile(tmp_path / "toy.easc") as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    manifest = holder = json.loads(members[MANIFEST])
    *parents, key = data.draw(st.sampled_from(list(places_in(manifest))[1:]))
    for parent in parents:
        holder = holder[parent]
    holder[key] = value
    path = pack(tmp_path / "model.easc", {**members, MANIFEST: json.dumps(manifest)})
    try:
        engine = Engine(**{**TOYS, argument: path})
    except EdgeascError as error:
        assert str(path) in str(error)
    else:
        for decision in engine.push(NOISE):
            assert np.isfinite([decision.speech_prob, *decision.scene_scores.values()]).all()
