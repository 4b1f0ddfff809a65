"""ASSISTments' four public releases.

Their other columns stay unread: many, such as `overlap_time` and the affect estimates, tell the outcome.
"""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raykt.config.ingest import IngestConfig
from raykt.ingest.columns import Names, match
from raykt.ingest.files import Sheet
from raykt.ingest.formats.layout import Derived, Format, Layout
from raykt.ingest.values import Column, numbers
from raykt.schema import SKILL_SEPARATOR


def _layout(names: Names, sheet: Sheet, config: IngestConfig, partial_credit: bool = False) -> Layout:
    found = match(sheet.header, {"aux_hints": "hint_count", "aux_retries": "attempt_count", **names})
    columns: dict[str, str | Derived] = {**found}
    if "aux_retries" in found:
        columns["aux_retries"] = Derived([found["aux_retries"]], _retries)
    if "skill_id" in found:
        columns["skill_id"] = Derived([found["skill_id"]], _skills)
    # ASSISTments gives 1 only to a right first answer with no help, so partial credit is a miss.
    return Layout(sheet, columns, partial_credit_is_wrong=partial_credit)


def _retries(tries: Column) -> Column:
    return pa.chunked_array([np.maximum(numbers(tries, "point")[0] - 1, 0)])


def _skills(skills: Column) -> Column:
    """The collapsed 2009 file joins an attempt's skills as `1_13`, and R writes no skill as `NA`."""
    listed = pc.match_substring_regex(skills, r"^\d+([_,;]\d+)+$")
    skills = pc.if_else(listed, pc.replace_substring_regex(skills, "[_,;]", SKILL_SEPARATOR), skills)
    return pc.if_else(pc.is_in(skills, pa.array(["NA", "NULL", "noskill"])), None, skills)


OF_2009 = Format("order_id user_id problem_id correct", partial(_layout, {"skill_id": "skill_id skill_name"}))
OF_2012 = Format(
    "problem_log_id user_id problem_id correct",
    partial(
        _layout,
        {"attempt_id": "problem_log_id", "order": "problem_log_id", "skill_id": "skill_id skill"},
        partial_credit=True,
    ),
)
OF_2015 = Format(
    "log_id user_id sequence_id correct",
    partial(
        _layout, {"attempt_id": "log_id", "order": "log_id", "skill_id": "sequence_id"}, partial_credit=True
    ),
)
OF_2017 = Format(
    "problemId startTime timeTaken skill correct",
    partial(
        _layout,
        {
            "student_id": "studentId ITEST_id",
            "order": "action_num actionId",
            "response_time_s": "timeTaken",
            "skill_id": "skill",
        },
    ),
)
