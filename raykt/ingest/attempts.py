"""Files of attempts to the attempts table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from raykt.config.ingest import IngestConfig
from raykt.errors import InputError
from raykt.schema import TEXT, Ints
from raykt.store import File


@dataclass(frozen=True)
class Attempts:
    table: pa.Table
    set_aside: pa.Table
    summary: dict[str, Any]
    given: pa.Table | None = None
    given_row: Ints | None = None


def read_attempts(files: Sequence[File], config: IngestConfig, *, questions: bool = False) -> Attempts:
    import pandas as pd

    parts = []
    for file in files:
        with file.open() as stream:
            if file.name.endswith(".parquet"):
                parts.append(pd.read_parquet(stream))
            elif file.name.endswith(".jsonl"):
                parts.append(pd.read_json(stream, lines=True, dtype=False, convert_dates=False))
            else:
                zipped = "gzip" if file.name.endswith(".gz") else None
                parts.append(
                    pd.read_csv(stream, dtype=str, keep_default_na=False, na_values=[""], compression=zipped)
                )
    given = pd.concat(parts, ignore_index=True)
    rows = given.copy()
    if questions and "correct" not in rows:
        rows["correct"] = None
    for name in ("student_id", "skill_id", "correct"):
        if name not in rows:
            raise InputError(f"{files[0]} has no `{name}` column. Add it.")
    rows["student_id"] = rows["student_id"].astype(str)
    rows["correct"] = pd.to_numeric(rows["correct"])
    if "attempt_id" not in rows:
        rows["attempt_id"] = rows["student_id"] + ":" + rows.groupby("student_id").cumcount().astype(str)
    if "timestamp" in rows:
        try:
            rows["timestamp"] = pd.to_numeric(rows["timestamp"])
        except (ValueError, TypeError):
            moments = pd.to_datetime(rows["timestamp"], utc=True, format="ISO8601")
            rows["timestamp"] = (moments - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    if not questions:
        rows = rows[rows["correct"].notna()]
    rows = rows.sort_values([name for name in ("student_id", "timestamp") if name in rows], kind="stable")
    if "difficulty" in rows and pd.to_numeric(rows["difficulty"], errors="coerce").isna().all():
        rows = rows.rename(columns={"difficulty": "difficulty_band"})
    texts = ("student_id", "skill_id", "item_id", "item_text", "unit", "difficulty_band", "split", "group_")
    columns = {"attempt_id": pa.array(rows["attempt_id"].astype(str), pa.string())}
    for name in rows:
        if name.startswith(texts):
            index, labels = pd.factorize(rows[name].astype("string"), sort=True)
            indices = pa.array(index, pa.int32(), mask=index < 0)
            columns[name] = pa.DictionaryArray.from_arrays(indices, pa.array(list(labels))).cast(TEXT)
        elif name.startswith(("timestamp", "difficulty", "response_time_s", "aux_")):
            columns[name] = pa.array(pd.to_numeric(rows[name]).astype(float), from_pandas=True)
        elif name == "correct":
            columns[name] = pa.array(rows[name], from_pandas=True).cast(pa.int8())
        elif name == "synthetic":
            columns[name] = pa.array(rows[name].astype(str).str.lower().isin(["true", "1"]))
    given_row = np.full(len(given), -1)
    given_row[rows.index] = np.arange(len(rows))
    summary = {
        "attempts": len(rows),
        "students": rows["student_id"].nunique(),
        "correct": int(rows["correct"].sum()),
        "skills": rows["skill_id"].nunique(),
        "items": rows["item_id"].nunique() if "item_id" in rows else 0,
        "rows": len(given),
        "merged": {},
        "set_aside": {},
        "files": [{"name": file.name, "format": "table", "columns": {}} for file in files],
        "notes": [],
    }
    aside = pa.schema({"file": pa.string(), "row": pa.int64(), "reason": pa.string()}).empty_table()
    return Attempts(pa.table(columns).combine_chunks(), aside, summary, pa.table(given), given_row)
