import numpy as np
import onnx
import pytest
from edgeasc_export.scenes.embedder import embedder_channel
from noises import BANDS, RATE, noise
from support import refusal, run, shared

from edgeasc import EdgeascError, Engine
from edgeasc.inference.graph import open_session

FRAMES = """
    size = Constant <value = int64[2] {-1, 100}> ()
    frames = Reshape(audio, size)
    squares = Mul(frames, frames)
"""


def written(folder, signature, body):
    text = f'<ir_version: 8, opset_import: ["" : 17]> embedder {signature} {{ {body} }}'
    onnx.save(onnx.parser.parse_model(text), folder / "embedder.onnx")
    return folder / "embedder.onnx"


@pytest.mark.parametrize(
    ("shape", "window"), [("1, 8000", 8000), ("N, 8000", 8000), ("T", 16_000), ("N, 1, T", 16_000)]
)
def test_any_waveform_input_works_and_frames_are_averaged(tmp_path, shape, window):
    path = written(tmp_path, f"(float[{shape}] audio) => (float[F, 100] squares)", FRAMES)
    view = embedder_channel(path).view
    assert view.features.front_end.window == window
    audio = np.random.default_rng(0).normal(size=(3, window)).astype(np.float32)
    audio -= audio.mean(axis=1, keepdims=True)
    power = (audio.reshape(3, -1, 100) ** 2).mean(axis=1)
    expected = np.sqrt(power / power.sum(axis=1, keepdims=True))
    for gain in (1, 0.01):
        np.testing.assert_allclose(view.graph.run(gain * audio + 0.1)[0], expected, atol=1e-4)
    assert np.isfinite(view.graph.run(0 * audio)[0]).all()


@pytest.mark.parametrize(
    ("signature", "body", "cause"),
    [
        ("(float[1, 96, 64] audio) => (float[1, 96, 64] y)", "y = Relu(audio)", "it takes"),
        ("(int16[1, 800] audio) => (int16[1, 800] y)", "y = Identity(audio)", "it takes"),
        ("(float[800] a, float[800] b) => (float[800] y)", "y = Add(a, b)", "it takes"),
        ("(float[1, 8000] audio) => (int64[1, 1] y)", "y = ArgMax <axis = 1> (audio)", "no float"),
        ("(float[1, 8000] audio) => (float[1, 8000] y)", "y = Log(audio)", "not finite"),
        ("(float[1, 16000] audio) => (float[1, 16000] y)", "y = Relu(audio)", "allowed"),
    ],
)
def test_a_model_outside_the_contract_is_refused_with_the_cause(tmp_path, signature, body, cause):
    with pytest.raises(EdgeascError, match=cause):
        embedder_channel(written(tmp_path, signature, body))


@pytest.mark.parametrize(("third", "width"), [("small", 100 + 50), ("Embedding", 10)])
def test_outputs_are_chosen_by_name_or_else_by_width(tmp_path, third, width):
    sizes = {"first": 100, "second": 50, third: 10}
    outputs = ", ".join(f"float[F, {size}] {name}" for name, size in sizes.items())
    body = " ".join(
        f"s{size} = Constant <value = int64[2] {{-1, {size}}}> () {name} = Reshape(audio, s{size})"
        for name, size in sizes.items()
    )
    graph = embedder_channel(written(tmp_path, f"(float[T] audio) => ({outputs})", body)).view.graph
    assert graph.test_outputs["edgeasc_rows"].shape == (1, width)


def test_a_file_that_is_no_model_gets_one_line(noise_folder, tmp_path):
    (path := tmp_path / "page.onnx").write_text("<html>\nNot found\n</html>")
    result = run("train", noise_folder, "-o", tmp_path / "m.easc", "--embedder", path)
    assert "page.onnx as an embedder" in refusal(result)


def test_yamnet_gives_its_scores_and_its_embedding():
    path = shared("peers/yamnet.onnx")
    audio = noise("mid", 1, 0)[None, :15_600]
    audio = (audio - audio.mean()) * 0.05 / audio.std()
    outputs = open_session(path.read_bytes()).run(["scores", "embedding"], {"waveform": audio})
    expected = np.hstack([np.sqrt(each / each.sum()) for each in outputs])
    np.testing.assert_allclose(embedder_channel(path).view.graph.run(audio)[0], expected, atol=2e-3)


def test_the_embedder_is_packed_into_the_model_and_runs_at_its_own_hop(noise_folder, tmp_path):
    path = written(tmp_path, "(float[T] audio) => (float[F, 100] squares)", FRAMES)
    options = ["--embedder", path, "--embedder-rate", 8000, "--embedder-hop", 2, "-j", 1]
    result = run("train", noise_folder, "-o", tmp_path / "m.easc", *options)
    assert result.returncode == 0, result.stderr
    path.unlink()
    engine = Engine(tmp_path / "m.easc")
    channel = engine.model.channels[-1]
    assert (channel.name, channel.every, channel.features.front_end.rate) == ("embedder", 8, 8000)
    for label in BANDS:
        audio = noise(label, 10, 99)
        engine.reset()
        whole = engine.push(audio)[-1]
        engine.reset()
        streamed = [d for hop in audio.reshape(-1, RATE // 4) for d in engine.push(hop)][-1]
        assert streamed.scene_scores == pytest.approx(whole.scene_scores, abs=1e-3)
        assert max(whole.scene_scores, key=whole.scene_scores.get) == label
