"""`current/` follows the champion, on a folder and on S3."""

from pathlib import Path

import pandas as pd
import pytest

import raykt
from raykt.publish.current import TABLES
from raykt.store import Location, Term, manifests
from tests.support.pausing import Paused

OLD_STORE = Location.of(Path(__file__).parents[1] / "store/format-2")


def tables(folder):
    return {file.name: file.read() for file in folder.children() if file.name in TABLES}


def assert_follows(term, run_id):
    assert tables(term.current) == tables(term.runs / run_id)
    assert len(term.current.children()) == len(tables(term.current)) > 0


def test_it_follows_every_move_and_mends_itself(nights, night, command):
    term = nights.term
    first = night(120)[0]["run_id"]
    assert_follows(term, first)
    second = night(130, "--variant=features")[0]["run_id"]
    command("promote", second, *nights.where)
    assert_follows(term, second)
    command("rollback", *nights.where)
    assert_follows(term, first)

    # Another model of the run has its own `p`.
    (other,) = set(manifests(term)[-1]["models"]) - {manifests(term)[-1]["chosen"]}
    command("promote", second, "--model", other, *nights.where)
    table, chosen = (
        (each / "mastery.parquet").read_table().to_pandas() for each in (term.current, term.runs / second)
    )
    pd.testing.assert_frame_equal(table, raykt.load(term.name, term.store.uri).mastery())
    assert table.drop(columns="p").equals(chosen.drop(columns="p")) and not table["p"].equals(chosen["p"])
    files = term.current.files()
    assert "Working out" not in command("promote", second, "--model", other, *nights.where)[1]
    assert term.current.files() == files
    command("promote", second, *nights.where)
    assert_follows(term, second)

    # Killed after the move, with one table copied: an unchanged night mends it, as does a refused command.
    with Paused(f"current/{TABLES[1]}", "promote", first, *nights.where) as killed:
        killed.process.kill()
    assert tables(term.current) not in (tables(term.runs / first), tables(term.runs / second))
    assert night(130, "--variant=features")[0]["status"] == "unchanged"
    assert_follows(term, first)
    (term.current / "skills.parquet").write(b"PAR1")
    (term.current / "items.parquet").delete()
    command("promote", "no-such-run", *nights.where, expect=2)
    assert_follows(term, first)

    # A second mover starts and ends while the first is about to write its last table.
    with Paused(f"current/{TABLES[-1]}", "promote", second, *nights.where) as slow:
        command("promote", first, *nights.where)
        assert slow.finish()[0] == 0
    assert_follows(term, first)

    # A damaged table is not copied. A sound copy of it stays, and another run's goes.
    sound = tables(term.current)
    for run_id in first, second:
        (term.runs / run_id / "items.parquet").write(b"PAR1")
    assert "cut or altered" in command("promote", first, *nights.where)[1]
    assert tables(term.current) == sound
    command("promote", second, *nights.where)
    assert set(tables(term.current)) == {"mastery.parquet", "skills.parquet"}


def test_a_format_2_champion_leaves_no_table_of_another_run(store, command):
    for file in OLD_STORE.files():
        Location(store.uri + file.uri.removeprefix(OLD_STORE.uri)).write(file.read())
    term, where = Term(store, "T"), ["--store", store, "--term", "T"]
    (run,) = manifests(term)
    for name in TABLES:
        (term.current / name).copy_from(term.runs / run["run_id"] / "predictions.parquet")
    command("promote", run["run_id"], *where)
    assert_follows(term, run["run_id"])
    assert "was made by an earlier raykt" in command("mastery", *where, expect=2)[1]
    with pytest.raises(raykt.InputError, match="raykt pipeline --term T"):
        raykt.load("T", store.uri).mastery()
