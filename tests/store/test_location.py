import time
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

from raykt.errors import InputError, StoreError
from raykt.store import Location, input_files


def test_files_round_trip_under_awkward_names(store):
    name = "a b/[é]*#%20?.parquet"
    table = pa.table({"id": ["007", "NA"]})
    (store / name).write_table(table)
    assert (store / name).read_table() == table
    assert [file.uri for file in store.files()] == [(store / name).uri]
    assert store.children() == [store / "a b"]
    with (store / name).open() as stream:
        assert stream.read(4) == b"PAR1"
    (store / "a b").delete()
    assert store.files() == []
    assert not (store / name).exists()


def test_blocks_make_one_file_and_a_failure_midway_makes_none(store):
    file, blocks = store / "a [b]*.parquet", [pa.table({"n": [n, n]}) for n in range(3)]
    with pytest.raises(IndexError):
        file.write_blocks(blocks[n] for n in range(4))
    assert store.files() == []
    file.write_blocks(iter(blocks))
    assert file.read_table() == pa.concat_tables(blocks)


def test_one_of_several_racing_writers_creates_a_file(store):
    with ThreadPoolExecutor(3) as pool:
        for round in range(2):
            place = store / f"{round}.json"
            wins = list(pool.map(place.create, [bytes([n]) for n in range(3)]))
            assert sum(wins) == 1
            assert place.read() == bytes([wins.index(True)])


def test_a_rewrite_of_the_same_size_changes_the_version(store):
    (store / "f").write(b"one")
    [before] = (store / "f").files()
    time.sleep(0.02)
    (store / "f").write(b"two")
    [after] = (store / "f").files()
    assert (before.size, after.size) == (3, 3)
    assert before.version != after.version


def test_inputs_pass_over_markers_hidden_files_and_neighbours(store):
    for name in ["in/a.csv", "in/day=1/b.csv", "in/_SUCCESS", "in/.a.crc", "in/_tmp/c.csv", "in2/d.csv"]:
        (store / name).write(b"x")
    assert [file.name for file in input_files(store / "in")] == ["a.csv", "b.csv"]


def test_a_missing_bucket_is_explained(s3):
    with pytest.raises(StoreError, match="bucket"):
        Location.of("s3://No_Such_Bucket/x").write(b"x")


def test_a_password_in_a_location_is_refused_and_not_repeated():
    with pytest.raises(InputError) as error:
        Location.of("s3://key:hunter2@bucket/x")
    assert "hunter2" not in str(error.value)
