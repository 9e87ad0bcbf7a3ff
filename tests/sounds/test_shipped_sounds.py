import numpy as np
import pytest
from edgeasc_export import augment
from edgeasc_export.bank import shipped_encoder
from household import is_one_run, room, smoke_alarm, times_on
from noises import RATE
from support import shared

from edgeasc import Engine
from edgeasc.inference.model_file import SHIPPED
from edgeasc.sources.file import read_mono

NAMES = "alarm baby_cry cat cough dog glass_break knock music running_water siren snore vacuum"


def sounds_in(samples):
    return {label for each in Engine().push(samples) for label in each.sounds}


def test_the_twelve_sounds_share_the_speech_models_encoder_and_stand_in_the_card(shipped):
    assert shipped.labels == tuple(NAMES.split())
    assert shipped.encoder == shipped_encoder()
    card = (SHIPPED / "sounds.md").read_text()
    assert "not a safety device" in card
    assert all(f"| `{label}` |" in card for label in shipped.labels)


def test_a_smoke_alarm_is_one_run_through_its_pauses(shipped):
    times = times_on(shipped, "alarm", room(4), smoke_alarm(20), room(15))
    assert is_one_run(times)
    assert 4 < times[0] <= 7
    assert 23 < times[-1] < 33


@pytest.mark.parametrize("exponent", [0, 1, 2])
def test_a_microphones_hiss_and_hum_are_no_sound(exponent):
    rng = np.random.default_rng(exponent)
    hiss = augment.at_level(augment.coloured_noise(10 * RATE, rng, exponent=exponent), -70)
    hum = augment.at_level(augment.mains_hum(10 * RATE, RATE, rng), -70)
    assert not sounds_in(np.concatenate([hiss, hiss + hum]))


def test_a_meeting_sets_off_no_sound():
    meetings = sorted(shared("corpus/meetings").glob("*.flac"))[:3]
    assert not sounds_in(np.concatenate([read_mono(each, RATE) for each in meetings]))


def test_a_bark_shows_within_a_second(shipped):
    bark = read_mono(shared("corpus/esc50/audio/1-100032-A-0.ogg"), RATE)
    onset = np.argmax(np.abs(bark) > 0.05) / RATE
    assert onset < times_on(shipped, "dog", bark / 10 + room(5))[0] <= onset + 1
