import gzip
import json
import tracemalloc

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from raykt.config.ingest import IngestConfig
from raykt.errors import InputError
from raykt.ingest import DialogueTally, stream_dialogues
from raykt.ingest.dialogues import turn_table
from raykt.schema import Dialogue
from raykt.store import Location
from tests.ingest.reading import listed, match, stream, write

SECRET = "my brother is in hospital"
MESSAGES = [{"role": "tutor", "content": "Why?"}, {"role": "student", "content": SECRET}]
TURNS = (("tutor", "Why?"), ("student", SECRET))


def record(attempt_id="1", **more):
    return {"attempt_id": attempt_id, "messages": MESSAGES} | more


@pytest.fixture
def attempts(attempts_of):
    return attempts_of("student_id,attempt_id,skill_id,correct\nt,1,k,1\ns,2,k,0\ns,007,k,0\n")


def test_openai_messages_keep_only_the_words_of_student_and_tutor(tmp_path):
    parts = [
        {"type": "text", "text": "a"},
        {"type": "image_url", "image_url": {"url": "x"}},
        {"text": "b\ud83d"},
    ]
    messages = [
        {"role": "system", "content": "rules"},
        {"role": " User", "content": parts},
        {"role": "assistant", "content": None, "tool_calls": [{}]},
        {"role": "tool", "content": "42"},
        {"role": "Coach", "content": 42},
    ]
    path = write(tmp_path, "d.jsonl", [record(7, messages=messages, ended_at="1970-01-01T01:01:00+01:00")])
    assert stream(path, roles={"coach": "tutor"})[0] == [
        Dialogue("7", (("student", "a\nb?"), ("tutor", "42")), 60)
    ]


@pytest.mark.parametrize("way", ["gzip", "array", "utf-16", "parquet", "csv"])
def test_every_container_gives_the_same_dialogues(tmp_path, way):
    records = [record("1", ended_at=1_700_000_000_000), record("2", ended_at=None)]
    path = write(tmp_path, "d", records)
    if way == "parquet":
        pq.write_table(pa.Table.from_pylist(records), path)
    else:
        cell = json.dumps(MESSAGES).replace('"', '""')
        contents = {
            "gzip": gzip.compress(path.read_bytes()),
            "array": json.dumps(records, indent=2),
            "utf-16": path.read_text().encode("utf-16"),
            "csv": f'Attempt ID,messages,ended_at\n1,"{cell}",1700000000\n2,"{cell}",\n',
        }
        write(tmp_path, "d", contents[way])
    assert stream(path)[0] == [Dialogue("1", TURNS, 1_700_000_000), Dialogue("2", TURNS)]


def test_bad_dialogues_are_listed_without_their_words(tmp_path, attempts):
    records = [
        record(messages=[]),
        record(messages=SECRET),
        record(messages=[{"role": SECRET, "content": "x"}]),
        record(None),
        record(ended_at=SECRET),
        record(messages=[{"role": "student", "content": SECRET * 50_000}]),
        record(),
    ]
    lines = [json.dumps(record())[:-4], '{"messages": ' + "[" * 5000, *map(json.dumps, records)]
    matched, tally = match(write(tmp_path, "d.jsonl", "\n".join(lines)), attempts, max_line_mb=1)
    assert [item[:3] for item in matched] == [(0, 0, 2)]
    assert [reason for _, reason in listed(tally)] == [
        "not a valid JSON object",
        "JSON nested more than 64 deep",
        "with no words",
        "with malformed messages",
        "with an unknown role",
        "with no attempt id",
        "with an unreadable time",
        "longer than ingest.max_line_mb",
    ]
    assert [row for row, _ in listed(tally)] == list(range(1, 9))
    assert "hospital" not in f"{tally.summary} {tally.problems}"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ([{"attempt_id": "1", "chat": SECRET}], "no `messages` column"),
        ([{"messages": MESSAGES}], "no `attempt_id` column"),
        (f"1,student,{SECRET}\n", "no `attempt_id`"),
        (json.dumps([record()] * 2)[:-20], "row 2: not a valid JSON"),
        ("\n", "is empty"),
        ([record()] + [record(messages=SECRET)] * 11, "11 of 12 dialogues are faulty"),
        ([record(f"x{n}") for n in range(11)], "None of the 11 dialogues"),
    ],
    ids=range(7),
)
def test_a_file_that_cannot_be_used_is_refused_without_its_words(tmp_path, attempts, content, message):
    with pytest.raises(InputError, match=message) as error:
        match(write(tmp_path, "d.txt", content), attempts)
    assert "d.txt" in str(error.value)
    assert "brother" not in str(error.value)


def test_repeats_and_strays_are_counted_and_left_out(tmp_path, attempts):
    write(tmp_path, "d/a.jsonl", [record("7"), record("007"), record(1.0)])
    write(tmp_path, "d/b.jsonl", [record("007"), record("007", messages=MESSAGES[:1])])
    matched, tally = match(tmp_path / "d", attempts)
    assert [item[:3] for item in matched] == [(0, 1, 1), (0, 2, 2), (1, 1, 1)]
    assert tally.summary | {"files": None} == {
        "dialogues": 3,
        "attempts_with_dialogue": 2,
        "merged": {"repeated dialogue": 1},
        "set_aside": {"matching no attempt": 1},
        "files": None,
    }


@pytest.mark.parametrize("held_bytes", [2**20, 3000])
@given(random=st.randoms())
def test_turns_in_any_order_make_the_same_dialogues(tmp_path_factory, held_bytes, random):
    roles = ["tutor", "student"] * 6
    lines = [
        f"{a},{c},{n},{role},{a}{c}{n},{100 + n // 4}\n"
        for a, c in ("1x", "1y", "2x")
        for n, role in enumerate(roles)
    ]
    lines += lines[:3]
    random.shuffle(lines)
    content = "attempt_id,conversation_id,turn,speaker,text,timestamp\n" + "".join(lines)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(turn_table, "HELD_BYTES", held_bytes)
        dialogues, _ = stream(write(tmp_path_factory.mktemp("turns"), "d.csv", content))
    assert len(dialogues) == 3
    assert set(dialogues) == {
        Dialogue(a, tuple((role, f"{a}{c}{n}") for n, role in enumerate(roles)), 102)
        for a, c in ("1x", "1y", "2x")
    }


@pytest.mark.parametrize("as_parquet", [False, True])
def test_unnumbered_turns_keep_the_order_of_their_rows(tmp_path, as_parquet):
    rows = [
        (1, "student", "yes"),
        (2, "user", '[{"type": "text", "text": "no"}]'),
        (1, "student", "yes"),
        (1, "system", "x"),
        (None, "user", "x"),
    ]
    records = [dict(zip(("attempt_id", "role", "Said"), row, strict=True)) for row in rows]
    path = write(tmp_path, "d", records)
    if as_parquet:
        pq.write_table(pa.Table.from_pylist(records), path)
    dialogues, tally = stream(path, dialogue_columns={"content": "Said"})
    assert dialogues == [Dialogue("2", (("student", "no"),)), Dialogue("1", (("student", "yes"),) * 2)]
    assert listed(tally) == [(5, "with no attempt id")]


def test_a_large_file_is_never_held_whole(tmp_path):
    line = json.dumps(record(messages=[{"role": "student", "content": "x" * 2**16}])) + "\n"
    [file] = Location.of(write(tmp_path, "d.gz", gzip.compress(line.encode() * 1000, 1))).files()
    stream(write(tmp_path, "imports", [record()]))
    tracemalloc.start()
    count = sum(1 for _ in stream_dialogues(file, IngestConfig(), DialogueTally()))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 1000
    assert peak < 20 * 2**20


@pytest.mark.parametrize(
    "tutor",
    [
        {"parts": [{"type": "reasoning", "content": "plan"}, {"type": "text", "content": "Why?"}]},
        {"parts": [{"functionCall": {"name": "c"}}, {"text": "plan", "thought": True}, {"text": "Why?"}]},
        {"content": [{"type": "thinking", "thinking": "plan"}, {"type": "text", "text": "Why?"}]},
        {"content": [{"type": "drawing", "strokes": [1]}, {"type": "text", "text": "Why?", "image": None}]},
        {"content": "<think>plan</think>\nWhy?"},
    ],
)
@pytest.mark.parametrize("as_turns", [False, True])
def test_text_parts_are_speech_and_private_reasoning_is_not(tmp_path, tutor, as_turns):
    messages = [{"role": "model"} | tutor, MESSAGES[1]]
    records = [record(messages=messages)]
    if as_turns:
        [content] = tutor.values()
        messages[0] = {
            "role": "model",
            "content": content if isinstance(content, str) else json.dumps(content),
        }
        records = [{"attempt_id": "1"} | message for message in messages]
    assert stream(write(tmp_path, "d.jsonl", records))[0] == [Dialogue("1", TURNS)]


@pytest.mark.parametrize(
    ("student", "reason"),
    [
        ({"content": [{"type": "text", "body": SECRET}]}, "with content in an unknown form"),
        ({"content": [{"type": "speech", "said": SECRET}]}, "with content in an unknown form"),
        ({"content": ["So", {"type": "markdown", "text": SECRET}]}, "with content in an unknown form"),
        ({"parts": [{"said": SECRET}]}, "with content in an unknown form"),
        ({"body": SECRET}, "with content in an unknown form"),
        ({"content": [{"type": "image_url", "image_url": {"url": "x"}}]}, "with no words"),
        ({"parts": [{"inlineData": {"data": "x"}}]}, "with no words"),
        ({"tool_calls": [{"name": "c"}]}, "with no words"),
        ({"content": " "}, "with no words"),
    ],
)
def test_content_that_is_not_understood_is_a_fault_and_losing_all_is_refused(
    tmp_path, attempts, student, reason
):
    lost = record(messages=[{"role": "user"} | student])
    is_fault = reason != "with no words"
    _, tally = match(write(tmp_path, "d.jsonl", [lost, record()]), attempts)
    assert (listed(tally), tally.ledger.faults()) == ([(1, reason)], is_fault)
    with pytest.raises(InputError, match=reason) as error:
        match(write(tmp_path, "d.jsonl", [lost] * (1 if is_fault else 11)), attempts)
    assert "brother" not in str(error.value)


def test_losing_a_few_dialogues_that_are_all_there_are_is_said(tmp_path, attempts, capsys):
    match(write(tmp_path, "d.jsonl", [record("x"), record(messages=[])]), attempts)
    assert "None of the 2 dialogues can be used" in capsys.readouterr().err
