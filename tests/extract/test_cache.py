from concurrent.futures import ThreadPoolExecutor

import numpy as np

from raykt.extract import cache
from raykt.extract.case import KEY
from raykt.store import Location


def entries(count):
    """Sorted keys, some of which end in zero bytes, and their scores."""
    rng = np.random.default_rng(0)
    raw = rng.integers(0, 256, (count, 16), np.uint8)
    raw[::3, -2:] = 0
    return np.unique(raw.view(KEY)), rng.random((count, 2), np.float32)


def write(folder, keys, values):
    cache.write(folder, keys, values, values[:, 0] > 0.5, ["key", "mastery"])


def test_what_is_written_is_read_exactly(store):
    keys, values = entries(100)
    write(store, keys[::2], values[::2])
    read, shortened = cache.read(store, keys[:90], 2)
    np.testing.assert_array_equal(read[::2], values[:90:2])
    np.testing.assert_array_equal(shortened[::2], values[:90:2, 0] > 0.5)
    assert np.isnan(read[1::2]).all()


def test_300_nights_leave_a_few_files(tmp_path):
    folder, (keys, values) = Location.of(tmp_path), entries(3000)
    for night in range(300):
        write(folder, keys[night::300], values[night::300])
    assert len(folder.files()) <= cache.MAX_SMALL_FILES
    np.testing.assert_array_equal(cache.read(folder, keys, 2)[0], values)


def test_overlapping_runs_lose_nothing(store, monkeypatch):
    monkeypatch.setattr(cache, "MAX_SMALL_FILES", 2)
    keys, values = entries(400)

    def run(number):
        for part in range(number, 40, 4):
            write(store, keys[part::40], values[part::40])

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(run, range(4)))
    np.testing.assert_array_equal(cache.read(store, keys, 2)[0], values)


def test_a_reader_finds_what_is_merged_under_it(tmp_path, monkeypatch):
    folder, (keys, values) = Location.of(tmp_path), entries(30)
    for part in range(2):
        write(folder, keys[part::3], values[part::3])

    def merge_first(file):
        monkeypatch.undo()
        monkeypatch.setattr(cache, "MAX_SMALL_FILES", 1)
        write(folder, keys[2::3], values[2::3])
        return file.read_table()

    monkeypatch.setattr(Location, "read_table", merge_first)
    np.testing.assert_array_equal(cache.read(folder, keys, 2)[0], values)


def test_a_damaged_file_costs_only_its_own_scores(tmp_path, capsys):
    folder, (keys, values) = Location.of(tmp_path), entries(10)
    write(folder, keys, values)
    (folder / "torn.parquet").write(folder.files()[0].read()[:-20])
    np.testing.assert_array_equal(cache.read(folder, keys, 2)[0], values)
    assert "torn.parquet is damaged" in capsys.readouterr().err


def test_erasing_reaches_every_judge(store):
    keys, values = entries(10)
    for judge in "ab":
        write(store / judge, keys, values)
    assert cache.erase(store, keys[:4]) == 8
    for judge in "ab":
        read, _ = cache.read(store / judge, keys, 2)
        assert np.isnan(read[:4]).all()
        np.testing.assert_array_equal(read[4:], values[4:])
