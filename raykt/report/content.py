"""The section for content teams: items to check, the hardest skills, and learning curves."""

from typing import Any

import numpy as np

from raykt.report import figures
from raykt.report.blocks import (
    NONE,
    Cell,
    Grid,
    Picture,
    Section,
    Table,
    cell,
    counted,
    fixed,
    percent,
    signed,
)
from raykt.schema import SKILL_SEPARATOR
from raykt.store import Manifest

TITLE_LENGTH = 26


def sections(manifest: Manifest) -> list[Section]:
    if not (content := manifest.get("content")):
        return []
    skills = Table(
        "The hardest skills",
        ["Skill", "Students", "Right", "Difficulty", "Learning rate"],
        [_skill_row(skill) for skill in content["hardest_skills"]],
        "Difficulty allows for who attempted the skill. At 0 an average student is right half of the time, "
        "at 1 about a quarter, and at −1 about three quarters. The learning rate is how far difficulty falls "
        "with each doubling of practice.",
    )
    curves = [
        _curve(place, skill, manifest)
        for place, skill in enumerate(content["busiest_skills"], 1)
        if len(skill["curve"]["students"]) > 1
    ]
    note = (
        "The most practised skills. A curve can fall where later items are harder, or where strong students "
        "move on. The learning rate allows for both."
    )
    blocks: list[str | Table | Grid] = [
        _verdict(content),
        _flagged(content),
        skills,
        *([Grid(curves, note)] if curves else []),
    ]
    return [Section("content", "For content teams", blocks)]


def _verdict(content: dict[str, Any]) -> str:
    if not content["items"]:
        return "The attempts have no `item_id`, so no item was checked. `skills.parquet` lists every skill."
    found = (
        f"Check the answer key of {content['flagged']:,}"
        if content["flagged"]
        else "No key looks wrong in any"
    )
    return (
        f"{found} of the {counted(content['items'], 'item')}. "
        "`items.parquet` and `skills.parquet` list every item and skill."
    )


def _flagged(content: dict[str, Any]) -> Table:
    rows: list[list[Cell | str]] = [
        [
            Cell(item["item_id"], "skill " + item["skill_id"].replace(SKILL_SEPARATOR, ", ")),
            f"{item['students']:,}",
            percent(item["correct_rate"]),
            fixed(item["discrimination"], 2),
            item["flag_reason"],
        ]
        for item in content["flagged_items"]
    ]
    return Table(
        "Items whose key looks wrong",
        ["Item", "Students", "Right", "Discrimination", "Why"],
        rows,
        "Discrimination is above 0 when students who do well on other items do well on this one.",
    )


def _skill_row(skill: dict[str, Any]) -> list[Cell | str]:
    def estimate(name: str) -> Cell:
        if skill[name] is None:
            return Cell(NONE)
        return cell(skill[name], skill[f"{name}_low"], skill[f"{name}_high"], lambda value: signed(value, 2))

    counts = f"{skill['students']:,}", percent(skill["correct_rate"])
    return [skill["skill_id"], *counts, estimate("difficulty"), estimate("learning_rate")]


def _curve(place: int, skill: dict[str, Any], manifest: Manifest) -> Picture:
    name = skill["skill_id"]
    title = name if len(name) <= TITLE_LENGTH else name[: TITLE_LENGTH - 1] + "…"
    students, right = (np.array(skill["curve"][key]) for key in ("students", "right"))
    return figures.learning_curve(f"learning-{place}", f"Skill {title}", students, right, manifest)
