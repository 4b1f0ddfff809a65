"""A block of students' answers as arrays, with skills and items numbered as in the whole term."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from raykt.features import RunningSums, memberships, number_pairs, positions, row_label_pairs
from raykt.schema import Flags, Floats, Ints, student_index


@dataclass(frozen=True)
class Answers:
    """An attempt has a *part* for each of its skills. A label that the term lacks is numbered last."""

    student: Ints  # [rows]
    right: Flags  # [rows]
    item: Ints  # [rows]
    part_row: Ints  # [parts], ascending
    part_skill: Ints  # [parts]
    part_share: Floats  # [parts]: an attempt's shares add up to 1

    @classmethod
    def of(cls, attempts: pa.Table, skills: pa.Array, items: pa.Array) -> Self:
        by_item, own_items = memberships(attempts, "item_id")
        has_item, own_item = row_label_pairs(by_item)
        item = np.full(len(attempts), len(items), np.int32)
        item[has_item] = positions(own_items, items)[own_item]
        by_skill, own_skills = memberships(attempts, "skill_id")
        part_row, own_skill = row_label_pairs(by_skill)
        return cls(
            student=student_index(attempts).astype(np.int32),
            right=attempts["correct"].to_numpy() == 1,
            item=item,
            part_row=part_row.astype(np.int32),
            part_skill=positions(own_skills, skills)[own_skill],
            part_share=by_skill.data,
        )

    @property
    def part_student(self) -> Ints:
        return self.student[self.part_row]

    def mean_over_parts(self, values: Floats) -> Floats:
        """[parts] to [rows]."""
        return np.bincount(self.part_row, self.part_share * values, len(self.right)).astype(float)

    def earlier_attempts(self) -> Ints:
        """[parts]: how often the student had attempted the skill before."""
        group = number_pairs(self.part_student, self.part_skill)
        running = RunningSums(group, self.part_row)
        counts = running.sums(np.ones((len(group), 1)), 1, running.latest(group, self.part_row))
        return counts[:, 0].astype(np.int32)
