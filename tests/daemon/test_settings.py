"""The settings file, the environment and flags."""

import tomllib
from contextlib import suppress
from importlib.resources import files

import click
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import program, refusal, run

from edgeasc.cli.listen import command
from edgeasc.cli.settings import SETTINGS, as_toml, inputs_from
from edgeasc.errors import EdgeascError

CLEAN = (
    '# Mine\nversion = 1\ndevice = "USB Küche"\nspeech_threshold = 0.6\nquiet = true\nweb = 8080\n'
)
ROOMS = """
[[input]]
name = "Küche"
device = "USB"
pool = 5
sound-hold = { dog = 3 }
[[input]]
name = "Back/door"
url = "rtsp://me:hunter2@cam.invalid/1"
"""


@pytest.fixture
def read(read_inputs):
    return lambda *arguments: read_inputs(*arguments)[0]


@pytest.fixture
def read_inputs(tmp_path):
    def options(content, *flags):
        path = tmp_path / "settings.toml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        ctx = command.make_context("listen", ["--config", str(path), *flags])
        return inputs_from(ctx, ctx.params)

    return options


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\N{BOM}" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(" ", "\N{NBSP}"),
        CLEAN.replace("_", "-"),
        CLEAN.replace('"USB', '" USB').replace("\n", " \t\n\n  "),
        CLEAN.replace("= 1", '= "1"').replace("0.6", '"0.6"').replace("true", '"Yes"'),
        CLEAN + 'model = ""',
    ],
)
def test_a_file_as_people_save_it_reads_as_a_clean_one(read, text):
    wanted = {"device": "USB Küche", "speech_threshold": 0.6, "quiet": True, "web": "8080"}
    assert read(text) == read("") | wanted


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("devise = 'USB'", "did you mean 'device'"),
        ("Pool = 5", "did you mean 'pool'"),
        ("[mqtt]\nhost = 'x'", "no sections"),
        ("pool = 7,5", "line 1.*decimal point"),
        ("device = “USB”", "straight quotes"),
        ("pool = 5\npool = 6", "line 2"),
        ("silence-dbfs = -70\nsilence_dbfs = -60", "twice"),
        ("pool = nan", "not a number"),
        ("pool = 0", "range"),
        ("pool = true", "must be a number"),
        ("channel = 1.5", "whole number"),
        ("name = 1.10", "text in quotes"),
        ("device = ['a']", "text in quotes"),
        ("quiet = 'sometimes'", "boolean"),
        (r'model = "C:\temp\new.easc"', "single quotes"),
        ("version = 2", "upgrade"),
        ("sounds = [1]", "in quotes"),
        ("sound_threshold = 0.5", "for each sound"),
        ("sound_threshold = 'dog=0,5'", "decimal point"),
        ("sound_threshold = { dog = 2 }", "range"),
        ("[sound_hold]\ndog = 5\nweb = true", "not a valid number"),
        ("[input]\nname = 'a'", "double brackets"),
        ("[[inputs]]\nname = 'a'", "did you mean 'input'"),
        ("[[input]]\ndevice = 'a'", "input 1: give it a name"),
        ("[[input]]\nname = 'a'", "either a device or a url"),
        (ROOMS + "devise = 'a'", "input 2: .*did you mean 'device'"),
        (ROOMS + "web = 8080", "input 2: .*above the first"),
        (CLEAN.encode("utf-16"), "save it as UTF-8"),
        (CLEAN.encode("cp1252"), "save it as UTF-8"),
        pytest.param("name = 0x" + "f" * 4000, "too large", id="long number"),
        pytest.param("#\n" * 40_000, "64 KiB", id="large"),
        pytest.param("a." * 3000 + "a = 1", "4096 characters", id="long line"),
        pytest.param("a = " + "[\n" * 5000, "nested|TOML", id="deep"),
    ],
)
def test_a_mistake_is_named(read, content, cause):
    with pytest.raises(EdgeascError, match=f"settings.toml.*({cause})"):
        read(content)


VALUES = st.one_of(
    st.floats().map(repr),
    st.integers().map(str),
    st.text(max_size=8).map(lambda text: f"'{text}'"),
    st.sampled_from(
        ["true", "[]", "{}", "07:00:00", "2030-01-01", "'~x/y'", r'"\u0000"', "'1e999'", "{a=[]}"]
    ),
)
LINES = st.tuples(st.sampled_from([*SETTINGS, "version"]), VALUES).map(" = ".join)


@settings(max_examples=300)
@given(st.lists(LINES, max_size=3).map("\n".join) | st.binary(max_size=40))
def test_any_file_is_read_within_its_ranges_or_refused(read, content):
    with suppress(EdgeascError):
        options = read(content)
        for name, option in SETTINGS.items():
            if isinstance(option.type, click.FloatRange | click.IntRange) and options[name]:
                assert option.type.min <= options[name] <= option.type.max


def test_flags_override_the_environment_which_overrides_the_file(read, monkeypatch):
    monkeypatch.setenv("EDGEASC_POOL", "6")
    monkeypatch.setenv("EDGEASC_CHANNEL", "2")
    options = read("pool = 5\nchannel = 1\nhangover = 4", "--channel", "3")
    assert (options["hangover"], options["pool"], options["channel"]) == (4, 6, 3)


def test_the_stronger_of_a_device_and_a_url_wins(read, monkeypatch):
    monkeypatch.setenv("EDGEASC_URL", "file:a")
    assert [read("device = 'USB'")[key] for key in ("device", "url")] == [None, "file:a"]
    assert [read("", "--device", "USB")[key] for key in ("device", "url")] == ["USB", None]


@pytest.mark.parametrize(
    ("typed", "meant"), [("MODLE", "MODEL"), ("DEVISE", "DEVICE"), ("MQTT_PASS", "MQTT_PASSWORD")]
)
def test_a_misspelt_variable_is_named(read, monkeypatch, typed, meant):
    monkeypatch.setenv(f"EDGEASC_{typed}", "x")
    with pytest.raises(EdgeascError, match=f"did you mean EDGEASC_{meant}\\?"):
        read("")


def test_paths_are_relative_to_the_file_and_shipped_names_are_not(read, tmp_path):
    options = read("model = 'home.easc'\nspeech_model = 'sparse-gp'")
    assert (options["model"], options["speech_model"]) == (str(tmp_path / "home.easc"), "sparse-gp")


def test_check_prints_toml_without_secrets_and_refuses_in_one_line(tmp_path):
    program("ffmpeg")
    (path := tmp_path / "a.toml").write_text("url = 'rtsp://me:hunter2@cam.invalid/1'\npool = 5")
    printed = tomllib.loads(run("listen", "--check", "--config", path).stdout)
    assert (printed["url"], printed["pool"]) == ("rtsp://cam.invalid", 5)
    path.write_text("model = 'absent.easc'")
    assert "absent.easc" in refusal(run("listen", "--check", "--config", path))
    assert "token" in refusal(run("listen", "--check", "--web", "0.0.0.0:8080")).lower()


def test_every_example_in_the_services_file_is_a_setting(read):
    lines = files("edgeasc.daemon").joinpath("settings.toml").read_text().splitlines()
    options = read("\n".join(line.removeprefix("# ") for line in lines if " = " in line))
    assert (options["device"], options["web"]) == ("USB", "8080")


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        ("sounds = ['dog', 'cat']\nsound_hold = { dog = 3, cat = '1.5' }", []),
        ("sounds = 'dog, cat'\n[sound-hold]\ndog = 3\ncat = 1.5", []),
        ("sounds = []", ["--sounds", "dog,cat", "--sound-hold", "dog=3, cat=1.5"]),
        ("", ["--sounds=dog", "--sounds=cat", "--sound-hold=dog=3", "--sound-hold=cat=1.5"]),
    ],
)
def test_sounds_are_chosen_and_tuned_in_a_file_or_by_flags(read, content, flags):
    options = read(content, *flags)
    assert (options["sounds"], options["sound_hold"]) == (("dog", "cat"), {"dog": 3, "cat": 1.5})


def test_no_sounds_is_not_the_default(read):
    given = [read(""), read("sounds = []"), read("", "--sounds", "none")]
    assert [options["sounds"] for options in given] == [None, (), ()]


def test_each_input_has_its_own_name_files_and_settings(read_inputs, tmp_path):
    shared = "history = 'h.db'\nteach = 'taught'\npool = 9\nsound_hold = { cat = 2 }\n"
    kitchen, door = read_inputs(shared + ROOMS)
    assert (kitchen["source"], kitchen["device"], kitchen["url"]) == ("Küche", "USB", None)
    assert (kitchen["pool"], door["pool"]) == (5, 9)
    assert (kitchen["sound_hold"], door["sound_hold"]) == ({"cat": 2, "dog": 3}, {"cat": 2})
    assert door["history"] == tmp_path / "h-back-door.db"
    assert kitchen["teach"] == tmp_path / "taught" / "küche"
    overridden = read_inputs(ROOMS, "--pool", "7", "--name", "Home")
    assert [(each["name"], each["pool"]) for each in overridden] == [
        ("Home Küche", 7),
        ("Home Back/door", 7),
    ]


def test_what_check_prints_reads_back_the_same_but_for_passwords(read_inputs):
    inputs = read_inputs("history = 'h.db'\nsounds = ['dog']\nweb = 8080\n" + ROOMS)
    inputs[1]["url"], printed = "rtsp://cam.invalid", as_toml(inputs)
    assert read_inputs(printed) == inputs


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("device = 'USB'" + ROOMS, "a table of its own"),
        (ROOMS + ROOMS.replace("Küche", "KÜCHE!"), "'Küche' and 'KÜCHE!' have the same name"),
        (ROOMS.replace("\nname", "\nhistory = 'h.db'\nname"), "the same history"),
        (ROOMS.replace("Küche", "../"), "cannot name an input"),
        ("".join(f"[[input]]\nname = 'r{n}'\ndevice = 'a'\n" for n in range(17)), "limit is 16"),
    ],
    ids=["beside", "name", "history", "no letter", "too many"],
)
def test_inputs_that_would_be_lost_or_mixed_up_are_refused(read_inputs, content, cause):
    with pytest.raises(EdgeascError, match=cause):
        read_inputs(content)


def test_a_second_device_is_refused_and_not_dropped():
    assert "[[input]]" in refusal(run("listen", "--device", "a", "--device=b"))


def test_the_service_reads_the_copy_that_systemd_lends_it(read, tmp_path, monkeypatch):
    (lent := tmp_path / "credentials").mkdir()
    (lent / "settings.toml").write_text("model = 'home.easc'")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(lent))
    assert read("")["model"] == str(tmp_path / "home.easc")
