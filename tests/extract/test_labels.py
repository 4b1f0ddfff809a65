import numpy as np
import pyarrow as pa
import pytest
from sklearn.metrics import roc_auc_score

from raykt.errors import InputError
from raykt.extract import agreement, read_labels
from raykt.store import Location

ITEMS = ["confusion", "mastery"]
ATTEMPTS = pa.table({"attempt_id": ["007", "NA", "c"]})


def read(tmp_path, text, columns=None, encoding="utf-8"):
    (tmp_path / "labels.csv").write_bytes(text.encode(encoding))
    return read_labels(Location.of(tmp_path / "labels.csv"), ATTEMPTS, ITEMS, columns or {})


@pytest.mark.parametrize(("mark", "encoding"), [(",", "utf-8-sig"), (";", "cp1252"), ("\t", "utf-16")])
def test_labels_as_a_spreadsheet_saves_them(tmp_path, mark, encoding):
    text = 'Révisé\r\nAttempt ID, Mastery,lost,notes\r\nNA,TRUE,,"a, b"\r\n007,0,Yes\r\nNA,,\r\n,,,\r\n'
    labels = read(tmp_path, text.replace(",", mark), {"confusion": "lost"}, encoding)
    np.testing.assert_array_equal(labels["mastery"], [0, 1, np.nan])
    np.testing.assert_array_equal(labels["confusion"], [1, np.nan, np.nan])


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        ("", {}, "one column `attempt_id`"),
        ("attempt_id,solved\nc,1", {}, "--label-column ITEM=COLUMN"),
        ("attempt_id,solved\nc,1", {"mastry": "solved"}, "Did you mean `mastery`"),
        ("attempt_id,solved\nc,1", {"mastery": "done"}, "one column `done`"),
        ("attempt_id,mastery\nc,1\n7,1", {}, "row 3: no attempt"),
        ("attempt_id,mastery,mastery\nc,1,0", {}, "two columns named `mastery`"),
        ("attempt_id,mastery\nc,4", {}, "row 2: `mastery` must be"),
        ("attempt_id,mastery\nc,1\nc,0", {}, "row 3: an earlier row"),
    ],
)
def test_bad_labels_name_the_place(tmp_path, text, columns, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text, columns)


def test_a_header_alone_labels_nothing(tmp_path):
    assert np.isnan(read(tmp_path, "attempt_id,mastery\n")["mastery"]).all()


def test_agreement_skips_the_unscored_and_resamples_students():
    rng = np.random.default_rng(0)
    label = np.repeat(rng.integers(0, 2, 40), 10).astype(float)
    score, scored = label + np.repeat(rng.normal(size=40), 10), np.arange(400) >= 10
    features = pa.table({"has_dialogue": scored, "mastery": score, "confusion": score})

    def report(students):
        attempts = pa.table({"student_id": pa.array(students.astype(str)).dictionary_encode()})
        return agreement(attempts, features, {"mastery": label, "confusion": np.ones(400)}, seed=0)

    grouped, apart = report(np.arange(400) // 10), report(np.arange(400))["mastery"]
    mastery = grouped["mastery"]
    assert mastery["auc"] == pytest.approx(roc_auc_score(label[scored], score[scored]))
    assert (mastery["attempts"], mastery["students"], mastery["unscored"]) == (390, 39, 10)
    assert mastery["high"] - mastery["low"] > 2 * (apart["high"] - apart["low"])
    assert grouped["confusion"]["auc"] is None
