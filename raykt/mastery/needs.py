"""Who needs help in what, read from a mastery table of any size."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from raykt.errors import DamagedError, InputError
from raykt.mastery.saved import require_mastery
from raykt.store import Location, Manifest, Term, champion, manifest_of

SUREST_FIRST = [(name, "ascending") for name in ("high", "mastery", "student_id", "skill_id")]


@dataclass(frozen=True)
class HelpNeeded:
    as_of: str | None
    students: int  # among the chosen rows
    students_needing_help: int
    needs_in_all: int  # the chosen rows below the threshold
    skills: list[dict[str, Any]]  # by how many students need help in them
    needs: pa.Table  # the surest of them


def run_to_read(term: Term, run: str | None) -> Manifest:
    """The named run, or else the champion."""
    if run is None:
        if (current := champion(term)) is None:
            raise InputError(
                f"Term {term.name} has no champion in {term.store}. Check --term and --store, or name a run "
                f"with --run: `raykt runs --term {term.name}` lists them."
            )
        run = current.run_id
    manifest = manifest_of(term, run)
    require_mastery(manifest)
    return manifest


def find_needs(run_folder: Location, wanted: dict[str, set[str]], below: float, limit: int) -> HelpNeeded:
    """`wanted` has the values that each column may take."""
    students: set[str] = set()
    needing_help: set[str] = set()
    practised: Counter[str] = Counter()
    struggling: Counter[str] = Counter()
    surest, as_of = None, None
    for block in _chosen_rows(run_folder, wanted):
        as_of = as_of or pc.max(block["as_of"]).as_py()
        low = block.filter(pc.less(block["mastery"], below))
        students.update(block["student_id"].unique().to_pylist())
        needing_help.update(low["student_id"].unique().to_pylist())
        practised.update(_counts(block["skill_id"]))
        struggling.update(_counts(low["skill_id"]))
        surest = pa.concat_tables([low] if surest is None else [surest, low]).sort_by(SUREST_FIRST)[:limit]
    skills = [
        {"skill_id": skill, "students": practised[skill], "students_needing_help": count}
        for skill, count in sorted(struggling.items(), key=lambda each: (-each[1], each[0]))[:limit]
    ]
    return HelpNeeded(
        as_of and as_of.isoformat(), len(students), len(needing_help), struggling.total(), skills, surest
    )


def skills_of_student(run_folder: Location, wanted: dict[str, set[str]]) -> pa.Table:
    """The weakest first."""
    skills = pa.concat_tables(_chosen_rows(run_folder, wanted)).sort_by("mastery")
    if not len(skills):
        raise InputError("That student is not in that group, or has practised none of those skills.")
    return skills


def _chosen_rows(run_folder: Location, wanted: dict[str, set[str]]) -> Iterator[pa.Table]:
    """The practised skills that match, in blocks. A value that no row has is refused: it may be a typo."""
    unmet = {name: set(values) for name, values in wanted.items()}
    for block in _blocks(run_folder / "mastery.parquet"):
        if absent := [name for name in wanted if name not in block.column_names]:
            groups = [name for name in block.column_names if name.startswith("group_")]
            raise InputError(
                f"The term has no {absent[0]} column. Its groups: {', '.join(groups) or 'none'}."
            )
        matches = pc.greater(block["attempts"], 0)
        for name, values in wanted.items():
            has_value = pc.is_in(block[name], pa.array(values))
            unmet[name] -= set(block[name].filter(has_value).unique().to_pylist())
            matches = pc.and_(matches, has_value)
        yield block.filter(matches)
    for name, values in unmet.items():
        if values:
            raise InputError(f"No attempt in this run has the {name} {min(values)!r}. Check its spelling.")


def _blocks(file: Location) -> Iterator[pa.Table]:
    try:
        with file.open() as stream:
            parquet = pq.ParquetFile(stream)
            yield from map(parquet.read_row_group, range(parquet.num_row_groups))
    except (FileNotFoundError, pa.ArrowException):
        raise DamagedError(f"{file} is missing, cut or altered.") from None


def _counts(column: pa.ChunkedArray) -> dict[str, int]:
    counts = column.value_counts()
    return dict(zip(counts.field("values").to_pylist(), counts.field("counts").to_pylist(), strict=True))
