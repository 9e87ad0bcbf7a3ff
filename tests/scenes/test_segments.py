import numpy as np
import pytest
from edgeasc_export.features import Example, Features, View
from edgeasc_export.scenes.pools import draw_pools
from edgeasc_export.scenes.segments import make_segments
from hypothesis import given
from hypothesis import strategies as st
from toy_models import toy_encoder

VIEW = View(features=toy_encoder())


def example(label, group, hops, number=0, copies=0):
    """Each row holds the example's number and its own hop."""
    rows = np.column_stack((np.full(hops, number), np.arange(hops))).astype(np.float32)
    features = Features(values={VIEW.key: rows}, power=np.ones(hops), sounding=np.ones(hops, bool))
    return Example(label, group, features, (features,) * copies)


def test_the_folds_of_a_single_recording_are_stretches_two_seconds_apart():
    segments = make_segments([example("hall", "1", 480), example("shed", "2", 480)], [VIEW])
    assert segments.split_by_time == ["hall", "shed"]
    hall = segments.labels == 0
    hops, folds = segments[VIEW][hall, 1], segments.folds[hall]
    order = hops.argsort()
    assert np.diff(hops[order])[np.diff(folds[order]) != 0] - 1 == pytest.approx([8] * 4, abs=1)


@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(1, 200)), min_size=1, max_size=12),
    st.integers(0, 2),
    st.sampled_from([0.5, 3, 30]),
)
def test_no_pool_mixes_labels_or_folds_and_no_group_is_parted(recordings, copies, seconds):
    listed = [("a", "9", 40), ("b", "8", 4), *(("a", str(g), hops) for g, hops in recordings)]
    examples = [example(*each, number, copies) for number, each in enumerate(listed)]
    segments = make_segments(examples, [VIEW])
    groups = np.array([group for _, group, _ in listed])[segments[VIEW][:, 0].astype(int)]
    for group in set(groups) - {"8"}:
        assert len(set(segments.folds[groups == group])) == 1
    totals = np.bincount(segments.labels, segments.weights)
    assert totals[0] == pytest.approx(totals[1])

    pools = draw_pools(segments, seconds=seconds, most=100, seed=0)
    assert set(segments.labels[pools.starts[pools.full]]) == {0, 1}
    for start, stop, full in zip(pools.starts, pools.stops, pools.full, strict=True):
        assert 0 < stop - start < 4 * seconds
        assert (
            len({*zip(segments.labels[start:stop], segments.folds[start:stop], strict=True)}) == 1
        )
        assert not full or segments.unaltered[start:stop].all()
