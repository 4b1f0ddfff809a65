"""A question stands after the attempts that had ended when it was asked, and changes no other row."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.ingest.reading import column, listed, read, write
from tests.ingest.test_order import UNTIMED, history

HEADER = "student_id,attempt_id,item_id,skill_id,correct,timestamp,ended_at,response_time_s,order\n"

times = st.sampled_from(["", *range(1_700_000_040, 1_700_000_400, 60), 1_700_000_107])
rows = st.tuples(
    st.sampled_from("ab"),
    st.sampled_from("xy"),
    st.sampled_from(["", "", 0, 1]),
    times,
    times,
    st.sampled_from(["", 5, 90]),
    st.sampled_from(["", "", 1, 2]),
)


@given(st.lists(st.tuples(rows, st.booleans()), max_size=12), st.booleans(), st.sampled_from([None, True]))
def test_removing_questions_changes_no_other_row(tmp_path_factory, made, with_ids, declared):
    def table(numbers):
        lines = [HEADER, "z,z,i,k,1,,,,\n"]
        for n in numbers:
            student, skill, correct, *rest = made[n][0]
            item = "i" if correct != "" else f"question {n}"
            lines.append(
                ",".join(map(str, [student, n if with_ids else "", item, skill, correct, *rest])) + "\n"
            )
        path = write(tmp_path_factory.mktemp("questions"), "a.csv", "".join(lines))
        result = read(path, questions=True, timestamp_is_start=declared, max_set_aside_share=1).table
        return [{name: v for name, v in row.items() if v not in (None, False)} for row in result.to_pylist()]

    removed = [n for n, (row, remove) in enumerate(made) if remove and row[2] == ""]
    others = [
        row for row in table(range(len(made))) if row["item_id"] not in [f"question {n}" for n in removed]
    ]
    assert table([n for n in range(len(made)) if n not in removed]) == others


@pytest.mark.parametrize(
    ("attempts", "settings", "expected"),
    [
        (["a,i,k,1,100,160,,", "b,i,k,1,200,230,,"], {}, "qarsb"),
        (["a,i,k,1,,160,60,", "b,i,k,1,,230,30,"], {}, "qarsb"),
        (["a,i,k,1,100,,60,", "b,i,k,1,200,,30,"], {"timestamp_is_start": True}, "qarsb"),
        (["a,i,k,1,100,,60,", "b,i,k,1,200,,30,"], {}, "aqrbs"),  # saved at 100 and 200
        (["a,i,k,1,100,300,,", "b,i,k,1,110,120,,"], {}, "qrsab"),
    ],
)
def test_a_question_precedes_an_attempt_that_had_not_ended(attempts_of, attempts, settings, expected):
    lines = [*attempts, "q,i,k,,130,,,", "r,i,k,,160,,,", "s,i,k,,229,,,"]
    result = attempts_of(HEADER + "".join(f"s,{line}\n" for line in lines), questions=True, **settings)
    assert "".join(column(result, "attempt_id")) == expected


@pytest.mark.parametrize("time", ["", "2024-09-13"])
def test_order_places_a_question_where_the_time_does_not(attempts_of, time):
    lines = [f"s,{name},i,k,{correct},{time},,,{order}\n" for name, correct, order in ("b13", "a01")]
    lines += [f"s,r,i,k,,{time},,,\n", f"s,q,i,k,,{time},,,2\n"]
    assert column(attempts_of(HEADER + "".join(lines), questions=True), "attempt_id") == list("aqbr")


def test_a_question_with_an_attempt_s_id_leaves_the_attempt_as_it_was(attempts_of):
    attempts = HEADER + "".join(f"s,{name},i,k,1,100,,,\n" for name in "abc")
    result = attempts_of(attempts + "s,a,i,other,,50,,,\nt,b,i,k,,50,,,\n", questions=True)
    assert result.table == attempts_of(attempts).table
    assert result.given_row.tolist() == [0, 1, 2, 0, -1]
    assert listed(result) == [(6, "in conflict: a question has the id of another attempt")]


def test_a_question_does_not_make_a_repeated_export_count_twice(attempts_of):
    result = attempts_of(UNTIMED + history(40) * 2 + "s0,k0,\n", questions=True)
    assert len(result.table) == 41
