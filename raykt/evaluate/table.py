"""The tidy table of metrics."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from raykt.evaluate.cohorts import Cohorting
from raykt.schema import Floats

Reasons = NDArray[np.object_]  # text or None, for each cohort

NO_INTERVAL = "no interval: too few students carry this figure"


@dataclass(frozen=True)
class Rows:
    """One metric of one model, for each cohort. NaN is written as null."""

    model: str
    cohorting: Cohorting
    metric: str
    value: Floats
    low: Floats
    high: Floats
    reason: Reasons


def reasons(cohorts: int, *cases: tuple[object, str]) -> Reasons:
    """For each cohort, the text of the first case that holds."""
    result = np.full(cohorts, None)
    for holds, text in reversed(cases):
        result[np.broadcast_to(np.asarray(holds), cohorts)] = text
    return result


def tidy(blocks: Iterable[Rows]) -> pa.Table:
    return pa.concat_tables(map(_table, blocks)).combine_chunks()


def _table(rows: Rows) -> pa.Table:
    cohorting, count = rows.cohorting, len(rows.value)
    return pa.table(
        {
            "model": pa.repeat(rows.model, count),
            "cohorting": pa.repeat(cohorting.name, count),
            "cohort": pa.array(cohorting.labels, pa.string()),
            "students": pa.array(cohorting.students, mask=cohorting.withheld),
            "attempts": pa.array(cohorting.attempts, mask=cohorting.withheld),
            "metric": pa.repeat(rows.metric, count),
            **{name: pa.array(getattr(rows, name), from_pandas=True) for name in ("value", "low", "high")},
            "reason": pa.array(rows.reason, pa.string()),
        }
    )
