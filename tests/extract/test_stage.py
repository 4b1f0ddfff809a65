import subprocess
import sys
import time
from pathlib import Path

import pyarrow as pa
import pytest

from raykt.errors import InputError, RayktError
from raykt.extract import attempt_features, stage
from raykt.store import Location
from tests.extract.support import SECRET, counts, expected, numbered
from tests.support.environment import ROOT


def test_a_second_run_scores_nothing_and_loads_no_model(term, judge, store):
    term.store = store.uri
    first = term.write(numbered(100)).extract(judge)
    second = term.extract(judge, where="ray")
    assert (counts(first), counts(second)) == ((100, 0, 0), (0, 100, 0))
    assert first.scores["mastery"].to_pylist() == expected(numbered(100))
    assert second.scores.equals(first.scores)
    assert len(judge.notes("loads")) == 1

    assert counts(term.write(numbered(101)).extract(judge)) == (1, 100, 0)
    assert sorted(judge.notes("seen")) == sorted(numbered(101))
    for file in store.files():
        assert SECRET not in str(file.read_table().to_pylist())


def test_the_key_is_what_the_judge_sees(term, judge):
    assert counts(term.write(["same", "same", "other"]).extract(judge)) == (3, 0, 0)
    assert judge.notes("seen") == ["same", "other"]
    assert counts(term.write(["other", "same"], correct=0).extract(judge)) == (0, 2, 0)
    assert counts(term.write(["same"], problem="What is 5 x 5?").extract(judge)) == (1, 0, 0)
    assert counts(term.extract(judge.model_copy(update={"mode": "merged"}))) == (1, 0, 0)


def test_the_order_of_the_input_changes_nothing(term, judge):
    dialogues = [(f"a{n % 5}", text) for n, text in enumerate(numbered(20))]
    term.write(numbered(5)).write_dialogues(dialogues)
    forward = term.extract(judge, cache=False)
    term.write_dialogues(dialogues[::-1])
    assert term.extract(judge, cache=False).scores.equals(forward.scores)
    assert forward.scores.schema.types == [pa.int64(), pa.float64(), *[pa.float32()] * 6]


def test_with_the_cache_off_the_store_is_read_and_not_written(term, judge):
    term.write(numbered(3)).extract(judge)
    before = Location.of(term.store).files()
    assert counts(term.write(numbered(5)).extract(judge, where="auto", cache=False)) == (2, 3, 0)
    assert Location.of(term.store).files() == before


def test_empty_huge_and_malformed_dialogues_do_not_end_the_job(term, judge):
    term.write([*numbered(300), "long " * 100_000 + "the end", "", "half \ud83d"])
    with (term.folder / "dialogues.jsonl").open("a") as file:
        file.write('{"attempt_id": "a1", "messages": []}\n{"attempt_id": "a2", "messages": [{"ro\n')
    for summary in (term.extract(judge).summary, term.extract(judge).summary):
        assert (summary["shortened"], summary["failed"]) == (1, 0)
        assert summary["scored"] + summary["reused"] == summary["dialogues"] >= 301
    assert any(words.endswith("the end") for words in judge.notes("seen"))


def test_failures_are_retried_counted_missing_and_not_cached(term, judge, capsys):
    words = [*numbered(3), f"raise {SECRET}", "raise once", "nan", *numbered(4, 3)]
    result = term.write(words).extract(judge, max_failed_share=0.2, retries=2)
    assert counts(result) == (8, 0, 2)
    assert result.scores["row"].to_pylist() == [0, 1, 2, 4, 6, 7, 8, 9]
    assert judge.notes("seen").count(words[3]) == 3 + 3  # in batches of 8, 4 and 2, and then alone
    assert SECRET not in str(result.summary) + capsys.readouterr().err
    assert counts(term.extract(judge, max_failed_share=0.2)) == (0, 8, 2)


def test_past_the_error_budget_the_run_stops_and_keeps_its_scores(term, judge):
    term.write([*numbered(6), f"raise {SECRET}", "nan", *numbered(92, 6)])
    with pytest.raises(RayktError, match=r"2 of 100 dialogues failed.*max_failed_share") as caught:
        term.extract(judge)
    assert SECRET not in str(caught.value)
    assert counts(term.extract(judge, max_failed_share=0.02)) == (92, 6, 2)


def test_a_broken_engine_ends_the_run_whatever_the_budget(term, judge):
    with pytest.raises(RayktError, match="stopped working"):
        term.write([*numbered(8), "break once", *numbered(50, 8)]).extract(judge, max_failed_share=1)
    assert counts(term.extract(judge)) == (51, 8, 0)


def test_a_file_replaced_between_the_passes_spoils_no_score(term, judge, monkeypatch):
    words = numbered(20)
    replaced = words[:10] + words[:9:-1]
    index_dialogues = stage.index_dialogues
    monkeypatch.setattr(
        stage, "index_dialogues", lambda *args: (index_dialogues(*args), term.write(replaced))[0]
    )
    with pytest.raises(RayktError, match=r"dialogues\.jsonl changed while"):
        term.write(words).extract(judge)
    monkeypatch.undo()
    assert term.extract(judge).scores["mastery"].to_pylist() == expected(replaced)


def test_a_killed_run_keeps_what_it_had_saved(term, judge):
    term.write([f"slow {n}" for n in range(2000)])
    script = f"""
from tests.extract.support import *
import raykt.extract.sheet
raykt.extract.sheet.SAVE_EVERY_S = 0.1
judge = make_judge(FaultyJudge, revision={judge.revision!r})
TermFiles(Path({str(term.folder)!r}), {term.store!r}).extract(judge)
"""
    with subprocess.Popen([sys.executable, "-c", script], cwd=ROOT) as process:
        while len(judge.notes("seen")) < 20 and process.poll() is None:
            time.sleep(0.05)
        process.kill()
    seen = judge.notes("seen")
    scored, reused, _ = counts(term.write(seen).extract(judge))
    assert reused >= 16
    assert scored <= 8


def test_a_judge_from_another_release_is_refused(term, judge):
    with pytest.raises(InputError, match="another release"):
        term.write(["hello"]).extract(judge.model_copy(update={"version": 0}))
    assert not Path(term.store).exists()


def test_an_attempt_gets_its_dialogues_mean_or_the_neutral_values():
    scores = pa.table(
        {"row": [1, 1], "ended_at": [None, 1.0], "confusion": [0.25, 0.75], "mastery": [1.0, 0.5]}
    )
    assert attempt_features(pa.table({"attempt_id": ["a", "b"]}), scores).to_pydict() == {
        "attempt_id": ["a", "b"],
        "has_dialogue": [False, True],
        "confusion": [0, 0.5],
        "mastery": [0.5, 0.75],
    }


def test_a_term_with_no_matching_dialogue_gives_an_empty_table(term, judge):
    term.write(["hello"])
    result = stage.extract([], pa.table({"attempt_id": ["a"]}), term.config(), judge=judge)
    assert (len(result.scores), counts(result), judge.notes("loads")) == (0, (0, 0, 0), [])
    assert attempt_features(pa.table({"attempt_id": ["a"]}), result.scores)["mastery"].to_pylist() == [0.5]
