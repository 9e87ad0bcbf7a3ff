import pytest

from edgeasc import Decision
from edgeasc.events import EventTracker


def decisions(speech, scenes=None):
    scenes = scenes or "a" * len(speech)
    return [
        Decision(0.5 + index / 4, scene, {scene: 1.0}, mark == "#", 0.5, -30.0)
        for index, (mark, scene) in enumerate(zip(speech, scenes, strict=True))
    ]


@pytest.mark.parametrize(
    ("hangover", "speech", "times"),
    [
        (0.5, ".##..#....", [0.5, 1.75]),
        (0.5, ".##...#...", [0.5, 1.0, 1.75, 2.0]),
        (0, "#.#.", [0.25, 0.5, 0.75, 1.0]),
        (0.5, "..##", [0.75, 1.25]),
        (0.5, "....", []),
    ],
)
def test_speech_goes_on_through_short_pauses_and_always_ends(hangover, speech, times):
    tracker = EventTracker(hangover)
    events = tracker.push(decisions(speech)) + tracker.close() + tracker.close()
    got = [(e["type"], e["t"]) for e in events if e["type"].startswith("speech")]
    assert got == list(zip(["speech_start", "speech_end"] * 2, times, strict=False))


def test_the_first_scene_and_each_change_are_events():
    events = EventTracker().push(decisions("....", "aabb"))
    changes = [(e["t"], e["from"], e["scene"]) for e in events if e["type"] == "scene_change"]
    assert changes == [(0.5, None, "a"), (1.0, "a", "b")]


def test_sounds_overlap_start_and_end_on_their_own_and_all_end_at_a_close():
    heard = decisions("....")
    for decision, sounds in zip(heard, [("dog",), ("dog", "tap"), ("tap",), ("tap",)], strict=True):
        decision.sounds = sounds
    tracker = EventTracker()
    events = [event for event in tracker.push(heard) + tracker.close() if "sound" in event]
    assert events == [
        {"type": "sound_start", "t": 0.25, "sound": "dog"},
        {"type": "sound_start", "t": 0.5, "sound": "tap"},
        {"type": "sound_end", "t": 0.75, "sound": "dog", "duration": 0.5},
        {"type": "sound_end", "t": 1.25, "sound": "tap", "duration": 0.75},
    ]
