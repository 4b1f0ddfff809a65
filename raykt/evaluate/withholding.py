"""Keeps a withheld group's figures from being worked out by subtraction.

Accuracy times attempts is a sum. So the total less the other schools gives a withheld school, and a school
less its other classes gives a withheld class. One more group must then go without its sums, as cover.
"""

from itertools import permutations

import numpy as np

from raykt.evaluate.cohorts import Cohorting, count_students
from raykt.schema import Flags, Ints


def covers(divisions: list[Cohorting], student: Ints, min_students: int) -> dict[str, Flags]:
    """For each cohorting, the cohorts that serve as cover."""
    cover = {each.name: np.zeros(len(each.labels), bool) for each in divisions}
    nested = [each for each in divisions if each.is_group or each.name == "overall"]
    pairs = [
        (outer, inner, _homes(outer, inner)) for outer, inner in permutations(nested, 2) if inner.is_group
    ]
    changed = any(each.withheld_groups for each in nested)
    while changed:
        changed = False
        for outer, inner, home in pairs:
            hidden = cover[inner.name] | inner.withheld
            rows = hidden[inner.index]
            unknown = count_students(outer.index[rows], student[rows], len(outer.labels))
            # A shown cohort must not leave a small remainder, and a cover must not be the sum of shown ones.
            leaks = (
                np.where(cover[outer.name], unknown == 0, unknown > 0)
                & (unknown < min_students)
                & ~outer.withheld
            )
            inside = np.flatnonzero(~hidden & (home >= 0) & leaks[home])
            inside = inside[np.argsort(inner.students[inside], kind="stable")]
            cover[inner.name][inside[np.unique(home[inside], return_index=True)[1]]] = True
            changed |= bool(len(inside))
    return cover


def _homes(outer: Cohorting, inner: Cohorting) -> Ints:
    """The outer cohort that holds the whole of each inner one, or -1."""
    home = np.empty(len(inner.labels), np.int64)
    home[inner.index] = outer.index
    home[inner.index[home[inner.index] != outer.index]] = -1
    return home
