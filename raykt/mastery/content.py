"""What a run tells content teams: the two tables, and the little of them that the report shows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from raykt.mastery.difficulty import DifficultyFit
from raykt.mastery.items import item_table
from raykt.mastery.skills import learning_curves, skill_table

SKILLS_SHOWN, ITEMS_SHOWN, CURVES_SHOWN = 8, 12, 4
LEAST_STUDENTS_SHOWN = 10  # so that the page shows no one's own answers


@dataclass(frozen=True)
class Content:
    items: pa.Table
    skills: pa.Table
    summary: dict[str, Any]  # for the manifest


def describe_content(attempts: pa.Table, fit: DifficultyFit) -> Content:
    skills = skill_table(fit)
    items = item_table(attempts, fit, skills)
    flagged = items.filter(items["key_looks_wrong"]).sort_by([("students", "descending")])

    widely_met = np.flatnonzero(skills["students"].to_numpy() >= LEAST_STUDENTS_SHOWN)
    # By the interval's low end, or the list would be of skills that are little known.
    hardest = skills.take(widely_met).sort_by([("difficulty_low", "descending")])
    busiest = widely_met[np.argsort(-skills["attempts"].to_numpy()[widely_met], kind="stable")][:CURVES_SHOWN]
    curves = []
    for skill, students, right in zip(busiest, *learning_curves(fit, busiest), strict=True):
        shown = students >= LEAST_STUDENTS_SHOWN
        curve = {"students": students[shown].tolist(), "right": right[shown].tolist()}
        curves.append(skills.slice(skill, 1).to_pylist()[0] | {"curve": curve})
    summary = {
        "items": len(items),
        "skills": len(skills),
        "flagged": len(flagged),
        "flagged_items": flagged[:ITEMS_SHOWN].to_pylist(),
        "hardest_skills": hardest[:SKILLS_SHOWN].sort_by([("difficulty", "descending")]).to_pylist(),
        "busiest_skills": curves,
    }
    return Content(items, skills, summary)
