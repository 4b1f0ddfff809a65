import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from raykt.evaluate import cohort_sizes, volume_cohorts
from raykt.evaluate.cohorts import short_and_rest
from tests.evaluate.made_up import school_names, term


def sizes(lengths, **groups):
    found = cohort_sizes(term(lengths, np.random.default_rng(0), **groups)[0])
    return {name: [tuple(each.values()) for each in cohorts] for name, cohorts in found.items()}


@given(st.lists(st.integers(1, 60), min_size=1, max_size=200))
def test_equal_volumes_share_a_cohort_whose_label_is_its_range(lengths):
    lengths = np.array(lengths)
    index, labels = volume_cohorts(lengths)
    ranges = [(lengths[index == i].min(), lengths[index == i].max()) for i in range(len(labels))]
    assert len(labels) <= 10
    assert labels == [f"{low}" if low == high else f"{low}–{high}" for low, high in ranges]
    assert all(ranges[i][1] < ranges[i + 1][0] for i in range(len(ranges) - 1))


def test_distinct_volumes_give_ten_equal_cohorts():
    index, labels = volume_cohorts(np.arange(100, 0, -1))
    assert np.bincount(index).tolist() == [10] * 10
    assert (labels[0], index[0]) == ("1–10", 9)


@given(st.lists(st.integers(1, 60), min_size=1, max_size=30))
def test_every_attempt_is_in_one_cohort_of_each_cohorting(lengths):
    for cohorts in sizes(lengths, group_class=[str(i % 2) for i in range(len(lengths))]).values():
        assert sum(attempts for *_, attempts in cohorts) == sum(lengths)
        assert all(1 <= students <= len(lengths) for _, students, _ in cohorts)


def test_progress_and_step_bins():
    found = sizes([20, 2])
    assert found["progress"][0] == ("0–10%", 1, 2)
    assert found["progress"][4] == ("40–50%", 2, 3)
    assert found["progress"][9] == ("90–100%", 2, 3)
    assert found["step"] == [("1", 2, 2), ("2", 2, 2), ("3–5", 1, 3), ("6–10", 1, 5), ("11–20", 1, 10)]


def test_small_groups_are_pooled_without_their_names():
    found = sizes([1] * 34, group_school=school_names(10, 9, 3) + [None] * 12)
    assert found["group_school"] == [("(none)", 12, 12), ("school 0", 10, 10), ("(withheld)", 12, 12)]


@pytest.mark.parametrize(
    ("lengths", "labels"),
    [(range(1, 101), ["1–30", "31–100"]), ([1] * 2 + [9] * 18, ["1", "9"]), ([4] * 20, ["4"])],
)
def test_short_histories_are_the_lowest_cohorts_up_to_a_quarter(lengths, labels):
    assert short_and_rest(term(list(lengths), np.random.default_rng(0))[0]).labels == labels
