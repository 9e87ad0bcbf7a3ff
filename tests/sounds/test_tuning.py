import numpy as np
from edgeasc_export.sounds.marking import mark_by_level
from edgeasc_export.sounds.passages import ABSENT, PRESENT, UNSURE, run_lengths
from edgeasc_export.sounds.tuning import Limit, hold
from hypothesis import given
from hypothesis import strategies as st


@given(st.lists(st.booleans()))
def test_run_lengths_are_those_of_a_split_text(flags):
    words = "".join("x" if each else " " for each in flags).split()
    assert run_lengths(np.array(flags, bool)).tolist() == [len(each) for each in words]


def test_a_limit_passes_over_the_tolerated_share_of_each_kind():
    peaks = np.concatenate([np.linspace(0, 0.4, 101), np.linspace(0, 1, 101)])
    kinds, holding = ["talk"] * 101 + ["place"] * 101, np.full(4, 0.91)

    def chosen(place, **settings):
        limit = Limit(tolerated={"talk": 0, "place": place}, lowest=0.1, highest=0.95, **settings)
        return limit.choose(peaks, kinds, holding)

    assert [chosen(0.9), chosen(0.3), chosen(0)] == [0.41, 0.71, 0.95]
    assert chosen(0.3, margin=0.5) == 0.81


def test_a_hold_bridges_the_pauses_within_a_sound_and_ignores_those_around_it():
    snores = np.array([0] * 30 + [1] * 4 + [0] * 10 + [1] * 4 + [0] * 30, bool)
    assert hold([snores] * 5) == 5
    assert hold([snores[:40]] * 5) == 1


def test_only_the_loud_part_of_a_clip_is_its_sound_and_the_echo_is_neither():
    marks = mark_by_level(np.array([-70.0] * 4 + [-20, -24, -45] + [-70] * 6))
    assert marks.tolist() == [ABSENT] * 4 + [PRESENT] * 2 + [UNSURE] * 5 + [ABSENT] * 2


def test_a_machine_stays_the_sound_when_someone_shouts_over_it():
    levels = np.array([-45.0] * 100 + [-15] * 20 + [-45] * 100)
    assert set(mark_by_level(levels, room_db=-65)) == {PRESENT}
