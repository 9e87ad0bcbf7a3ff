from support import shared

from export.recipes.corpus import is_held_out, seen, unseen

TABLES = ("places", "esc50", "everyday", "rooms", "song", "speech", "music", "phones")


def test_no_unseen_group_is_heard_under_any_table():
    corpus = shared("corpus")
    heard, scored = (
        {x.group for name in TABLES for x in side(corpus, name)} for side in (seen, unseen)
    )
    assert not heard & scored
    assert not any(map(is_held_out, heard))


def test_the_held_out_fifth_never_moves():
    """A released encoder has heard all the rest."""
    held = [number for number in range(1_000) if is_held_out(f"freesound-{number}")]
    assert (len(held), sum(held)) == (196, 94290)
