import pytest
from click.testing import CliRunner
from toy_models import toy_encoder, toy_scenes, toy_sounds, toy_speech

from edgeasc.cli import edgeasc
from edgeasc.inference.model_file import save_model


@pytest.fixture(scope="session")
def toys(tmp_path_factory):
    """As `Engine` takes them. Noise in the middle band is speech."""
    folder, encoder = tmp_path_factory.mktemp("toys"), toy_encoder()
    models = {
        "model": toy_scenes(encoder),
        "speech_model": toy_speech(encoder),
        "sound_model": toy_sounds(encoder, threshold=0.6, hold_seconds=3, average_hops=3),
    }
    for name, model in models.items():
        save_model(model, folder / f"{name}.easc")
    return {name: folder / f"{name}.easc" for name in models}


@pytest.fixture
def invoke(toys, tmp_path, monkeypatch):
    """Runs `classify` or `redact` with the toy models, in this process and in `tmp_path`."""
    monkeypatch.chdir(tmp_path)

    def run(command, *arguments):
        names = toys if command == "classify" else ["speech_model"]
        models = [f"--{name.replace('_', '-')}={toys[name]}" for name in names]
        # The toy model gives other noise a few percent.
        threshold = ["--speech-threshold=0.3"] * (command == "redact")
        words = [command, *models, *threshold, "--jobs=1", *map(str, arguments)]
        return CliRunner().invoke(edgeasc, words, catch_exceptions=False)

    return run
