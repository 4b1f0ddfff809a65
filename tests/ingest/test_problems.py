"""Nothing is dropped unseen, and bad input is refused with its place and its cure."""

import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from raykt.errors import InputError
from tests.ingest.reading import column, listed, read, write

HEADER = "student_id,skill_id,correct,timestamp\n"


def sound(count):
    return "".join(f"s{n % 7},k,{n % 2},{1_700_000_000 + n}\n" for n in range(count))


def test_each_row_set_aside_has_its_place_and_reason(attempts_of):
    bad = ",k,1,\ns,k,maybe,\n\ns,k,2,\ns,k,1,soon\ns,k,1\ns,k,1,,x\ns,k,,\n"
    result = attempts_of("Title\n" + HEADER + bad + sound(30))
    assert listed(result) == [
        (3, "with no student"),
        (4, "with an unreadable `correct`"),
        (6, "with an unreadable `correct`"),
        (7, "with an unreadable time"),
        (8, "not as many cells as the header has"),
        (9, "not as many cells as the header has"),
        (10, "not graded"),
    ]
    assert (result.summary["attempts"], result.summary["rows"]) == (30, 37)
    assert (
        column(result, "student_id")[0] == "s0" == result.table["student_id"].chunk(0).dictionary[0].as_py()
    )


def test_faults_past_the_budget_end_the_run_but_ungraded_rows_do_not(attempts_of):
    faulty = HEADER + sound(200) + "s,k,maybe,\n" * 11
    with pytest.raises(
        InputError, match=r"(?s)11 of 211.*max_set_aside_share.*attempts.csv, row 202.*1 or 0"
    ):
        attempts_of(faulty)
    assert len(attempts_of(faulty, max_set_aside_share=0.1).table) == 200
    assert len(attempts_of(HEADER + sound(20) + "s,k,,\n" * 100).table) == 20
    with pytest.raises(InputError, match="1 of 201"):
        attempts_of(HEADER + sound(200) + "s,k,maybe,\n", max_set_aside_share=0)


def test_an_unreadable_measure_costs_only_its_value(attempts_of):
    content = "student_id,skill_id,correct,response_time_s\n" + "s,k,1,2\n" * 5 + "s,k,0,#DIV/0!\ns,k,0,-4\n"
    result = attempts_of(content)
    assert column(result, "response_time_s") == [2] * 5 + [None] * 2
    assert "row 7" in result.summary["notes"][0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (HEADER, "is empty"),
        ("student_id,item_id,correct\ns,i,1\n", "no `skill_id` column.*ingest.columns.skill_id"),
        ("student_id,skill_id,correct,correct\ns,k,1,0\n", "two columns named `correct`"),
        (HEADER + "s,k,,\n", "no graded attempts"),
        ("student_id,skill_id,correct,time\ns,k,1,12\n", "row 2.*how long it took"),
        ("student_id,skill_id,correct,split\ns,k,1,train\ns,k,1,test\n", "row 3: `split` differs.*row 2"),
        ("student_id,skill_id,correct,split\ns,k,1,3\n", "row 2.*split '3' is unknown"),
        ("student_id,skill_id,correct,aux_mood\ns,k,1,calm\n", "row 2.*not plain numbers"),
        (gzip.compress((HEADER + sound(999)).encode(), mtime=0)[:-30], "cut short"),
        (b"PAR1 and nothing more", "damaged"),
        (b"PK\x03\x04", "workbook"),
        (HEADER + "s,k,1,\n" + "x" * 2**21, "row 3: longer than ingest.max_line_mb"),
        ("x" * 2**21, "row 1: longer than ingest.max_line_mb"),
        ('{"student_id": ' + "[" * 70 + "]" * 70 + "}\n", "row 1: JSON nested"),
        ("[" * 100_000, "row 1: JSON nested"),
        ('[{"student_id": "s", "skill_id": "k", "correct": 1},\n', "row 2: not a valid JSON"),
    ],
    ids=lambda value: value[:24],
)
def test_a_file_that_cannot_be_used_is_named_with_the_cause(attempts_of, content, message):
    with pytest.raises(InputError, match=message) as error:
        attempts_of(content, max_line_mb=1)
    assert "attempts.csv" in str(error.value)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"columns": {"Learner": "student_id"}}, "no column `Learner`"),
        ({"columns": {"item_id": "Task"}}, "no column `Task`"),
        ({"format": "ednet"}, "Choose from"),
        ({"format": "kdd-cup"}, "not in the kdd-cup format"),
    ],
)
def test_a_setting_that_does_not_fit_is_refused(attempts_of, settings, message):
    with pytest.raises(InputError, match=message):
        attempts_of(HEADER + sound(3), **settings)


@given(
    st.lists(
        st.sampled_from([*'s1,,,0.5"\n\n;\t{}[]:é', "2024-01-02", "1/2/24 3:04", "~~", "1e999"]), max_size=40
    )
)
def test_no_text_gives_anything_but_a_table_or_a_message(tmp_path_factory, pieces):
    path = write(tmp_path_factory.mktemp("any"), "a.csv", HEADER + sound(9) + "".join(pieces))
    try:
        assert len(read(path).table) >= 9
    except InputError as error:
        assert "a.csv" in str(error)
