import os

import pytest

from edgeasc.errors import EdgeascError
from edgeasc.files import Output, atomic_write, create_private, fingerprint


def test_an_output_is_replaced_for_the_same_inputs_or_more_but_not_for_others(tmp_path):
    path, first, second = tmp_path / "out", tmp_path / "first", tmp_path / "second"
    for inputs in [first], [first], [first, second]:
        Output(path, inputs).write(b"earlier")
    with pytest.raises(EdgeascError, match="made from other input"):
        Output(path, [second])
    Output(path, [second], overwrite=True).write(b"later")
    assert path.read_bytes() == b"later"


def test_what_a_person_wrote_or_edited_is_kept(tmp_path):
    (theirs := tmp_path / "theirs").write_text("reference turns")
    Output(edited := tmp_path / "edited", []).write(b"a guess")
    edited.write_text("a correction")
    for path, cause in (theirs, "holds other work"), (edited, "has changed"):
        with pytest.raises(EdgeascError, match=cause):
            Output(path, [])


def test_the_next_card_in_the_same_slot_is_another_input(tmp_path):
    (recording := tmp_path / "ZOOM0001.WAV").write_text("the first card")
    Output(tmp_path / "labels", [fingerprint(recording)]).write(b"")
    recording.write_text("the second card")
    with pytest.raises(EdgeascError, match="made from other input"):
        Output(tmp_path / "labels", [fingerprint(recording)])


def test_an_input_is_never_replaced(tmp_path):
    (recording := tmp_path / "a.wav").write_text("audio")
    (link := tmp_path / "link").symlink_to(recording)
    for each in recording, fingerprint(recording):
        with pytest.raises(EdgeascError, match="is an input"):
            Output(link, [each], overwrite=True)


def test_a_file_that_came_during_the_work_is_kept_and_so_is_the_result(tmp_path):
    output = Output(path := tmp_path / "home.easc", [])
    path.write_text("theirs")
    with pytest.raises(EdgeascError, match="the result is in"):
        output.write(b"ours")
    assert sorted(each.read_text() for each in tmp_path.glob("*.easc")) == ["ours", "theirs"]


def test_failed_work_leaves_the_earlier_file_and_no_part(tmp_path):
    Output(path := tmp_path / "out", []).write(b"earlier")
    with pytest.raises(KeyboardInterrupt), Output(path, []).writing() as partial:
        partial.write_text("half")
        raise KeyboardInterrupt
    assert [each.read_text() for each in tmp_path.iterdir()] == ["earlier"]


def test_private_files_are_their_owners_alone(tmp_path):
    Output(tmp_path / "whole", [], private=True).write(b"secret")
    assert [create_private(tmp_path / "growing") for _ in range(2)] == [True, False]
    assert [each.stat().st_mode & 0o777 for each in tmp_path.iterdir()] == [0o600, 0o600]


def test_an_output_keeps_its_link_and_permissions_and_a_pipe_stays_one(tmp_path):
    (real := tmp_path / "real").touch(0o600)
    (link := tmp_path / "link").symlink_to(real)
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        for path in link, pipe:
            with atomic_write(path) as file:
                file.write(b"new")
        assert reader.read() == real.read_bytes() == b"new"
    assert link.is_symlink()
    assert real.stat().st_mode & 0o777 == 0o600
