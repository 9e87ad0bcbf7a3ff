import os
import struct
import subprocess
import threading
from contextlib import contextmanager, suppress

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import correlate
from support import program, shared, zero_the_middle

from edgeasc import EdgeascError
from edgeasc.sources import sndfile
from edgeasc.sources.file import RawFormat, blocks, duration, find_audio, open_audio, read_mono

RATE = 16_000
UNREADABLE = ("no-data", "incomplete-chunk")


def sound(seconds=3.0, channels=1):
    noise = np.random.default_rng(0).normal(size=(int(seconds * RATE), channels))
    return (np.clip(noise * 0.1, -1, 1) * 2**15).astype(np.int16)


def read_all(path, raw=None, seconds=0.3):
    with open_audio(path, raw) as audio:
        return np.concatenate([np.zeros((0, audio.channels)), *blocks(audio, seconds)])


@contextmanager
def pipe_of(data):
    reading, writing = os.pipe()

    def feed():
        with suppress(BrokenPipeError), os.fdopen(writing, "wb") as file:
            file.write(data)

    threading.Thread(target=feed, daemon=True).start()
    with os.fdopen(reading):
        yield f"/dev/fd/{reading}"


def ffmpeg(*arguments):
    command = [program("ffmpeg"), "-v", "error", *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True).stdout


@pytest.fixture
def wav(tmp_path):
    soundfile.write(tmp_path / "sound.wav", sound(), RATE)
    return tmp_path / "sound.wav"


def test_every_readable_wav_variant_is_the_same_from_a_path_and_a_pipe():
    paths = [p for p in shared("corpus/formats").iterdir() if not p.stem.endswith(UNREADABLE)]
    assert len(paths) > 20
    for path in paths:
        expected, _ = soundfile.read(path, always_2d=True)
        with pipe_of(path.read_bytes()) as pipe:
            for got in read_all(path), read_all(pipe):
                assert 0 <= len(got) - len(expected) <= 2, path.name
                np.testing.assert_allclose(got[: len(expected)], expected, atol=1e-6)


def test_the_unreadable_wav_variants_are_refused_by_name():
    paths = [p for p in shared("corpus/formats").iterdir() if p.stem.endswith(UNREADABLE)]
    assert len(paths) == 2
    for path in paths:
        with pytest.raises(EdgeascError, match=f"{path.name}.*header"):
            read_all(path)


@pytest.mark.parametrize("declared", [0, 2, 16_000, 0x7FFFF000, 0x80000000, 0xFFFFFFFF])
def test_a_wav_header_that_was_never_finalised_is_read_to_the_real_end(wav, declared):
    data = bytearray(wav.read_bytes())
    struct.pack_into("<I", data, 4, min(declared + 36, 0xFFFFFFFF))
    struct.pack_into("<I", data, 40, declared)
    wav.write_bytes(data)
    with pipe_of(data) as pipe:
        for source in wav, pipe:
            np.testing.assert_array_equal(read_all(source), sound() / 2**15)


@pytest.mark.parametrize("trailer", [b"LIST\x40\0\0\0" + bytes(64), b"ID3\3" + b"x" * 99])
def test_tags_after_the_audio_are_not_heard(wav, trailer):
    wav.write_bytes(wav.read_bytes() + trailer)
    with pipe_of(wav.read_bytes()) as pipe:
        assert len(read_all(wav)) == len(read_all(pipe)) == 3 * RATE


@pytest.mark.parametrize("suffix", ["wav", "flac", "ogg", "mp3", "aiff", "w64", "caf", "au"])
def test_a_recording_cut_short_is_read_up_to_the_cut(tmp_path, suffix):
    path = tmp_path / f"cut.{suffix}"
    soundfile.write(path, sound(20), RATE)
    whole = read_all(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 + 1])
    got = read_all(path, seconds=8)
    assert 8.5 * RATE < len(got) < 10.5 * RATE
    np.testing.assert_allclose(got[:-RATE], whole[: len(got) - RATE], atol=1e-4)


@pytest.mark.parametrize("container", ["flac", "ogg", "mp3", "aiff", "wav", "w64", "caf", "au"])
def test_a_file_whose_writer_could_not_go_back_to_the_header_is_read_whole(tmp_path, container):
    source = tmp_path / "source.wav"
    soundfile.write(source, np.concatenate([sound(3), np.zeros((9 * RATE, 1), np.int16)]), RATE)
    quality = ["-q:a", "2"] if container == "mp3" else []
    (tmp_path / "piped").write_bytes(ffmpeg("-i", source, *quality, "-f", container, "-"))
    assert len(read_all(tmp_path / "piped")) / RATE == pytest.approx(12, abs=0.15)


@pytest.mark.parametrize("suffix", ["aiff", "au", "caf", "w64", "rf64"])
@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "FLOAT", "ULAW"])
@pytest.mark.parametrize("endian", ["FILE", "LITTLE"])
def test_the_file_of_a_recorder_that_was_killed_is_read_whole(tmp_path, suffix, subtype, endian):
    path, left = tmp_path / f"closed.{suffix}", tmp_path / "left"
    endian = endian if soundfile.check_format(suffix, subtype, endian) else "FILE"
    with soundfile.SoundFile(path, "w", RATE, 2, subtype, endian) as recorder:
        recorder.write(sound(channels=2) / 2**15)
        left.write_bytes(path.read_bytes())
    for source in left, path:
        np.testing.assert_allclose(read_all(source), soundfile.read(path)[0], atol=1e-6)


@pytest.mark.parametrize("suffix", ["flac", "ogg", "mp3"])
def test_a_file_whose_end_was_never_written_is_read_up_to_there(tmp_path, suffix):
    soundfile.write(path := tmp_path / f"cut.{suffix}", sound(20), RATE)
    half = path.stat().st_size // 2
    path.write_bytes(path.read_bytes()[:half] + bytes(half))
    assert 8.5 * RATE < len(read_all(path, seconds=8)) < 10.5 * RATE


@pytest.mark.parametrize("suffix", ["mp3", "ogg"])
def test_joined_files_are_read_whole_or_refused(wav, suffix, monkeypatch):
    parts = [wav.with_name(f"{name}.{suffix}") for name in "ab"]
    for part in parts:
        ffmpeg("-i", wav, part)
    (joined := wav.with_name("joined")).write_bytes(b"".join(p.read_bytes() for p in parts))
    assert len(read_all(joined)) / RATE == pytest.approx(6, abs=0.3)
    monkeypatch.setenv("PATH", "")
    assert len(read_all(parts[0])) == 3 * RATE
    with pytest.raises(EdgeascError, match="joined"):
        read_all(joined)


@pytest.mark.parametrize("container", ["WAV", "RF64"])
@pytest.mark.parametrize("tag", [b"", b"ID3\3" + b"x" * 100_001], ids=["bare", "tagged"])
def test_joined_wav_files_are_read_whole(wav, container, tag):
    parts, data = np.split(sound(), [1, 1, 4800, 20_001]), b""
    for part in parts:
        soundfile.write(wav, part, RATE, "PCM_24", format=container)
        data += wav.read_bytes() + tag
    wav.write_bytes(data)
    with pipe_of(data) as pipe:
        for source in wav, pipe:
            np.testing.assert_array_equal(read_all(source), sound() / 2**15)


def test_joined_wav_files_of_different_formats_are_refused(wav):
    first = wav.read_bytes()
    soundfile.write(wav, sound(), 2 * RATE)
    wav.write_bytes(first + wav.read_bytes())
    with pytest.raises(EdgeascError, match=r"sound\.wav.*joined"):
        read_all(wav)


def encoded(folder, suffix, *options):
    soundfile.write(source := folder / "long.wav", sound(20), RATE)
    ffmpeg("-i", source, *options, path := folder / f"long.{suffix}")
    return path


def gaps(path):
    """Each gap's start and end, in seconds."""
    found, position = [], 0
    with open_audio(path) as audio:
        for block in blocks(audio):
            if (first := audio.position - len(block)) > position:
                found.append((position / audio.rate, first / audio.rate))
            position = audio.position
    return found


def origin(samples):
    """The second of `sound(20)` at which `samples` begin."""
    return np.argmax(correlate(sound(20)[:, 0] / 2**15, samples[:RATE], "valid")) / RATE


@pytest.mark.parametrize(
    ("suffix", "count"),
    [(suffix, 8192) for suffix in "flac m4a opus mp3 aac webm mka wma avi ts".split()]  # noqa: SIM905
    + [("ogg", 8), ("oga", 8)],
)
def test_damage_in_the_middle_is_a_gap_and_later_times_are_true(tmp_path, suffix, count):
    zero_the_middle(path := encoded(tmp_path, suffix), count)
    assert 5 <= gaps(path)[0][0] < 12
    assert origin(read_mono(path, RATE)[18 * RATE :]) == pytest.approx(18, abs=0.25)


@pytest.mark.parametrize(("suffix", "channels"), [("aac", 6), ("mp3", 2)])
def test_a_leap_in_bit_rate_is_not_taken_for_damage(tmp_path, suffix, channels):
    samples = np.pad(sound(2, channels), ((5 * RATE, 0), (0, 0)))
    soundfile.write(source := tmp_path / "late.wav", samples, RATE)
    quality = ["-b:a", "500k"] if suffix == "aac" else ["-q:a", "0", "-write_xing", "0"]
    ffmpeg("-i", source, *quality, path := source.with_suffix(f".{suffix}"))
    assert duration(path) == pytest.approx(7, abs=0.2)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "webm", "ts"])
def test_audio_that_drops_out_leaves_a_gap(tmp_path, suffix):
    path = encoded(tmp_path, suffix, "-af", "aselect='not(between(t,4,16))'")
    assert gaps(path) == [pytest.approx((4, 16), abs=0.2)]


def test_damage_that_cannot_be_passed_is_not_passed_off_as_the_end(tmp_path, monkeypatch):
    soundfile.write(source := tmp_path / "longer.wav", sound(60), RATE)
    for suffix in "wv", "flac", "ogg":
        ffmpeg("-i", source, path := source.with_suffix(f".{suffix}"))
        zero_the_middle(path, 130_000 if suffix == "wv" else 4096)
    with pytest.raises(EdgeascError, match=r"longer\.wv: it is damaged part of the way"):
        read_all(source.with_suffix(".wv"))
    monkeypatch.setenv("PATH", "")
    for suffix in ".flac", ".ogg":
        with pytest.raises(EdgeascError, match="damaged files, need ffmpeg"):
            read_all(source.with_suffix(suffix))


def test_the_pauses_of_amr_are_silence_and_take_their_time(tmp_path):
    talk = shared("corpus/meetings/trn03.flac")
    command = [program("sox"), talk, "-r", "8000", "-C", "7", path := tmp_path / "m.amr-nb"]
    subprocess.run(command, check=True)
    assert duration(path) == pytest.approx(30, abs=0.05)
    assert not gaps(path)


def test_the_default_audio_track_is_read_though_it_is_not_the_first(wav):
    tracks = ["-f", "lavfi", "-i", "anullsrc=d=3", "-i", wav, "-map", 0, "-map", 1]
    ffmpeg(
        *tracks, "-disposition:0", 0, "-disposition:1", "default", path := wav.with_name("a.mp4")
    )
    assert np.corrcoef(read_all(path)[: 3 * RATE, 0], sound()[:, 0])[0, 1] > 0.8


@pytest.mark.parametrize("suffix", ["aiff", "flac", "ogg", "mp3", "m4a", "wv"])
def test_a_range_is_that_part_of_the_whole(tmp_path, suffix, monkeypatch):
    whole = read_mono(path := encoded(tmp_path, suffix), RATE)
    monkeypatch.setattr(sndfile, "_MOST_CHECKED_VALUES", 0)  # As for a long file.
    part = read_mono(path, RATE, 12.5, 14)
    assert np.corrcoef(part, whole[int(12.5 * RATE) : 14 * RATE])[0, 1] > 0.9
    assert duration(path) == pytest.approx(20, abs=0.1)
    assert not len(read_mono(path, RATE, 25))


@pytest.mark.parametrize("suffix", ["wav", "flac", "mp3"])
def test_the_duration_of_a_file_cut_short_is_what_is_left(tmp_path, suffix):
    soundfile.write(path := tmp_path / f"cut.{suffix}", sound(20), RATE)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert duration(path) == pytest.approx(10, abs=0.5)


@pytest.mark.parametrize("suffix", ["m4a", "ogg", "opus"])
@pytest.mark.parametrize("unwritten", [0, 100_000])
def test_a_power_cut_is_not_taken_for_damage(tmp_path, suffix, unwritten):
    path = encoded(tmp_path, suffix, "-movflags", "faststart")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4] + bytes(unwritten))
    assert len(read_mono(path, RATE)) / RATE == pytest.approx(15, abs=1.5)


def test_a_voice_memo_whose_first_packet_is_not_audio_is_read(tmp_path):
    data = bytearray((path := encoded(tmp_path, "m4a")).read_bytes())
    start = data.index(b"mdat") + 4
    data[start : start + 32] = bytes(32)
    path.write_bytes(data)
    assert len(read_mono(path, RATE)) / RATE == pytest.approx(20, abs=0.2)


def test_mp3_in_blocks_equals_mp3_in_one_piece(tmp_path):
    soundfile.write(path := tmp_path / "sound.mp3", sound(), RATE)
    np.testing.assert_allclose(read_all(path), soundfile.read(path, always_2d=True)[0], atol=1e-6)


def test_opus_with_uneven_time_stamps_is_read_whole(tmp_path):
    soundfile.write(source := tmp_path / "long.wav", sound(10), RATE)
    ffmpeg("-i", source, "-af", "asetpts=PTS-gt(T\\,3)*0.01/TB", path := tmp_path / "note.opus")
    assert len(read_mono(path, RATE)) / RATE == pytest.approx(10, abs=0.05)


def test_a_voice_memo_is_read_through_ffmpeg_or_says_that_it_needs_it(wav, monkeypatch):
    ffmpeg("-i", wav, memo := wav.with_name("-memo: café.m4a"))
    got = read_all(memo)[: 3 * RATE, 0]
    assert np.corrcoef(got, sound()[:, 0])[0, 1] > 0.8
    monkeypatch.setenv("PATH", "")
    with pytest.raises(EdgeascError, match="need ffmpeg"):
        read_all(memo)


def test_a_playlist_does_not_lead_to_other_files(wav):
    program("ffmpeg")
    (playlist := wav.with_name("list.m4a")).write_text(f"ffconcat version 1.0\nfile {wav.name}\n")
    with pytest.raises(EdgeascError, match="not audio"):
        read_all(playlist)


@pytest.mark.parametrize("encoding", ["s16le", "s24le", "s32le", "f32le", "u8"])
def test_headerless_pcm_is_read_as_described(tmp_path, encoding):
    soundfile.write(source := tmp_path / "stereo.wav", sound(channels=2), RATE)
    with pipe_of(ffmpeg("-i", source, "-f", encoding, "-")) as pipe:
        got = read_all(pipe, RawFormat(RATE, 2, encoding))
    np.testing.assert_allclose(got, sound(channels=2) / 2**15, atol=0.01 * (encoding == "u8"))


@pytest.mark.parametrize("other", [-1, 0])
def test_an_opposite_or_dead_channel_does_not_weaken_the_sound(tmp_path, other):
    soundfile.write(path := tmp_path / "stereo.wav", sound() * np.int16([1, other]), RATE)
    np.testing.assert_allclose(read_mono(path, RATE), sound()[:, 0] / 2**15, atol=1e-3)


@given(
    st.lists(st.tuples(st.integers(0, 59), st.integers(0, 255)), max_size=4), st.integers(0, 400)
)
def test_a_mangled_header_is_read_or_refused(wav, changes, length):
    data = bytearray(wav.read_bytes()[:400])
    for position, value in changes:
        data[position] = value
    with pipe_of(data[:length]) as pipe:
        try:
            assert len(read_all(pipe)) <= 4 * length
        except EdgeascError as error:
            assert str(error).startswith("cannot read")


def test_folders_are_searched_as_users_keep_them(tmp_path):
    wanted = ["A b/é.WAV", "A b/deep/x.Flac", "memo.m4a", "film.MOV"]
    for name in [*wanted, ".DS_Store", "A b/._é.WAV", "notes.txt", ".git/x.wav", "bat.w4v"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "A b/loop").symlink_to(tmp_path)
    others = []
    found = find_audio(tmp_path, passed_over=others.append)
    assert set(found) == {tmp_path / name for name in wanted}
    assert others == [tmp_path / "bat.w4v"]
