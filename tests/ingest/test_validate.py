"""Finding the inputs, and `raykt validate`."""

import gzip
import json

import pyarrow as pa
import pytest

from raykt.config import Config
from raykt.errors import InputError
from raykt.ingest import find_inputs, read_attempts
from raykt.store import Location
from tests.ingest.reading import write
from tests.support.cli import raykt, raykt_json

ATTEMPTS = "user_id,attempt_id,skill,is_correct\ns,1,a,1\ns,1,b,1\ns,2,a,0\nt,3,a,1\nt,4,a,maybe\n"
DIALOGUES = "".join(
    json.dumps({"attempt_id": name, "messages": [{"role": "user", "content": "hm"}]}) + "\n" for name in "19"
)


def test_validate_counts_a_term_in_the_store(store):
    (store / "input/T/attempts/day=1/a.csv.gz").write(gzip.compress(ATTEMPTS.encode()))
    (store / "input/T/attempts/_SUCCESS").write(b"")
    (store / "input/T/dialogues/d.jsonl").write(DIALOGUES.encode())
    result = raykt_json("validate", "--term", "T", "--store", store)
    assert [result[name] for name in ("attempts", "students", "correct", "dialogues")] == [3, 2, 2, 1]
    assert result["merged"] == {"another skill of one attempt": 1}
    assert result["set_aside"] == {"with an unreadable `correct`": 1, "dialogue: matching no attempt": 1}
    assert [(one["file"].rpartition("/")[2], one["row"]) for one in result["problems"]] == [
        ("a.csv.gz", 6),
        ("d.jsonl", 2),
    ]
    assert sum(cohort["students"] for cohort in result["cohorts"]["volume"]) == 2


def test_validate_shows_the_mapping_and_each_problem(tmp_path):
    shown = raykt("validate", "--attempts", write(tmp_path, "a.csv", ATTEMPTS), cwd=tmp_path).stdout
    for expected in ("3 attempts by 2 students", "student_id = user_id", "a.csv, row 6", "Cohorts by volume"):
        assert expected in shown
    assert [path.name for path in tmp_path.iterdir()] == ["a.csv"]


def test_validate_exits_2_on_bad_input(tmp_path):
    result = raykt("validate", "--json", "--attempts", write(tmp_path, "a.csv", "user_id,skill\n"), expect=2)
    assert "no `correct` column" in result.stderr
    assert "no `correct` column" in json.loads(result.stdout)["error"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "--term"),
        ({"term": "U"}, "Term U has no attempts"),
        ({"attempts": "gone.csv"}, "gone.csv does not exist"),
        ({"attempts": ""}, "--attempts is blank"),
        ({"term": "T", "dialogues": "markers"}, "holds no data file"),
    ],
)
def test_missing_inputs_are_explained(tmp_path, monkeypatch, settings, message):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, "raykt-store/input/T/attempts/a.csv", ATTEMPTS)
    write(tmp_path, "markers/_SUCCESS", "")
    assert find_inputs(Config(term="T")).dialogues == []
    with pytest.raises(InputError, match=message):
        find_inputs(Config(**settings))


def test_parquet_is_read_from_memory():
    location = Location("memory://ingest-test/attempts.parquet")
    location.write_table(
        pa.table({"student_id": pa.array(["s"]).dictionary_encode(), "skill_id": [3], "correct": [1]})
    )
    assert read_attempts(location.files(), Config().ingest).table["skill_id"].to_pylist() == ["3"]
    location.delete()


def test_validate_lists_unread_columns_but_no_key_that_could_be_words(tmp_path):
    attempts = write(tmp_path, "a.csv", "user_id,attempt_id,skill,correct,Hints used,score\ns,1,a,1,2,9\n")
    record = {"attempt_id": 1, "messages": [{"role": "user", "content": "hm"}], "model": "m"}
    write(tmp_path, "d/a.jsonl", [record | {"my brother is ill": "", "Maria": "hi"}])
    write(tmp_path, "d/b.csv", "attempt_id,role,content,Tutor name,my brother is ill\n1,user,so,x,y\n")
    arguments = "validate", "--attempts", attempts, "--dialogues", tmp_path / "d"
    result = raykt_json(*arguments)
    assert [file["unread_columns"] for file in result["files"] + result["dialogue_files"]] == [
        ["Hints used", "score"],
        ["model", "(column 4)", "(column 5)"],
        ["Tutor name", "(column 5)"],
    ]
    assert "unread: Hints used, score" in raykt(*arguments).stdout
