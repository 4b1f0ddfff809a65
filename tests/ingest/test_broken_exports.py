"""Files whose end was never written, and times that stand for none."""

import gzip

import pytest

from raykt.errors import InputError
from tests.ingest.reading import column, listed, read, stream, write

STRAY = "with a time many years from the others, such as 1970 or 2099"
HEADER = "student_id,skill_id,correct,timestamp\n"
ROWS = HEADER + "".join(f"s{at % 9},k,{at % 2},{1_725_000_000 + at}\n" for at in range(5000))


@pytest.mark.parametrize("zeros", [2, 4096])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_file_that_ends_in_zero_bytes_is_refused(tmp_path, zeros, encoding, pack):
    content = ROWS.encode(encoding)
    assert len(read(write(tmp_path, "a.csv", pack(content))).table) == 5000
    with pytest.raises(InputError, match="ends in zero bytes"):
        read(write(tmp_path, "a.csv", pack(content + bytes(zeros))))


def test_so_is_a_file_of_dialogues(tmp_path):
    line = b'{"attempt_id": "a", "messages": [{"role": "student", "content": "Hello"}]}\n'
    with pytest.raises(InputError, match="ends in zero bytes"):
        stream(write(tmp_path, "d.jsonl", line * 2000 + bytes(512)))


@pytest.mark.parametrize(
    "stray", ["0", "1970-01-01T00:00:00Z", "2099-12-31", "2038-01-19", "1900-01-01", "2001-01-01"]
)
def test_a_stray_time_is_set_aside(tmp_path, stray):
    result = read(write(tmp_path, "a.csv", f"{ROWS}s1,k,1,{stray}\n"))
    assert listed(result) == [(5002, STRAY)]
    assert max(column(result, "timestamp")) == 1_725_004_999


def test_many_stray_times_end_the_run(tmp_path):
    with pytest.raises(InputError, match="1970 or 2099"):
        read(write(tmp_path, "a.csv", ROWS + "".join(f"t{at},k,1,{at}\n" for at in range(9000))))


def test_a_stray_end_is_blank(tmp_path):
    rows = "s,k,1,2024-09-01 10:00,2024-09-01 10:01\ns,k,1,2024-09-01 11:00,9999-12-31 00:00\n"
    result = read(write(tmp_path, "a.csv", HEADER.replace("\n", ",ended_at\n") + rows))
    assert [end is None for end in column(result, "ended_at")] == [False, True]


@pytest.mark.parametrize("step", [60, 10**6, 10**7])
def test_times_counted_from_zero_are_kept(tmp_path, step):
    rows = "".join(f"s,k,1,{at * step}\n" for at in range(500))
    assert len(read(write(tmp_path, "a.csv", HEADER + rows)).table) == 500


def test_a_question_may_be_about_any_time(tmp_path):
    assert len(read(write(tmp_path, "a.csv", f"{ROWS}s1,k,,2099-12-31\n"), questions=True).table) == 5001
