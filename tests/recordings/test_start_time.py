import json
import struct
import subprocess
from datetime import datetime

import guano
import numpy as np
import pytest
import soundfile
from support import program, run

from edgeasc import EdgeascError
from edgeasc.sources.start_time import parse_zone, recording_start

RATE = 16_000


def write(path, comment=""):
    with soundfile.SoundFile(path, "w", RATE, 1) as file:
        if comment:
            file.comment = comment
        file.write(np.random.default_rng(0).normal(0, 0.1, 4 * RATE))
    return path


def stated(path, zone=None):
    start = recording_start(path, zone and parse_zone(zone))
    return start and start.isoformat()


@pytest.mark.parametrize(
    ("name", "zone", "expected"),
    [
        ("20240501_053000.WAV", None, "2024-05-01T05:30:00+00:00"),
        ("20240501_053000.WAV", "Europe/Berlin", "2024-05-01T05:30:00+02:00"),
        ("24E144085F256163_20240501_053000.WAV", None, "2024-05-01T05:30:00+00:00"),
        ("5E90A4D4.WAV", "+10", "2020-04-10T16:54:44+00:00"),
        ("S4A01234_20240501_053000.wav", None, "2024-05-01T05:30:00"),
        ("ARIZONA-1_0+1_20161023$195550.wav", "UTC-7", "2016-10-23T19:55:50-07:00"),
        ("20170625T102105+1000_Oxley_-12.345+127.789.wav", "UTC", "2017-06-25T10:21:05+10:00"),
        ("20170625T102105.5Z_Site.flac", "+3", "2017-06-25T10:21:05.500000+00:00"),
        ("site_20240501_053000(-0400).wav", None, "2024-05-01T05:30:00-04:00"),
        ("20240501-053000-2.wav", None, "2024-05-01T05:30:00"),
        ("2024-05-01 05.30.00.m4a", "-03:30", "2024-05-01T05:30:00-03:30"),
        ("1677738025.180912073628.wav", "UTC", "2018-09-12T07:36:28+00:00"),
        ("20240501_053000T.WAV", None, None),
        ("20241301_053000.wav", None, None),
        ("60160435.wav", None, None),
        ("ZOOM0001.WAV", "UTC", None),
    ],
)
def test_a_name_gives_the_start_as_its_recorder_means_it(tmp_path, name, zone, expected):
    assert stated(tmp_path / name, zone) == expected


@pytest.mark.parametrize("time", ["2012-03-29T03:58:01+04:00", "2019-01-21T22:14:29.123000"])
def test_guano_comes_before_the_name(tmp_path, time):
    file = guano.GuanoFile(str(path := write(tmp_path / "20240501_053000.wav")))
    file["GUANO|Version"], file["Timestamp"] = "1.0", datetime.fromisoformat(time)
    file.write(make_backup=False)
    assert stated(path) == time


@pytest.mark.parametrize("suffix", ["wav", "flac"])
@pytest.mark.parametrize(
    ("zone", "offset"), [("UTC", "+00:00"), ("UTC+10", "+10:00"), ("UTC-3:30", "-03:30")]
)
def test_an_audiomoths_comment_gives_the_zone_of_its_name(tmp_path, suffix, zone, offset):
    comment = f"Recorded at 05:30:00 01/05/2024 ({zone}) by AudioMoth 24E144085F256163 at low gain"
    path = write(tmp_path / f"20240501_053000.{suffix}", comment)
    assert stated(path, "Asia/Tokyo") == f"2024-05-01T05:30:00{offset}"


@pytest.mark.parametrize(("seconds", "expected"), [(0, "00"), (19_800.5, "00.500000"), (7, "00")])
@pytest.mark.parametrize("rf64", ["never", "always"])
def test_broadcast_wav_is_local_and_a_timecode_is_not_its_time(tmp_path, seconds, expected, rf64):
    tags = ["origination_date=2024:05:01", "origination_time=05-30-00"]
    tags.append(f"time_reference={int(seconds * RATE)}")
    command = [program("ffmpeg"), "-v", "error", "-i", write(tmp_path / "a.wav"), "-rf64", rf64]
    command += [word for tag in tags for word in ("-metadata", tag)]
    subprocess.run([*command, "-write_bext", "1", path := tmp_path / "b.wav"], check=True)
    assert stated(path, "America/New_York") == f"2024-05-01T05:30:{expected}-04:00"


def test_broken_metadata_leaves_the_name(tmp_path):
    path = write(tmp_path / "20240501_053000.wav")
    chunks = (b"guan", b"Timestamp: 2024-99-99T00:00:00\xff\0"), (b"bext", b"short!")
    tail = b"".join(name + struct.pack("<I", len(body)) + body for name, body in chunks)
    path.write_bytes(path.read_bytes() + tail)
    assert stated(path) == "2024-05-01T05:30:00+00:00"


@pytest.mark.parametrize("text", ["", "Mars/Olympus", "+25", "../etc/passwd", "Europe"])
def test_what_is_no_zone_is_refused(text):
    with pytest.raises(EdgeascError, match="not a time zone"):
        parse_zone(text)


def test_a_history_files_a_recording_under_its_own_day(tmp_path):
    path, history = write(tmp_path / "site_20240501_053000.wav"), tmp_path / "h.db"
    options = ["--history", history, "--history-days", 36_500, "--timezone", "+10"]
    assert run("replay", path, "--quiet", *options).returncode == 0
    hour = ["--since", "2024-04-30T19:00Z", "--until", "2024-04-30T20:00Z"]
    (period,) = json.loads(run("history", history, "--format", "json", *hour).stdout)
    assert sum(period["scene_seconds"].values()) == pytest.approx(4, abs=0.5)
