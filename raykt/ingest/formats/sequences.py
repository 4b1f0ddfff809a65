"""The research formats that hold a student's whole history in a few lists."""

import re
from collections.abc import Iterator
from itertools import islice

from raykt.config.ingest import IngestConfig
from raykt.ingest.columns import match
from raykt.ingest.files import Records, Reject, Sheet, Source, sheet_of
from raykt.ingest.formats.layout import SKIP, Format, Layout
from raykt.ingest.ledger import Reason
from raykt.ingest.values import as_text
from raykt.schema import SKILL_SEPARATOR

UNEVEN = Reason("lists of unequal length", "Give a student as many skills as answers.")
OUT_OF_STEP = Reason(
    "not a count followed by that many skills and answers", "Give each student those three lines."
)

_PYKT_LISTS = {
    "skill_id": "concepts",
    "correct": "responses",
    "item_id": "questions",
    "timestamp": "timestamps",
    "response_time_ms": "usetimes",
}
_PADDING = "-1"


def _cells(line: str) -> list[str]:
    return re.findall(r'[^\s,;"\[\]~]+', line)


def _filled_lines(source: Source, reject: Reject) -> Iterator[tuple[int, list[str]]]:
    return ((row, cells) for row, line in source.lines(reject) if (cells := _cells(line)))


def _is_three_line(sheet: Sheet) -> bool:
    if sheet.source.kind != "text":
        return False
    lines = [cells for _, cells in islice(_filled_lines(sheet.source, sheet.source.refuse), 3)]
    return len(lines) == 3 and len(lines[0]) == 1 and all(cell.isdecimal() for cell in lines[0] + lines[2])


def _three_line(sheet: Sheet, config: IngestConfig) -> Layout:
    source = sheet.source

    def records(reject: Reject) -> Records:
        lines, student = _filled_lines(source, reject), 0
        while block := list(islice(lines, 3)):
            rows, (count, *lists) = zip(*block, strict=True)
            if [[str(len(cells))] for cells in lists] != [count, count]:
                source.refuse(rows[0], OUT_OF_STEP)  # what follows could be any of the three lines
            student += 1
            # The format names no students, and its train and test files hold different ones.
            name = f"{source.file.name.removesuffix('.gz').rsplit('.', 1)[0]}:{student}"
            for skill, correct in zip(*lists, strict=True):
                yield rows[2], {"student_id": name, "skill_id": skill, "correct": correct}

    return Layout(sheet_of(source, ["student_id", "skill_id", "correct"], records))


def _pykt(sheet: Sheet, config: IngestConfig) -> Layout:
    found = match(sheet.header, {"uid": "uid", "mask": "selectmasks", "repeat": "is_repeat", **_PYKT_LISTS})

    def entries(reject: Reject) -> Records:
        for rows, batch in sheet.batches(list(found.values()), reject):
            columns = [as_text(batch[name]).to_pylist() for name in found.values()]
            for row, student, *texts in zip(rows, *columns, strict=True):
                lists = [_cells(text or "") for text in texts]
                if len(set(map(len, lists))) > 1:
                    reject(row, UNEVEN)
                    continue
                for cells in zip(*lists, strict=True):
                    entry = dict(zip(list(found)[1:], cells, strict=True))
                    if entry["correct"] != _PADDING:
                        yield row, {"student_id": student, **entry}

    def records(reject: Reject) -> Records:
        held = None
        for row, entry in entries(reject):
            entry["skill_id"] = re.sub(r"(?<=\d)_(?=\d)", SKILL_SEPARATOR, entry["skill_id"])
            if entry.pop("mask", None) == _PADDING:
                entry[SKIP] = "context repeated from an earlier window"
            # pyKT writes an attempt once for each of its skills, and marks all but the first.
            is_repeat = entry.pop("repeat", None) == "1" and SKIP not in entry
            if is_repeat and held and held[1]["student_id"] == entry["student_id"]:
                held[1]["skill_id"] += SKILL_SEPARATOR + entry["skill_id"]
            elif SKIP in entry:
                yield row, entry
            else:
                if held:
                    yield held
                held = row, entry
        if held:
            yield held

    header = ["student_id", *(name for name in _PYKT_LISTS if name in found), SKIP]
    unread = tuple(name for name in sheet.header if name not in found.values())
    return Layout(sheet_of(sheet.source, header, records), {SKIP: SKIP}, unread=unread)


THREE_LINE = Format("", _three_line, _is_three_line)
PYKT = Format("uid concepts responses", _pykt)
