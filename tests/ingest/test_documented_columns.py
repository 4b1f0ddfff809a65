"""Every column and other name in the inputs page's table is read."""

import re
from pathlib import Path

import pytest

from tests.ingest.reading import column

PAGE = (Path(__file__).parents[2] / "docs/inputs.md").read_text()
TABLE = PAGE.partition("| column | holds | also found as |\n|---|---|---|\n")[2].partition("\n\n")[0]
REQUIRED = {"student_id": "s", "skill_id": "k", "correct": "1"}


def promises():
    for line in TABLE.splitlines():
        names, _, others = (re.findall(r"`(.+?)`", cell) for cell in line.split("|")[1:4])
        [name] = [name.replace("*", "x") for name in names]
        yield from ((name, heading) for heading in [name, *others])


def test_the_table_is_found():
    assert len(list(promises())) > 30


@pytest.mark.parametrize(("name", "heading"), list(promises()))
def test_a_documented_column_is_read(attempts_of, name, heading):
    cell = {"split": "test", "correct": "1"}.get(name, "1700000000")
    row = {other: value for other, value in REQUIRED.items() if other != name} | {heading: cell}
    result = attempts_of(",".join(row) + "\n" + ",".join(row.values()) + "\n")
    [file] = result.summary["files"]
    assert (file["columns"][name], file["unread_columns"]) == (heading, [])
    assert name == "order" or name.replace("_ms", "_s") in result.table.column_names


def test_order_orders_attempts_whatever_their_ids_and_rows(attempts_of):
    result = attempts_of("student_id,attempt_id,skill_id,correct,order\nz,a,k,1,10\nz,c,k,0,1\nz,b,k,0,2\n")
    assert column(result, "attempt_id") == list("cba")
