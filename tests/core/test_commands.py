import csv
import io
import json
import os
import subprocess
import sys

import numpy as np
import psutil
import pytest
import soundfile
import soxr
from support import EDGEASC, events, program, refusal, run, shared

from edgeasc import Engine, __version__
from edgeasc.cli import COMMANDS
from edgeasc.inference.model_file import SHIPPED
from edgeasc.sources.file import read_mono

RATE = 16_000
DEMO = SHIPPED / "demo.ogg"
CLIP = read_mono(DEMO, RATE)[: 10 * RATE]


def rows(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def write(path, samples=CLIP, rate=RATE):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate)
    return path


def test_help_lists_every_command_without_loading_numpy():
    result = subprocess.run(
        [sys.executable, "-X", "importtime", *EDGEASC[1:], "--help"], capture_output=True, text=True
    )
    assert all(f"  {name} " in result.stdout for name in COMMANDS)
    assert "numpy" not in result.stderr


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(name):
    result = run(name, "--help")
    assert result.stdout.startswith(f"Usage: edgeasc {name}")
    assert result.stderr == ""


@pytest.mark.parametrize(("descriptor", "name"), [(0, "standard input"), (1, "standard output")])
def test_a_closed_standard_stream_is_named(descriptor, name):
    assert name in refusal(run("replay", "-", preexec_fn=lambda: os.close(descriptor)))


def test_version():
    assert __version__ in run("--version").stdout


def test_bash_completes_commands_and_options():
    script = f"""
        edgeasc() {{ {" ".join(EDGEASC)} "$@"; }}
        edgeasc completion bash | grep -q _edgeasc_completion || exit 1
        COMP_WORDS='edgeasc repl' COMP_CWORD=1 _EDGEASC_COMPLETE=bash_complete edgeasc
        COMP_WORDS='edgeasc replay --realt' COMP_CWORD=2 _EDGEASC_COMPLETE=bash_complete edgeasc
    """
    output = subprocess.check_output([program("bash"), "-c", script], text=True)
    assert output.split() == ["plain,replay", "plain,--realtime"]


def test_a_default_run_opens_no_network_socket_and_writes_no_file(tmp_path, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")  # The package must see to it.
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    trace = tmp_path / "trace"
    command = [program("strace"), "-f", "-o", trace, "-e", "trace=socket,connect,open,openat,creat"]
    assert b'"decision"' in subprocess.check_output([*command, *EDGEASC, "demo"])
    calls = trace.read_text()
    assert "scenes.easc" in calls
    assert "AF_INET" not in calls
    assert "O_CREAT" not in calls


@pytest.mark.parametrize("command", ["replay", "classify"])
def test_a_missing_file_or_one_that_is_not_audio_gets_one_line(tmp_path, command):
    assert "no such file" in refusal(run(command, tmp_path / "absent.wav"))
    (notes := tmp_path / "notes.wav").write_text("Remember the milk.\n" * 50)
    assert "WAV, FLAC" in refusal(run(command, notes))


def test_classify_gives_the_engines_last_scores_for_a_clip_of_one_pool(tmp_path):
    (row,) = rows(run("classify", path := write(tmp_path / "clip.wav")))
    last = Engine().push(read_mono(path, RATE))[-1]
    assert row["seconds"] == 10
    assert row["scene_scores"] == pytest.approx(last.scene_scores, abs=1e-4)


def test_classify_names_a_bad_file_and_does_the_rest_in_order(tmp_path):
    write(tmp_path / "a.WAV")
    (tmp_path / "b.wav").write_bytes(b"")
    write(tmp_path / "c/short.flac", CLIP[:7999])
    write(tmp_path / "d.wav", np.zeros(RATE))
    result = run("classify", tmp_path, "--jobs", 2)
    assert "b.wav" in refusal(result)
    assert result.stdout == run("classify", tmp_path, "--jobs", 1).stdout
    sounding, short, silent = rows(result)
    assert sounding["scene"] not in (None, "silence")
    assert (short["scene"], short["note"]) == (None, "too short: under 0.5 s")
    assert silent["scene"] == "silence"


def test_classify_names_a_folder_without_audio_and_does_the_rest(tmp_path):
    (tmp_path / "empty").mkdir()
    result = run("classify", tmp_path / "empty", write(tmp_path / "a.wav"))
    assert "empty holds no audio" in refusal(result)
    assert [row["seconds"] for row in rows(result)] == [10]


def test_classify_names_the_files_of_killed_workers_and_does_the_rest(tmp_path):
    pipes = [tmp_path / "a.wav", tmp_path / "b.wav"]
    for pipe in pipes:
        os.mkfifo(pipe)
    command = [*EDGEASC, "classify", "--jobs", "2", *pipes, write(tmp_path / "c.wav")]
    # Each pipe opens when a worker has taken it.
    with (
        psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process,
        pipes[0].open("wb"),
        pipes[1].open("wb"),
    ):
        for worker in process.children(recursive=True)[-2:]:
            worker.kill()
        output, errors = process.communicate(timeout=60)
    assert errors.count("worker was killed") == 2
    assert json.loads(output)["seconds"] == 10


def test_letters_that_the_locale_lacks_are_escaped(tmp_path):
    write(tmp_path / "кухня.wav")
    latin = {**os.environ, "PYTHONIOENCODING": "latin-1"}
    assert r"\u043a" in run("classify", tmp_path, "--format", "csv", env=latin).stdout
    assert "label tree" in run("info", env=latin).stdout


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--history-start=today"], "add --history"),
        (["--history-start=9026-03-01", "--history=h.db"], "in the future"),
        (["--model="], "cannot use the model"),  # As from a shell variable that is not set.
    ],
)
def test_a_slip_in_an_option_is_refused_and_leaves_nothing(tmp_path, options, cause):
    assert cause in refusal(run("replay", DEMO, *options, cwd=tmp_path))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("library", "option"), [("paho", "--mqtt=mqtt://localhost"), ("aiohttp", "--web=8080")]
)
def test_check_names_an_extra_that_an_output_lacks(tmp_path, library, option):
    (tmp_path / f"{library}.py").write_text(f"raise ModuleNotFoundError(name={library!r})")
    result = run("listen", "--check", option, env={**os.environ, "PYTHONPATH": str(tmp_path)})
    assert "'serve' extra" in refusal(result)


def test_a_file_name_stays_text_in_csv_and_on_a_terminal(tmp_path):
    write(tmp_path / "=1+1,\x1b[2J.wav")
    table = csv.DictReader(
        io.StringIO(run("classify", ".", "--format", "csv", cwd=tmp_path).stdout)
    )
    assert [row["path"] for row in table] == ["'=1+1,\x1b[2J.wav"]
    assert r"\x1b[2J" in run("classify", tmp_path, "--format", "table").stdout


def test_speech_spans_in_audacity_labels_and_rttm_are_replays_events(tmp_path):
    talk = read_mono(shared("corpus/meetings/trn04.flac"), RATE)
    first, _ = write(tmp_path / "a/my talk.wav", talk), write(tmp_path / "b/my talk.wav")
    run("classify", "a", "b", "--audacity", "labels", "--rttm", "all.rttm", cwd=tmp_path)
    spans = [(e["t"] - e["duration"], e["t"]) for e in events(run("replay", first), "speech_end")]
    assert spans
    labels = (tmp_path / "labels/a/my talk.wav.speech.txt").read_text().splitlines()
    assert [tuple(map(float, line.split("\t")[:2])) for line in labels] == spans
    rttm = [line.split() for line in (tmp_path / "all.rttm").read_text().splitlines()]
    assert {len(fields) for fields in rttm} == {10}
    turns = [(float(f[3]), float(f[3]) + float(f[4])) for f in rttm if f[1] == "a/my_talk.wav"]
    assert turns == spans


def test_the_lossless_variants_of_one_sound_give_the_same_row():
    folder = shared("corpus/formats")
    paths = [
        p for kind in ("int16", "int24", "int32", "float") for p in folder.glob(f"M1F1-{kind}*")
    ]
    found = [{**row, "path": None} for row in rows(run("classify", *paths))]
    assert len(found) == 10
    assert all(row == found[0] for row in found)


def test_rates_channels_and_containers_give_much_the_same_scores(tmp_path):
    write(tmp_path / "0.wav")
    for rate, channels, suffix in (22_050, 1, "aiff"), (44_100, 2, "flac"), (192_000, 8, "wav"):
        samples = np.tile(soxr.resample(CLIP, RATE, rate)[:, None], channels)
        write(tmp_path / f"{rate}.{suffix}", samples, rate)
    first, *others = rows(run("classify", tmp_path))
    assert len(others) == 3
    for row in others:
        assert row["scene_scores"] == pytest.approx(first["scene_scores"], abs=0.05)


def test_info_shows_the_labels_the_front_end_and_the_tree():
    shown = run("info").stdout
    assert "cafe, home, night" in shown
    assert "gammatone frames (rate 16000" in shown
    assert shown.count("└─") == 8


def test_bench_prints_a_markdown_table_of_measures():
    lines = run("bench", "--paced-seconds", 1).stdout.splitlines()
    results = [line.split("|")[2].split()[0] for line in lines if line.startswith("|")][2:]
    assert len(results) == 7
    assert all(float(result.replace(",", "")) > 0 for result in results)
