import json
import logging
import shlex
import subprocess
from contextlib import closing
from tempfile import TemporaryDirectory

import pytest
from sinks.rigs import AWKWARD, DEMO, Script, awkward_model, eventually, running
from support import EDGEASC, events, program, run

from edgeasc.sinks.json_lines import JsonLines
from edgeasc.sinks.terminal import ERASE_BELOW, TerminalView


def test_json_lines_hold_everything_but_the_detail_and_leave_events_alone():
    written, sent = [], Script(AWKWARD).hear(AWKWARD[6], 1, speech=True)
    JsonLines(written.append).send(sent)
    text = "".join(written)
    assert text.isascii() and "\x1b" not in text and text.endswith("\n")
    expected = [event.to_dict() for event in sent]
    assert list(map(json.loads, text.splitlines())) == expected
    assert "detail" not in expected[0]


def test_a_live_line_reaches_a_pipe_at_once():
    with running("replay", DEMO, "--realtime") as process:
        assert json.loads(process.stdout.readline())["t"] == 0.5
        process.terminate()
        # A buffer of 8 KiB would have held back about 30 lines.
        assert len(process.stdout.readlines()) < 20


def test_quiet_prints_nothing():
    assert events(run("replay", DEMO, "--quiet")) == []


def frames(sent):
    written = []
    view = TerminalView(written.append, lambda: (80, 24), live=True, colour=False)
    view.send(sent)
    view.close()
    return written


def test_the_view_shows_scenes_speech_level_and_health():
    script = Script()
    sent = script.hear("park", 1) + script.lose(2) + script.hear("rain", 1, speech=True, level=-23)
    frame = frames(sent + script.status("clipping"))[-1]
    for shown in ("scene   rain", "80%  rain", "● speaking", "-23  dBFS", "clipping", "2 s lost"):
        assert shown in frame


def test_the_view_shows_the_sounds_that_are_on_and_lists_those_that_ended():
    script = Script()
    sent = script.hear("park", 2, sounds=["dog", "siren"]) + script.hear(
        "park", 1, sounds=["siren"]
    )
    changes, view = frames(sent)
    assert "sound: dog" in changes and "dog ended after 1.75 s" in changes
    assert "● siren" in view and "dog" not in view


def test_the_view_gives_each_of_several_inputs_a_row():
    written, sent = [], Script().hear("cafe", 1, speech=True, sounds=["dog"])
    for event in sent:
        event.source = "hall"
    with closing(
        TerminalView(written.append, lambda: (80, 24), ["hall", "shed"], live=True, colour=False)
    ) as view:
        view.send(sent)
    rows = [row.removesuffix("\x1b[K").split() for row in written[0].split("\n")]
    assert rows[0][1:] == ["hall", "scene:", "cafe"]
    assert rows[-3:-1] == [["hall", "ok", "cafe", "-40", "●", "dog"], ["shed", "waiting", "○"]]


def test_the_view_shows_no_old_scene_while_the_input_is_away():
    script = Script()
    frame = frames(script.hear("park", 1) + script.status("waiting"))[-1]
    assert "waiting" in frame and "park" not in frame


@pytest.mark.parametrize("label", AWKWARD)
def test_a_label_cannot_send_the_terminal_a_command(label):
    def controls(labels, scene):
        sent = Script(labels).hear(scene, 1, sounds=[scene])
        return [c for c in "".join(frames(sent)) if not c.isprintable()]

    assert controls((label, "other"), label) == controls(("plain", "other"), "plain")


def test_the_view_is_erased_before_a_log_line(caplog):
    written = []
    view = TerminalView(written.append, lambda: (80, 24), live=True, colour=True)
    logging.getLogger("edgeasc").warning("news")
    view.close()
    assert set(written) == {ERASE_BELOW} and caplog.messages == ["news"]


def test_a_narrow_real_terminal_ends_with_one_view_and_its_title_untouched(tmp_path):
    command = [*EDGEASC, "replay", str(DEMO), "--model", str(awkward_model(tmp_path / "m.easc"))]
    with TemporaryDirectory() as folder:

        def tmux(*arguments):
            base = [program("tmux"), "-u", "-f", "/dev/null", "-S", f"{folder}/socket"]
            return subprocess.check_output([*base, *arguments], text=True)

        tmux("new-session", "-d", "-x", "44", "-y", "50", f"{shlex.join(command)}; echo END; cat")
        try:
            screen = eventually(lambda: "END" in (text := tmux("capture-pane", "-p")) and text)
            assert tmux("display", "-p", "#{pane_title}").strip() != "title"
        finally:
            tmux("kill-server")
    assert screen.count("dBFS") == 1 and screen.count("%") == 5
    assert "scene: " in screen and "speech ended" in screen
    assert screen.rstrip().endswith("input   ok\nEND")
