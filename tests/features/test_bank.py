import numpy as np
import pytest
from edgeasc_export.bank import SHIPPED_BANK, Bank, load_bank, make_bank, shipped_encoder
from hypothesis import given
from hypothesis import strategies as st
from toy_models import toy_encoder

from edgeasc import EdgeascError


@given(st.integers(0, 99), st.sampled_from([1e-3, 1, 1e3]), st.integers(1, 50))
def test_a_stored_bank_keeps_its_vectors_to_a_tenth_of_their_deviation(seed, scale, hops):
    rng = np.random.default_rng(seed)
    excerpts = rng.standard_t(3, (6, hops, 9)).astype(np.float32) * scale
    excerpts[..., -1] = rng.uniform(0.05, 1, (6, hops))
    names = list("aabbcc")
    bank = make_bank(toy_encoder(), excerpts, kinds=names, labels=names, groups=names)
    stored = Bank.from_bytes(bank.to_bytes())
    errors = np.abs(stored.vectors - bank.vectors)
    assert errors[:, :-1].max() <= 0.101 * bank.vectors[:, :-1].std()
    assert errors[:, -1].max() <= 0.026
    assert (stored.labels.tolist(), stored.groups.tolist()) == (names, [0, 0, 1, 1, 2, 2])


def test_the_shipped_bank_is_small_and_of_the_shipped_encoder():
    bank = load_bank(shipped_encoder())
    assert set(bank.kinds) == {"talk", "music", "television", "household", "place", "hiss", "tones"}
    assert SHIPPED_BANK.stat().st_size < 1.5e6


def test_a_bank_is_refused_for_another_encoder():
    with pytest.raises(EdgeascError, match="another encoder"):
        load_bank(toy_encoder())
