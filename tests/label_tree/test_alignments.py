import numpy as np
import pytest
import soundfile
from edgeasc_export.label_tree.alignments import MAX_ALIGNMENT_BYTES, find_utterances
from edgeasc_export.label_tree.triplets import load_triplets
from hypothesis import given, settings
from hypothesis import strategies as st
from support import shared

from edgeasc.errors import EdgeascError

PHONES = ["", "DH", "AH0", "K", "AE1", "spn", "T", "S"]
EXPECTED = [(0.1, 0.4, "dh ah k"), (0.2, 0.5, "ah k ae")]
PHN = "".join(
    f"{1_600 * n} {1_600 * (n + 1)} {name}\n"
    for n, name in enumerate(["h#", "dh", "ah", "k", "ae", "pau", "t", "s"])
)


def textgrid(**tiers):
    """Praat's long text format, which the Montreal Forced Aligner writes."""
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", "xmin = 0", "xmax = 0.8"]
    lines += ["tiers? <exists>", f"size = {len(tiers)}", "item []:"]
    for number, (name, marks) in enumerate(tiers.items(), 1):
        lines += [f"  item [{number}]:", '    class = "IntervalTier"', f'    name = "{name}"']
        lines += ["    xmin = 0", "    xmax = 0.8", f"    intervals: size = {len(marks)}"]
        for n, mark in enumerate(marks):
            lines += [f"    intervals [{n + 1}]:", f"      xmin = {n / 10} "]
            lines += [f"      xmax = {(n + 1) / 10} ", f'      text = "{mark}" ']
    return "\n".join(lines) + "\n"


GRID = textgrid(words=["", "the", "cat", "sat"], phones=PHONES)
# Praat's short format has the values alone. This one ends on a phone, with no line feed.
SHORT_GRID = 'File type = "ooTextFile"\nObject class = "TextGrid"\n\n0\n0.5\n<exists>\n1\n'
SHORT_GRID += '"IntervalTier"\n"phones"\n0\n0.5\n5'
SHORT_GRID += "".join(f'\n{n / 10}\n{(n + 1) / 10}\n"{PHONES[n]}"' for n in range(5))


def write_audio(path, seconds=0.8, format="WAV"):
    path.parent.mkdir(parents=True, exist_ok=True)
    noise = np.random.default_rng(0).normal(0, 0.1, int(16_000 * seconds))
    soundfile.write(path, noise, 16_000, format=format)


@pytest.mark.parametrize(
    ("audio", "alignment", "content"),
    [
        ("a.wav", "a.phn", PHN.encode()),
        ("a.wav", "a.phn", PHN.replace(" ", "\t").replace("\n", "\r\n\r\n").encode("utf-8-sig")),
        ("a.wav", "a.TextGrid", GRID.encode()),
        ("a.wav", "a.TextGrid", GRID.replace("\n", "\r\n").encode("utf-16")),
        ("a.wav", "a.TextGrid", GRID.replace("\n", "\r").encode()),
        ("a.wav", "a.TextGrid", SHORT_GRID.encode()),
        ("corpus/ann/a.wav", "aligned/ann/a.TextGrid", GRID.encode()),
    ],
)
def test_triplets_stop_at_pauses_in_every_format(tmp_path, audio, alignment, content):
    write_audio(tmp_path / audio)
    (tmp_path / alignment).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / alignment).write_bytes(content)
    assert find_utterances(tmp_path) == ([(tmp_path / audio, EXPECTED)], [])


def test_each_speaker_of_a_textgrid_has_triplets_of_their_own(tmp_path):
    write_audio(tmp_path / "a.wav")
    tiers = {"ann - phones": ["ð", "ə", "k"], "bo - phones": ["", "", "", "tʰ", "ʃ", "æ"]}
    (tmp_path / "a.TextGrid").write_text(textgrid(**tiers), "utf-8")
    ((utterance,), _) = find_utterances(tmp_path)
    assert [each.name for each in utterance.triplets] == ["ð ə k", "tʰ ʃ æ"]


def test_timit_loads_as_distributed_and_bad_files_are_named(tmp_path):
    for speaker in ("FCJF0", "MDAB0"):
        write_audio(tmp_path / "TRAIN/DR1" / speaker / "SA1.WAV", format="NIST")
        (tmp_path / "TRAIN/DR1" / speaker / "SA1.PHN").write_text(PHN)
    write_audio(tmp_path / "short.wav", seconds=0.2)
    write_audio(tmp_path / "words.wav")
    for name, content in {"short": PHN, "lone": PHN, "words": "0.0 0.1 dh"}.items():
        (tmp_path / f"{name}.phn").write_text(content)
    triplets, problems = load_triplets(tmp_path)
    assert triplets.names == ["ah k ae", "dh ah k"]
    assert (triplets.features.shape, triplets.cepstra.shape) == ((4, 120), (4, 128))
    causes = ["lone.phn has no audio", "words.phn, line 1", "short.wav ends before"]
    assert all(cause in line for cause, line in zip(causes, problems, strict=True))


def test_audio_that_was_resampled_after_aligning_is_not_misread(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.zeros(48_000 * 3), 48_000)
    (tmp_path / "a.phn").write_text("0 16000 a\n16000 32000 b\n32000 48000 c\n")
    with pytest.raises(EdgeascError, match="48000 Hz"):
        find_utterances(tmp_path)


def test_real_timit_utterances_give_triplets_of_its_61_phones():
    utterances, problems = find_utterances(shared("corpus/timit-sample"))
    names = {each.name for utterance in utterances for each in utterance.triplets}
    assert (len(utterances), problems) == (20, [])
    assert "sh iy hv" in names
    assert not any("h#" in name for name in names)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", PHN, "no .phn or .TextGrid"),
        ("a.phn", "1600 0 dh", "backwards"),
        ("a.phn", PHN, "two utterances"),
        ("a.phn", "0" * (MAX_ALIGNMENT_BYTES + 1), "over the limit of 8 MiB"),
        ("a.TextGrid", textgrid(words=PHONES), "tier named 'phones'"),
        ("a.TextGrid", "[" * 100_000, "not a readable TextGrid"),
        ("a.TextGrid", GRID.replace("intervals [6]:", ""), "not a readable TextGrid"),
        ("a.TextGrid", GRID + 'text = "x\n' * 500_000, "not a readable TextGrid"),
    ],
    ids=range(8),
)
def test_a_folder_without_usable_speech_is_refused(tmp_path, name, content, cause):
    write_audio(tmp_path / "a.wav")
    (tmp_path / name).write_text(content)
    with pytest.raises(EdgeascError, match=cause):
        load_triplets(tmp_path)


@pytest.mark.parametrize(("suffix", "clean"), [("phn", PHN), ("TextGrid", GRID)], ids=range(2))
@settings(max_examples=150)
@given(data=st.data())
def test_a_damaged_alignment_is_read_or_named(tmp_path, suffix, clean, data):
    start = data.draw(st.integers(0, len(clean)))
    stop = start + data.draw(st.sampled_from([0, 1, 5, 50, 10_000]))
    patch = data.draw(st.text('019.-e" \n[=', max_size=4) | st.text(max_size=2))
    for name, content in {
        "a": clean,
        "b": clean,
        "c": clean[:start] + patch + clean[stop:],
    }.items():
        write_audio(tmp_path / f"{name}.wav")
        (tmp_path / f"{name}.{suffix}").write_text(content, "utf-8")
    triplets, problems = load_triplets(tmp_path)
    assert all(str(tmp_path / "c.") in line for line in problems)
    assert np.isfinite(triplets.features).all()
