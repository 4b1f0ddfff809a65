import hashlib
import io
from itertools import count
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import raykt as api
from raykt.config import load_config
from raykt.forget import forget_student
from raykt.store import Location, Term, champion, read_history, run_damage

STUDENT = "pupil-4711"
FORMAT_2 = Location.of(Path(__file__).parents[1] / "store/format-2")


def own_files(store):
    return {
        path: file
        for file in store.files()
        if not (path := file.uri.removeprefix(f"{store}/")).startswith("input/")
    }


def holding(store, student, attempt_ids):
    """The files with the id, its hash or one of its attempts anywhere, even in an unused dictionary."""
    needles = [student.encode(), hashlib.blake2b(student.encode(), digest_size=8).digest()]
    needles += [each.encode() for each in attempt_ids]
    found = set()
    for path, file in own_files(store).items():
        content = path.encode() + file.read()
        if path.endswith(".parquet"):
            table, unpacked = pq.read_table(pa.BufferReader(file.read())), io.BytesIO()
            with pa.ipc.new_stream(unpacked, table.schema) as writer:
                writer.write_table(table)
            content += unpacked.getvalue()
        if any(needle in content for needle in needles):
            found.add(path)
    return found


def pupils_attempts(school):
    ids = pd.read_csv(f"{school}/input/2024F/attempts/{STUDENT}.csv")["attempt_id"]
    return list(ids[ids != "ragged"])


def champions_folder(store, name):
    term = Term(store, name)
    assert run_damage(term, champion(term).run_id) is None
    return term.runs / champion(term).run_id


def dialogue_ends(store, name="2024F"):
    """By attempt, through the scores' row numbers."""
    attempts, scores = read_history(champions_folder(store, name))
    ids = attempts["attempt_id"].take(scores["row"]).to_pylist()
    return dict(zip(ids, scores["ended_at"].to_pylist(), strict=True))


def cached(store):
    files = (store / "cache/scores").files()
    return {key for file in files for key in file.read_table()["key"].to_pylist()}


def remove_from_inputs(store):
    for file in (store / "input").files():
        if STUDENT in file.name:
            file.delete()


@pytest.mark.parametrize(
    ("store", "rows_are_gone"), [("folder", False), ("folder", True), ("s3", True)], indirect=["store"]
)
def test_nothing_of_the_student_is_left_and_all_else_is(school, store, copy_of, command, rows_are_gone):
    copy_of(school, store)
    attempt_ids, term = pupils_attempts(school), Term(store, "2024F")
    (term.work / "abc/shard").write(STUDENT.encode())
    (term.runs / "20240101T000000Z-0-0/left.bin").write(STUDENT.encode())
    (term.folder / "later.parquet").write_table(pa.table({"student_id": [STUDENT, "other"]}))
    move = term.pointer / "00000001.json"
    move.write_json(move.read_json() | {"reason": f"{STUDENT} was regraded."})
    if rows_are_gone:
        remove_from_inputs(store)
    names = {path.rpartition("/")[2] for path in holding(store, STUDENT, attempt_ids)}
    assert names >= {"manifest.json", "set_aside.csv", "students.safetensors", "attempts.parquet"}

    result, _ = command("forget", STUDENT, "--store", store, "--json")
    assert holding(store, STUDENT, attempt_ids) == set()
    assert result["terms"] == ["2024F", "2025S"] and result["in_inputs"] == ["2024F"] * (not rows_are_gone)
    # One score and one refusal go. "Thanks" is another student's too.
    assert result["cache_entries"] == 2 == len(cached(school)) - len(cached(store))
    for name in "2024F", "2025S":
        others = {key: end for key, end in dialogue_ends(school, name).items() if key not in attempt_ids}
        assert dialogue_ends(store, name) == others
    for path, file in own_files(school).items():
        if path.startswith("terms/") and path.endswith(".parquet") and "scores" not in path:
            before, after = file.read_table(), (store / path).read_table()
            rows = before.to_pylist()
            rows = [row for row in rows if row.get("student_id") != STUDENT]
            assert after.to_pylist() == [row for row in rows if row.get("attempt_id") not in attempt_ids], (
                path
            )
            assert after.schema.equals(before.schema, check_metadata=True)
    frame = pd.read_csv(f"{school}/input/2024F/attempts/all.csv").head(60)
    for name in "2024F", "2025S":
        before, after = (api.load(name, each.uri).predict(frame, pd.DataFrame()) for each in (school, store))
        pd.testing.assert_frame_equal(before, after)


def test_an_unknown_id_changes_nothing_and_says_so(school, command, tmp_path):
    before = school.files()
    assert "found nowhere" in command("forget", "pupil-471", "--store", school)[1]
    assert school.files() == before
    assert "no raykt store" in command("forget", STUDENT, "--store", tmp_path / "typo", expect=2)[1]


def test_a_student_who_was_only_extracted_and_then_removed(school, copy_of, new_folder, command):
    store = copy_of(school, new_folder())
    remove_from_inputs(store)
    for path in "2025S", "2024F/runs", "2024F/current", "2024F/champion":
        (store / "terms" / path).delete()
    assert "Add --unclaimed" in command("forget", STUDENT, "--store", store)[1]
    assert holding(store, STUDENT, pupils_attempts(school))
    result, _ = command("forget", STUDENT, "--store", store, "--unclaimed", "--json")
    assert result["cache_entries"] == 2 and not holding(store, STUDENT, pupils_attempts(school))


def test_a_kill_at_any_write_leaves_sound_champions_and_a_rerun_finishes(
    school, copy_of, new_folder, monkeypatch
):
    attempt_ids, ends, put = pupils_attempts(school), dialogue_ends(school), Location._put
    for fatal_write in count():
        store, writes = copy_of(school, new_folder()), count()
        remove_from_inputs(store)
        config = load_config(flags={"store": store.uri})

        def dying(*arguments, fatal_write=fatal_write, writes=writes, **options):
            put(*arguments, **options)
            if next(writes) == fatal_write:
                raise KeyboardInterrupt

        with monkeypatch.context() as patch:
            patch.setattr(Location, "_put", dying)
            try:
                forget_student(STUDENT, config)
                break
            except KeyboardInterrupt:
                pass
        for name in "2024F", "2025S":
            assert dialogue_ends(store, name).items() <= ends.items()
        forget_student(STUDENT, config)
        assert holding(store, STUDENT, attempt_ids) == set()
        assert len(dialogue_ends(store)) == len(ends) - 2 and len(cached(store)) == len(cached(school)) - 2
        assert not [path for path in own_files(store) if "new-scores" in path or "pending" in path]
    assert fatal_write > 15


def test_what_cannot_be_read_is_named_and_finished_later(school, copy_of, new_folder, command):
    store = copy_of(school, new_folder())
    remove_from_inputs(store)
    table, export = store / "terms/2024F/current/mastery.parquet", store / "input/2024F/attempts/bad.csv"
    table.write(table.read()[:-20])
    export.write(b"no,known,column\n1,2,3\n")
    _, said = command("forget", STUDENT, "--store", store, expect=1)
    assert table.uri in said and "inputs of term 2024F cannot be read" in said
    assert cached(store) == cached(school)
    table.delete()
    export.delete()
    assert command("forget", STUDENT, "--store", store, "--json")[0]["cache_entries"] == 2


def test_a_format_2_run_keeps_working(store, copy_of, command):
    copy_of(FORMAT_2, store)
    frame = pd.read_csv(f"{FORMAT_2}/input/T/attempts/synthetic-0000.csv")
    talked = pd.read_json(f"{FORMAT_2}/input/T/dialogues/synthetic-0000.jsonl", lines=True)["attempt_id"]
    student = frame.set_index("attempt_id")["student_id"][talked.iloc[-1]]  # its id begins no other's
    is_own = frame["student_id"] == student
    assert len(holding(store, student, [])) == 3
    result, _ = command("forget", student, "--store", store, "--json")
    assert holding(store, student, []) == set() and result["cache_entries"] > 0
    before, after = (
        api.load("T", each.uri).predict(frame[~is_own], pd.DataFrame()) for each in (FORMAT_2, store)
    )
    pd.testing.assert_frame_equal(before, after)
