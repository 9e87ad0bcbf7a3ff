"""The shipped detector, on audio that it never trained on."""

import numpy as np
import pytest
import soundfile
import soxr
from edgeasc_export import augment
from edgeasc_export.features import View, extract
from edgeasc_export.speech.scoring import hop_probabilities, per_hop
from sklearn.metrics import roc_auc_score
from support import run, shared

from benchmarks.speech.sets import meetings, steady_noises
from edgeasc import Engine
from edgeasc.inference.model_file import SHIPPED
from edgeasc.sources.file import find_audio, read_mono
from export.recipes.corpus import unseen

RATE = 16_000
ENGINE = Engine()


def probabilities(clips):
    return np.concatenate([hop_probabilities(ENGINE, samples) for samples in clips])


@pytest.fixture(scope="module")
def sentences():
    """TIMIT's, each from its first phone to its last, at -25 dBFS."""
    found = []
    for path in find_audio(shared("corpus/timit-sample")):
        [phones] = [p for p in path.parent.glob(f"{path.stem}.*") if p.suffix.lower() == ".phn"]
        rows = [line.split() for line in phones.read_text().splitlines()]
        found.append(
            augment.at_level(read_mono(path, RATE)[int(rows[1][0]) : int(rows[-2][1])], -25)
        )
    return found


def in_quiet(samples):
    padded = np.pad(samples, 2 * RATE)
    noise = augment.coloured_noise(len(padded), np.random.default_rng(0), exponent=1)
    return padded + augment.at_level(noise, -50)


def test_the_shipped_models_are_small():
    assert sum(path.stat().st_size for path in SHIPPED.glob("*.easc")) < 8_000_000


def test_meetings_are_ranked_as_people_labelled_them():
    clips = meetings(shared("corpus"))
    truth = np.concatenate([per_hop(clip.speech) >= 0.5 for clip in clips])
    scores = probabilities(clip.samples for clip in clips)
    assert roc_auc_score(truth, scores) >= 0.95
    assert np.mean((scores >= 0.5) == truth) >= 0.832


@pytest.mark.parametrize(
    ("name", "sung", "most"), [("esc50", None, 0.02), ("music", "no", 0.03), ("music", "yes", 0.1)]
)
def test_other_sounds_seldom_pass_for_speech(name, sung, most):
    rows = unseen(shared("corpus"), name)
    clips = (read_mono(row.path, RATE) for row in rows if row.columns.get("sung") == sung)
    assert np.mean(probabilities(clips) >= 0.5) <= most


def test_steady_noise_never_does():
    assert probabilities(steady_noises(np.random.default_rng(1))).max() < 0.5


@pytest.mark.parametrize(("dbfs", "rate"), [(-55, RATE), (-10, RATE), (-25, 8000), (-25, 44_100)])
def test_level_and_sample_rate_change_little(sentences, dbfs, rate):
    samples = np.concatenate([in_quiet(each) for each in sentences[::3]])
    samples = samples[: len(samples) // RATE * RATE]
    changed = np.clip(soxr.resample(augment.at_level(samples, dbfs), RATE, rate), -1, 1)
    got = hop_probabilities(Engine(sample_rate=rate), np.rint(changed * 32767).astype(np.int16))
    assert np.mean((got >= 0.5) == (probabilities([samples]) >= 0.5)) > 0.96


def test_speech_is_reported_within_half_a_second_and_ends(sentences):
    delays = []
    for index, sentence in enumerate(sentences):
        late = 200 * index  # Onsets fall all over a hop.
        speech = probabilities([in_quiet(np.pad(sentence, (late, 0)))]) >= 0.5
        delays.append((speech.argmax() + 2) / 4 - 2 - late / RATE)
        assert not speech[-3:].any()
    assert min(delays) > 0
    assert np.median(delays) <= 0.5


def test_threshold_and_hangover_shape_the_spans_that_classify_writes(sentences, tmp_path):
    path = tmp_path / "talk.wav"
    talk = np.concatenate((sentences[0], np.zeros(2 * RATE, np.float32), sentences[1]))
    soundfile.write(path, in_quiet(talk), RATE)

    def spans(*options):
        assert run("classify", path, "--audacity", tmp_path, *options).returncode == 0
        return np.loadtxt(tmp_path / "talk.speech.txt", usecols=(0, 1), ndmin=2)

    first, both = len(sentences[0]) / RATE, len(talk) / RATE
    usual = spans()
    np.testing.assert_allclose(usual, [[2, 2 + first], [4 + first, 2 + both]], atol=0.6)
    assert spans("--hangover", 3).tolist() == [[usual[0, 0], usual[1, 1]]]
    assert np.diff(spans("--speech-threshold", 0.01)).sum() > np.diff(usual).sum()


@pytest.mark.parametrize("label", ["rain", "street", "night"])
def test_the_encoder_has_no_jolt_at_a_start(label):
    encoder = ENGINE.speech_model.encoder
    row = next(row for row in unseen(shared("corpus"), "places") if row.label == label)
    view = View(features=encoder)
    embedding = extract([row.read(RATE)[: 10 * RATE]], RATE, [view])[view]
    distances = np.linalg.norm(embedding - embedding[8:].mean(axis=0), axis=1)
    assert distances[1:8].max() < 3 * distances[8:].max()
