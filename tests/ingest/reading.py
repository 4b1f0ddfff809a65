"""Writing small inputs, and reading them as a run does."""

import json

from raykt.config.ingest import IngestConfig
from raykt.ingest import DialogueTally, matched_dialogues, read_attempts, stream_dialogues
from raykt.store import Location, input_files


def write(folder, name, content):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, list):
        content = "".join(json.dumps(record) + "\n" for record in content)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def read(path, questions=False, **settings):
    return read_attempts(input_files(Location.of(path)), IngestConfig(**settings), questions=questions)


def column(attempts, name):
    return attempts.table[name].to_pylist()


def listed(result):
    return [(row["row"], row["reason"]) for row in result.set_aside.to_pylist()]


def stream(path, **settings):
    tally = DialogueTally()
    [file] = input_files(Location.of(path))
    return list(stream_dialogues(file, IngestConfig(**settings), tally)), tally


def match(path, attempts, **settings):
    tally, files = DialogueTally(), input_files(Location.of(path))
    return list(matched_dialogues(files, attempts.table, IngestConfig(**settings), tally)), tally
