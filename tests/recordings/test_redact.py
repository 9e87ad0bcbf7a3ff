import json
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import guano
import numpy as np
import pandas
import pytest
import soundfile
from noises import RATE, noise
from support import program, run, shared

from edgeasc.sources.file import duration, find_audio, read_mono

TALK = slice(5 * RATE, 7 * RATE)


def recording(channels=1):
    """Ten seconds, with the toy model's speech from 5 to 7 s in the last channel."""
    samples = np.stack([noise("low", 10, seed) for seed in range(channels)], axis=1)
    samples[TALK, -1] = noise("mid", 2, 0)
    return samples


def write(name, samples=None, *form):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(name, recording() if samples is None else samples, RATE, *form)
    return Path(name)


def removed():
    (row,) = pandas.read_csv("out/redactions.csv").itertuples()
    assert 2 < row.start < 5 and 7 < row.end < 10
    return slice(round(row.start * RATE), round(row.end * RATE))


def ffmpeg(*arguments):
    subprocess.run([program("ffmpeg"), "-v", "error", *map(str, arguments)], check=True)


def probed(path):
    entries = "format_tags:stream_tags:stream=codec_name,sample_rate,channels,bits_per_raw_sample"
    command = [program("ffprobe"), "-v", "error", "-of", "json", "-show_entries", entries, path]
    return json.loads(subprocess.check_output(command))


@pytest.mark.parametrize(
    ("suffix", "subtype"),
    [("wav", each) for each in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW")]
    + [(each, "PCM_24") for each in ("flac", "aiff", "rf64", "w64", "caf", "au")]
    + [("flac", "PCM_16")],
)
def test_a_lossless_copy_differs_only_where_it_is_silenced(invoke, suffix, subtype):
    original = write(f"a.{suffix}", recording(2), subtype)
    before = original.read_bytes()
    assert invoke("redact", original, "--into", "out").exit_code == 0
    expected = soundfile.read(original)[0]
    expected[removed()] = 0
    np.testing.assert_array_equal(soundfile.read("out" / original)[0], expected)
    assert soundfile.info("out" / original).subtype == subtype
    assert original.read_bytes() == before


def test_a_wav_keeps_its_metadata_and_its_date(invoke):
    file = guano.GuanoFile(str(original := write("a.wav")))
    file["GUANO|Version"], file["Timestamp"] = "1.0", datetime(2024, 5, 1, 5, 30, tzinfo=UTC)
    file.write(make_backup=False)
    invoke("redact", original, "--into", "out")
    old, new = original.read_bytes(), (copy := "out" / original).read_bytes()
    assert (len(new), new[:44], new[-200:]) == (len(old), old[:44], old[-200:])
    assert copy.stat().st_mtime_ns == original.stat().st_mtime_ns
    assert pandas.read_csv("out/redactions.csv").time[0].startswith("2024-05-01T05:30:0")


@pytest.mark.parametrize("name", ["flac", "mp3", "ogg", "opus", "m4a", "wv", "alac.m4a"])
def test_other_formats_keep_their_codec_tags_and_length(invoke, name):
    coding = ["-c:a", "alac"] * name.startswith("alac")
    source = write("source.wav", None, "PCM_16" if name == "wv" else "PCM_24")
    ffmpeg("-i", source, "-metadata", "title=Dawn", *coding, original := Path(f"a.{name}"))
    assert invoke("redact", original, "--into", "out").exit_code == 0
    assert probed("out" / original) == probed(original)
    assert duration("out" / original) == pytest.approx(duration(original), abs=0.07)
    old, new = read_mono(original, RATE), read_mono("out" / original, RATE)
    assert np.abs(new[TALK]).max() < 1e-6
    assert np.corrcoef(old[: 2 * RATE], new[: 2 * RATE])[0, 1] > 0.95
    if name in ("flac", "wv", "alac.m4a"):
        old[removed()] = 0
        np.testing.assert_array_equal(new, old)


def test_talk_on_a_quiet_channel_or_in_a_files_last_moment_is_removed(invoke):
    write("in/quiet.wav", recording(2) * [1, 0.01])
    write("in/end.wav", np.concatenate([noise("low", 5, 0), noise("mid", 0.2, 0)]))
    write("in/short.wav", noise("mid", 0.4, 0))
    assert invoke("redact", "in", "--into", "out").exit_code == 0
    for name, talk in ("quiet", TALK), ("end", slice(5 * RATE, None)), ("short", slice(None)):
        assert not soundfile.read(f"out/{name}.wav")[0][talk].any()


def test_what_cannot_be_made_safe_gets_no_copy_and_stops_nothing(invoke):
    plain = write("in/deep/plain.wav")
    Path("in/joined.wav").write_bytes(plain.read_bytes() * 2)
    ffmpeg("-i", plain, "-map", 0, "-map", 0, "in/two.mka")
    result = invoke("redact", "in", "--into", "out")
    assert (result.exit_code, len(result.stderr.splitlines())) == (1, 2)
    made = {str(path) for path in Path("out").rglob("*") if path.is_file()}
    assert made == {"out/deep/plain.wav", "out/redactions.csv"}


def test_an_unfinished_wav_is_redacted_to_its_real_end(invoke):
    data = (original := write("a.wav")).read_bytes()
    original.write_bytes(data[:40] + bytes(4) + data[44:])
    assert invoke("redact", original, "--into", "out").exit_code == 0
    assert not read_mono("out/a.wav", RATE)[TALK].any()


def test_originals_are_never_replaced(invoke):
    before = write("card/a.wav").read_bytes()
    for path in "card", "card/a.wav":
        assert "original" in invoke("redact", path, "--into", "card", "--overwrite").stderr
    assert Path("card/a.wav").read_bytes() == before


def test_later_runs_add_to_the_list_and_do_not_copy_the_copies(invoke):
    write("card/a.wav"), write("other/b.wav"), write("third/a.wav", recording(2))
    for source in "card", "card", "other":
        assert invoke("redact", source, "--into", "card/shared").exit_code == 0
    assert "other input" in invoke("redact", "third", "--into", "card/shared").stderr
    assert sorted(pandas.read_csv("card/shared/redactions.csv").path) == ["a.wav", "b.wav"]
    assert len(list(Path("card/shared").iterdir())) == 3


def test_workers_give_the_same_copies_and_namesakes_stay_apart(invoke):
    write("card1/a.wav"), write("card2/a.wav", recording(2))
    for jobs in 1, 2:
        assert invoke("redact", "card1", "card2", "--into", jobs, "--jobs", jobs).exit_code == 0
    for name in "card1/a.wav", "card2/a.wav", "redactions.csv":
        assert Path("1", name).read_bytes() == Path("2", name).read_bytes()


def test_by_default_read_speech_is_removed_and_the_place_around_it_stays(tmp_path):
    talk = read_mono(find_audio(shared("corpus/timit-sample"))[0], RATE)
    audio = read_mono(find_audio(shared("corpus/places/rain"))[0], RATE, end=25)
    audio *= 0.01 / audio.std()
    said = slice(12 * RATE, 12 * RATE + len(talk))
    audio[said] += talk * 0.015 / talk.std()
    result = run("redact", write(tmp_path / "a.wav", audio), "--into", tmp_path / "out")
    assert result.returncode == 0
    copy = read_mono(tmp_path / "out/a.wav", RATE)
    assert np.mean(copy[said] == 0) > 0.95
    assert np.mean(copy[: 10 * RATE] == 0) < 0.1
