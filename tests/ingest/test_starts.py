"""A time is taken for an attempt's start only where something shows that it is one."""

import numpy as np
import pytest

from tests.ingest.reading import column, read, write
from tests.ingest.test_formats import STEPS

RNG = np.random.default_rng(0)
SAVED = 1_700_000_000 + 200 * np.arange(60)
TOOK = RNG.integers(4, 90, 60)
CORRECT = (RNG.random(60) < 0.3).astype(int)


def export(**columns):
    columns = {"student_id": ["s"] * 60, "skill_id": ["k"] * 60, "correct": CORRECT} | columns
    return "\n".join(",".join(map(str, row)) for row in [columns, *zip(*columns.values(), strict=True)])


def flags(result):
    return result.table.to_pydict().get("start_known")


@pytest.mark.parametrize(
    "columns",
    [
        {"timestamp": SAVED},
        {"start_time": SAVED},
        {"created_at": SAVED, "response_time_s": TOOK},
        {"ended_at": SAVED, "response_time_s": TOOK},
        {"timestamp": SAVED, "ended_at": SAVED},
        {"timestamp": SAVED, "ended_at": SAVED + RNG.random(60) * 2},  # saved again a moment later
        {"timestamp": SAVED, "ended_at": SAVED + 3600},  # in two zones
        {"timestamp": SAVED, "ended_at": SAVED + TOOK * (1 - CORRECT)},  # the first answer and the last
        {"timestamp": SAVED, "ended_at": SAVED + TOOK // 10 + 2, "response_time_s": TOOK},  # graded later
    ],
)
def test_times_that_may_be_stamped_at_the_answer_are_not_known_starts(attempts_of, columns):
    result = attempts_of(export(**columns))
    assert flags(result) is None
    setting_is_named = any("ingest.timestamp_is_start" in note for note in result.summary["notes"])
    assert setting_is_named == (set(columns) != {"ended_at", "response_time_s"})  # where it could help


def test_ends_show_the_starts_of_a_whole_file_whatever_one_row_took(attempts_of):
    ends = [SAVED[0] - TOOK[0], "", *SAVED[2:]]
    result = attempts_of(export(created_at=SAVED - TOOK, submitted_at=ends))
    assert flags(result) == [True] * 60
    assert column(result, "timestamp") == list(SAVED - TOOK)
    assert column(result, "ended_at") == [end or None for end in ends]
    assert not result.summary["notes"]


def test_the_setting_decides_but_never_for_a_derived_start(attempts_of):
    assert flags(attempts_of(export(timestamp=SAVED), timestamp_is_start=True)) == [True] * 60
    assert not flags(attempts_of(export(timestamp=SAVED - TOOK, ended_at=SAVED), timestamp_is_start=False))
    assert not flags(attempts_of(export(ended_at=SAVED, response_time_s=TOOK), timestamp_is_start=True))


def test_datashop_s_first_transaction_is_no_start(attempts_of):
    assert flags(attempts_of(STEPS)) == [True, False, True]
    assert not flags(attempts_of(STEPS, columns={"timestamp": "First Transaction Time"}))


def test_each_file_is_judged_alone_and_questions_go_with_the_attempts(tmp_path):
    write(tmp_path, "a.csv", export(timestamp=SAVED - TOOK, ended_at=SAVED))
    write(tmp_path, "b.csv", export(student_id=["t"] * 60, timestamp=SAVED))
    write(tmp_path, "c.csv", "student_id,skill_id,timestamp\ns,k,1800000000\n")
    assert flags(read(tmp_path, questions=True)) == [True] * 61 + [False] * 60
