"""A file as people save it gives the clean file's result, or a message that names the cause."""

import csv
import gzip
import io
import json
import re
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from raykt.errors import InputError
from raykt.ingest.values import clean
from raykt.schema import TEXT
from tests.ingest.reading import column, listed, read, write

CLEAN = """student_id,attempt_id,skill_id,correct,timestamp,response_time_s,item_text
007,9,add,1,2024-09-13 10:00:00,1.5,"Un café, ou deux?"
007,10,sub~~add,0,2024-09-14 15:00:05,12.25,Two
NA,11,add,0,2024-09-03 11:30:00,1234.5,Three
"""
CELLS = list(csv.reader(io.StringIO(CLEAN)))
HEADER = "student_id,skill_id,correct"


def saved(cells=CELLS, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(cells)
    return text.getvalue()


def dated(spell):
    return re.sub(
        r"2024-\S+ [\d:]+", lambda m: spell(datetime.fromisoformat(m[0]).replace(tzinfo=UTC)), CLEAN
    )


def graded(yes, no):
    return CLEAN.replace("add,1,", f"add,{yes},").replace("add,0,", f"add,{no},")


SAVED = {
    "mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "gzip": gzip.compress(CLEAN.encode()),
    "latin-1": CLEAN.encode("latin-1"),
    "utf-16": saved(delimiter="\t").encode("utf-16"),
    "decomposed": CLEAN.replace("é", "e\u0301"),
    "semicolons": saved(delimiter=";")
    .replace("1234.5", "1.234,5")
    .replace("1.5", "1,5")
    .replace(".25", ",25"),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "quoted": saved(quoting=csv.QUOTE_ALL),
    "spaced": saved(quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "title": "Term export, autumn\nsep=,\n\n" + CLEAN,
    "header words": CLEAN.replace(
        "student_id,attempt_id,skill_id,correct", "User ID,attemptId, SKILL ,IsCorrect"
    ),
    "empty rows": CLEAN.replace("Two\n", "Two\n\n  \n,,,,,,\n") + ",,,,,,\n",
    "separator rows": CLEAN + ",,,,,,\n",
    "trailing separator": CLEAN.replace("Two", "Two,"),
    "words": graded("TRUE", "no"),
    "floats": graded("1.0", "0.0"),
    "list": CLEAN.replace("sub~~add", "\"['sub', 'add']\""),
    "day first": dated(lambda t: f"{t:%d/%m/%Y %H:%M:%S}"),
    "month first": dated(lambda t: f"{t:%m/%d/%y %I:%M:%S %p}"),
    "month names": dated(lambda t: f"{t:%d %b %Y %H:%M:%S} UTC"),
    "year first": dated(lambda t: f"{t:%Y/%m/%d %H:%M:%S}"),
    "digits": dated(lambda t: f"{t:%Y%m%d%H%M%S}"),
    "seconds": dated(lambda t: f"{t.timestamp():.0f}"),
    "milliseconds": dated(lambda t: f"{t.timestamp() * 1000:.0f}"),
    "serial days": dated(lambda t: f"{t.timestamp() / 86400 + 25569:.10f}"),
    "zones": CLEAN.replace(" 10:00:00", "T06:00:00-04:00").replace("15:00:05", "17:00:05 Europe/Paris"),
    "times and epochs": CLEAN.replace("2024-09-13 10:00:00", "1726221600000"),
    "json array": json.dumps([dict(zip(CELLS[0], row, strict=True)) for row in CELLS[1:]], indent=1),
}


def test_the_clean_file(attempts_of):
    table = attempts_of(CLEAN).table
    assert table.to_pydict() == {
        "student_id": ["007", "007", "NA"],
        "attempt_id": ["9", "10", "11"],
        "skill_id": ["add", "add~~sub", "add"],
        "correct": [1, 0, 0],
        "item_text": ["Un café, ou deux?", "Two", "Three"],
        "response_time_s": [1.5, 12.25, 1234.5],
        "timestamp": [1726221600, 1726326005, 1725363000],
    }
    assert table.schema.types == [TEXT, pa.string(), TEXT, pa.int8(), TEXT, pa.float64(), pa.float64()]


@pytest.mark.parametrize("way", SAVED)
def test_a_saved_file_reads_as_the_clean_one(attempts_of, way):
    result = attempts_of(SAVED[way], "[a] *copy'.dat")
    assert result.table == attempts_of(CLEAN).table
    assert not listed(result)


def test_typed_parquet_and_json_read_as_text_does(attempts_of, tmp_path):
    expected = attempts_of(CLEAN).table
    typed = expected.to_pydict() | {"attempt_id": [9.0, 10.0, 11.0], "correct": [True, False, False]}
    typed["skill_id"] = [["add"], ["sub", None, "add"], ["add"]]
    records = pa.table(typed).to_pylist()
    assert attempts_of(records, "a.jsonl").table == expected
    typed["timestamp"] = pa.array(
        [int(t * 1000) for t in typed["timestamp"]], pa.timestamp("ms", "Asia/Tokyo")
    )
    pq.write_table(pa.table(typed), tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet").table == expected


@pytest.mark.parametrize(
    ("name", "cells", "cause", "setting", "expected"),
    [
        ("timestamp", ["01/02/2024", "02/01/2024"], "day and month", {"date_order": "day-first"}, 1704153600),
        ("correct", ["0.5", "0.25"], "partial credit", {"correct_threshold": 0.5}, 1),
        ("aux_words", ['"1,234"', "7"], "decimals or thousands", {"decimal_mark": "point"}, 1234),
    ],
)
def test_what_is_ambiguous_is_asked(attempts_of, name, cells, cause, setting, expected):
    rest = "" if name == "correct" else ",correct"
    content = f"student_id,skill_id,{name}{rest}\n" + "".join(f"s,k,{c}{rest and ',1'}\n" for c in cells)
    with pytest.raises(InputError, match=f"attempts.csv, row 2, column `{name}`.*{cause}.*{min(setting)}"):
        attempts_of(content)
    assert column(attempts_of(content, **setting), name)[0] == expected


def test_times_with_no_zone_are_in_the_named_one(attempts_of):
    content = f"{HEADER},timestamp\ns,k,1,2024-07-01 08:00\ns,k,1,2024-12-01 07:00\n"
    assert [t % 86400 for t in column(attempts_of(content, timezone="America/New_York"), "timestamp")] == [
        43200
    ] * 2


def test_latin_1_deep_in_a_file_is_decoded(attempts_of):
    content = f"{HEADER},note\n" + f"s,k,1,{'x' * 1000}\n" * 1200 + "José,k,1,\n"
    assert column(attempts_of(content.encode("latin-1")), "student_id")[0] == "José"


@pytest.mark.parametrize("delimiter", ",\t")
def test_a_stray_quote_swallows_no_rows(attempts_of, delimiter):
    content = f'{HEADER},item_text\ns,k,1,"open\ns,k,0,plain\ns,k,1,"closed"\ns,k,0,"open\ns,k,1,last\n'
    assert column(attempts_of(content.replace(",", delimiter)), "correct") == [1, 0, 1, 0, 1]


def test_a_cell_may_span_lines_and_blocks(attempts_of):
    text = "line\n" * 200 + "end"
    result = attempts_of(f"{HEADER},item_text\n" + f's,k,1,"{text}"\n' * 1100 + "s,k,maybe,x\n")
    assert set(column(result, "item_text")) == {text}
    assert (len(result.table), listed(result)[0][0]) == (1100, 2 + 1100 * 201)


@given(
    st.lists(
        st.text(st.characters(codec="utf-8", exclude_characters="\r\0"), max_size=12), min_size=1, max_size=6
    ),
    st.sampled_from(",;\t"),
)
def test_any_text_survives_a_csv_writer(tmp_path_factory, texts, delimiter):
    cells = [[*HEADER.split(","), "item_text"], *(["s", "k", 1, f"<{text}>"] for text in texts)]
    path = write(tmp_path_factory.mktemp("text"), "a.csv", saved(cells, delimiter=delimiter))
    assert column(read(path), "item_text") == [clean(f"<{text}>") for text in texts]
