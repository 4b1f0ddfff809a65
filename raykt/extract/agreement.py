"""How well a judge agrees with a team's own labels."""

import difflib
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raykt.errors import InputError
from raykt.ingest import read_side_table
from raykt.schema import Floats, codes
from raykt.store import Location

_VALUES = {"": np.nan} | dict.fromkeys(("1", "1.0", "true", "yes"), 1.0)
_VALUES |= dict.fromkeys(("0", "0.0", "false", "no"), 0.0)


def read_labels(
    file: Location, attempts: pa.Table, items: list[str], columns: dict[str, str]
) -> dict[str, Floats]:
    """By item, each attempt's label: 1, 0 or NaN. `columns` names the columns not named for their item."""
    for item in columns.keys() - items:
        nearest = difflib.get_close_matches(item, items, n=1, cutoff=0)[0]
        raise InputError(f"--label-column: the rubric has no item `{item}`. Did you mean `{nearest}`?")
    if len(files := file.files()) != 1:
        raise InputError(f"There is no labels file {file}. Check the path after --labels.")
    numbers, cells = read_side_table(files[0], ["attempt_id", *(columns.get(item, item) for item in items)])
    for name in ("attempt_id", *columns.values()):
        if name not in cells:
            raise InputError(f"{file}: the header needs one column `{name}`. Add or rename it.")
    columns = {item: item for item in items if item in cells} | columns
    if not columns:
        raise InputError(
            f"{file}: no column is named for a rubric item ({', '.join(items)}). "
            "Rename one, or say which item it labels: --label-column ITEM=COLUMN."
        )
    places = pc.index_in(cells["attempt_id"], attempts["attempt_id"].combine_chunks()).to_pylist()
    labels: dict[str, Floats] = {item: np.full(len(attempts), np.nan) for item in columns}
    for number, row, place in zip(numbers, pa.table(cells).to_pylist(), places, strict=True):
        if place is None:
            raise InputError(
                f"{file}, row {number}: no attempt has this `attempt_id`. Mend or remove the row."
            )
        for item, column in columns.items():
            value = _VALUES.get((row[column] or "").lower())
            if value is None:
                raise InputError(f"{file}, row {number}: `{column}` must be 1, 0, yes, no, or blank.")
            if value == 1 - labels[item][place]:
                raise InputError(f"{file}, row {number}: an earlier row gives another `{column}`. Keep one.")
            labels[item][place] = np.fmax(value, labels[item][place])
    return labels


def agreement(
    attempts: pa.Table, features: pa.Table, labels: dict[str, Floats], seed: int
) -> dict[str, dict[str, Any]]:
    """For each item, the AUC of its scores against its labels, with a 95% interval over students."""
    from raykt.evaluate import auc_interval

    student, _ = codes(attempts["student_id"])
    scored = features["has_dialogue"].to_numpy()
    report = {}
    for item, label in labels.items():
        labelled = ~np.isnan(label)
        rows = labelled & scored
        yes = label[rows] == 1
        auc, low, high = auc_interval(yes, features[item].to_numpy()[rows], student[rows], seed)
        report[item] = {
            "auc": auc,
            "low": low,
            "high": high,
            "attempts": int(rows.sum()),
            "yes": int(yes.sum()),
            "students": len(np.unique(student[rows])),
            "unscored": int((labelled & ~scored).sum()),
        }
    return report
