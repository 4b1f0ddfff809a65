"""One row for each attempt, in the order of practice, however the export is cut up."""

import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from raykt.errors import InputError
from tests.ingest.reading import column, listed, read, write

HEADER = "student_id,attempt_id,item_id,skill_id,correct,timestamp\n"
NO_IDS = "student_id,item_id,skill_id,correct,timestamp\n"
UNTIMED = "student_id,skill_id,correct\n"

attempts = st.lists(
    st.tuples(
        st.sampled_from("ab9"), st.sets(st.sampled_from("xyz"), min_size=1), st.booleans(), st.integers(1, 3)
    ),
    min_size=1,
    max_size=14,
)


def history(count):
    return "".join(f"s{n % 3},k{n % 5},{n * n % 7 % 2}\n" for n in range(count))


@given(attempts, st.randoms())
def test_shuffled_repeated_and_split_rows_give_what_a_plain_sort_does(tmp_path_factory, made, random):
    lines = [
        f"{student},{n},i,{skill},{correct},{time}\n"
        for n, (student, skills, correct, time) in enumerate(made)
        for skill in sorted(skills)
    ]
    lines += random.choices(lines, k=3)
    random.shuffle(lines)
    folder, cut = tmp_path_factory.mktemp("order"), random.randrange(len(lines))
    write(folder, "a.csv", HEADER + "".join(lines[:cut]))
    write(folder, "b.csv", HEADER + "".join(lines[cut:]))
    result = read(folder)
    order = sorted(range(len(made)), key=lambda n: (made[n][0], made[n][3], n))
    assert column(result, "attempt_id") == [str(n) for n in order]
    assert column(result, "skill_id") == ["~~".join(sorted(made[n][1])) for n in order]
    assert column(result, "correct") == [made[n][2] for n in order]
    assert result.table["skill_id"].chunk(0).dictionary.to_pylist() == sorted(set(column(result, "skill_id")))
    assert result.summary["rows"] == len(lines)


@given(attempts, st.booleans())
def test_derived_ids_and_order_ignore_outcomes_and_later_rows(tmp_path_factory, made, timed):
    def ids(rows, grade):
        lines = [
            f"{s},i{n % 2},{min(k)},{grade(c)},{t * 86400 * timed}\n" for n, (s, k, c, t) in enumerate(rows)
        ]
        return column(
            read(write(tmp_path_factory.mktemp("ids"), "a.csv", NO_IDS + "".join(lines))), "attempt_id"
        )

    tonight = ids(made, int)
    assert tonight == ids(made, lambda correct: 1)
    assert len(set(tonight)) == len(made)
    assert set(tonight) < set(ids([*made, ("0", {"w"}, True, 2), ("a", {"x"}, True, 1)], int))


def test_rows_that_conflict_are_all_named(attempts_of):
    sound = "".join(f"s,{n},i,k,1,{n}\n" for n in range(1, 20))
    result = attempts_of(HEADER + "s,x,i,k,1,5\n" + sound + "s,x,i,k,0,5\nt,1,i,k,1,1\n")
    assert [(row, reason.split("`")[1]) for row, reason in listed(result)] == [
        (2, "correct"),
        (3, "student_id"),
        (22, "correct"),
        (23, "student_id"),
    ]
    assert len(result.table) == 18


def test_ids_that_restart_for_each_student_get_their_cure(attempts_of):
    content = HEADER + "s,1,i,k,1,1\nt,1,i,k,1,1\n"
    with pytest.raises(InputError, match=r"row 2, row 3.*attempt_id=null"):
        attempts_of(content)
    assert len(attempts_of(content, columns={"attempt_id": None}).table) == 2


@pytest.mark.parametrize(
    ("rows", "skills"),
    [
        (["i,a,1,1700000001", "i,a,1,1700000002"], ["a", "a"]),  # two tries
        (["i,a,0,1700000001", "i,a,1,1700000001"], ["a", "a"]),
        (["i,a,1,2024-01-01 10:01", "i,a,1,2024-01-01 10:01"], ["a", "a"]),  # within a minute
        (["i,a,1,2024-01-01", "i,b,1,2024-01-01"], ["a", "b"]),
        ([",a,1,1700000001", ",a,1,1700000001"], ["a", "a"]),  # a quiz, handed in whole
        (["i,a,1,1700000001", "i,a,1,1700000001"], ["a"]),
        (["i,a,1,1700000001", "i,b,1,1700000001"], ["a~~b"]),
    ],
)
def test_rows_with_no_ids_merge_only_where_the_clock_shows_one_attempt(attempts_of, rows, skills):
    assert column(attempts_of(NO_IDS + "".join(f"s,{row}\n" for row in rows)), "skill_id") == skills


def test_overlapping_exports_with_no_ids_count_once(tmp_path):
    lines = [f"s,i,k,{n % 2},2024-01-0{1 + n // 2}\n" for n in range(8)]
    whole = read(write(tmp_path, "whole.csv", NO_IDS + "".join(lines)))
    write(tmp_path, "parts/1.csv", NO_IDS + "".join(lines[:6]))
    write(tmp_path, "parts/2.csv", NO_IDS + "".join(lines[2:]))
    assert read(tmp_path / "parts").table == whole.table


@pytest.mark.parametrize(
    "files",
    [
        [UNTIMED + history(40)] * 2,
        [UNTIMED + history(40), gzip.compress((UNTIMED + history(40)).encode(), mtime=0)],
        [UNTIMED + history(25), UNTIMED + history(40)],
        [(UNTIMED + history(40)) * 2],
    ],
)
def test_an_export_with_no_ids_or_times_counts_once_when_delivered_again(attempts_of, tmp_path, files):
    for number, content in enumerate(files):
        write(tmp_path, f"again/{number}.csv", content)
    result = read(tmp_path / "again")
    assert result.table == attempts_of(UNTIMED + history(40)).table
    assert result.summary["merged"]["repeated row"] >= 25


def test_a_folder_is_read_in_natural_order_and_its_files_may_differ(tmp_path):
    write(tmp_path, "part-10.csv", "correct,skill,user_id,aux_hints,split\n0,late,s,2,Dev\n")
    write(tmp_path, "part-9.jsonl", [{"student_id": "s", "skill_id": None, "correct": True}])
    for name in ("_SUCCESS", ".part-9.crc", "part-11.csv"):
        write(tmp_path, name, "" if name.endswith("csv") else "no table")
    result = read(tmp_path)
    assert column(result, "skill_id") == ["(no skill)", "late"]
    assert (column(result, "aux_hints"), column(result, "split")) == ([None, 2], ["validation"] * 2)
    assert "part-11.csv has no rows" in result.summary["notes"][0]


def test_an_untimed_row_follows_the_row_before_it(attempts_of):
    result = attempts_of(HEADER + "s,z,i,k,1,\ns,b,i,k,1,20\ns,a,i,k,1,\ns,c,i,k,1,10\ns,d,i,k,1,30\n")
    assert column(result, "attempt_id") == list("zcbad")


def test_questions_follow_attempts_and_map_back_to_the_given_rows(attempts_of):
    content = "note,student_id,skill_id,correct,timestamp\n"
    content += "q,t,k,,\nq,t,k,,\na,t,k,1,20\nbad,,k,1,\nearly,t,k,,10\ntied,t,k,,20\nb,s,k,0,\n"
    result = attempts_of(content, questions=True)
    assert result.given["note"].to_pylist() == ["q", "q", "a", "bad", "early", "tied", "b"]
    assert result.given_row.tolist() == [4, 5, 2, -1, 1, 3, 0]
    assert column(result, "correct") == [0, None, 1, None, None, None]
    assert len(set(column(result, "attempt_id"))) == 6


def test_questions_merge_only_by_attempt_id_and_need_no_correct_column(tmp_path):
    for name in ("a.csv", "b.csv"):
        write(tmp_path, name, f"student_id,skill_id,attempt_id\ns,k,\ns,{name},q\n")
    result = read(tmp_path, questions=True)
    assert result.given_row.tolist() == [0, 1, 2, 1]
    assert column(result, "skill_id") == ["k", "a.csv~~b.csv", "k"]
