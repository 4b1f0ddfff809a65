"""A block of students' answers as arrays, with skills and items numbered as in the whole term."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from raykt.features import RunningSums, memberships, number_pairs, positions, row_label_pairs
from raykt.schema import Flags, Floats, Ints, student_index


@dataclass(frozen=True)
class Answers:
    """An attempt has a *tag* for each of its skills. A label that the term lacks is numbered last."""

    student: Ints  # [rows]
    right: Flags  # [rows]
    item: Ints  # [rows]
    tag_row: Ints  # [tags], ascending
    tag_skill: Ints  # [tags]
    tag_share: Floats  # [tags]: an attempt's shares add up to 1

    @classmethod
    def of(cls, attempts: pa.Table, skills: pa.Array, items: pa.Array) -> Self:
        by_item, own_items = memberships(attempts, "item_id")
        has_item, own_item = row_label_pairs(by_item)
        item = np.full(len(attempts), len(items), np.int32)
        item[has_item] = positions(own_items, items)[own_item]
        by_skill, own_skills = memberships(attempts, "skill_id")
        tag_row, own_skill = row_label_pairs(by_skill)
        return cls(
            student=student_index(attempts).astype(np.int32),
            right=attempts["correct"].to_numpy() == 1,
            item=item,
            tag_row=tag_row.astype(np.int32),
            tag_skill=positions(own_skills, skills)[own_skill],
            tag_share=by_skill.data,
        )

    @property
    def tag_student(self) -> Ints:
        return self.student[self.tag_row]

    def mean_over_tags(self, values: Floats) -> Floats:
        """[tags] to [rows]."""
        return np.bincount(self.tag_row, self.tag_share * values, len(self.right)).astype(float)

    def earlier_attempts(self) -> Ints:
        """[tags]: how often the student had attempted the skill before."""
        group = number_pairs(self.tag_student, self.tag_skill)
        running = RunningSums(group, self.tag_row)
        counts = running.sums(np.ones((len(group), 1)), 1, running.latest(group, self.tag_row))
        return counts[:, 0].astype(np.int32)
