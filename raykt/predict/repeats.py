"""Which given rows are attempts that the run has kept."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raykt.features import numbers
from raykt.ingest import NO_SKILL, fingerprint, nth
from raykt.schema import Flags, Ints, codes, is_carried

DERIVED_ID = "^[0-9a-f]{16}$"  # how the reader spells an id that it made up
COARSE_CLOCK_S = 60  # two attempts at one item may well share a time that is a multiple of this
WIDEST_ZONE_GAP_S = 26 * 3600  # an export may come again with its times in another zone
NO_COINCIDENCE_ROWS = 20
LEAST_AGREEMENT = 0.9  # of a whole file with the kept rows; the rest were graded again


def find_repeats(both: pa.Table, count: int) -> Ints:
    """`both` is `count` kept rows and then the given ones. Returns each given row's kept row, or -1.

    An attempt is known by its id, else by its time and item, else by its place in the student's history.
    """
    pairs = _Pairs(both, count)
    time = np.fmin(numbers(both, "timestamp"), numbers(both, "ended_at"))
    is_timed, answered = ~np.isnan(time), pairs.answered
    ids = both["attempt_id"].combine_chunks()
    is_derived = pc.match_substring_regex(ids, DERIVED_ID).to_numpy(zero_copy_only=False)

    same_id = pairs.candidates(pairs.free, ids.dictionary_encode().indices.to_numpy())
    is_placed = (is_derived & ~is_timed & answered)[count:]  # such an id says only where the row stood
    is_same = np.where(answered[count:], ~is_placed, pairs.ask_the_same(same_id) & ~is_derived[count:])
    pairs.accept(same_id, is_same)
    if not (pairs.free & answered)[count:].any():
        return pairs.kept_row
    pairs.accept(same_id, pairs.hold_the_history(np.where(is_placed, same_id, -1), is_placed) & is_placed)

    # The starts of rows that give only their ends depend on the row before, so either time will do.
    for clock in numbers(both, "ended_at"), time:
        rows = pairs.free & answered & ~np.isnan(clock)
        if rows[count:].any():
            same_time = pairs.candidates(rows, np.round(clock, 3))
            is_fine = clock[count:] % COARSE_CLOCK_S != 0
            has_no_id = is_derived[count:] | is_derived[same_time]
            pairs.accept(same_time, pairs.ask_the_same(same_time) & (is_fine | has_no_id))

    has_repeats = np.bincount(pairs.student[count:], pairs.kept_row >= 0, len(both)) > 0
    rows = pairs.free & answered & ~has_repeats[pairs.student]
    if (rows & is_derived).any():
        same_place = pairs.candidates(rows)
        has_no_id = is_derived[count:] | is_derived[same_place]
        is_apart = np.abs(time[count:] - time[same_place]) > WIDEST_ZONE_GAP_S
        is_in_doubt = ~(is_timed[count:] & is_timed[same_place])
        same_place[~has_no_id | is_apart] = -1
        pairs.accept(same_place, pairs.hold_the_history(same_place, is_in_doubt))
    return pairs.kept_row


class _Pairs:
    """Pairs given rows with kept ones. A `candidate` is a kept row for each given row, or -1."""

    def __init__(self, both: pa.Table, count: int) -> None:
        self.count, self.kept_row = count, np.full(len(both) - count, -1)
        self.student, self.correct = codes(both["student_id"])[0], numbers(both, "correct")
        self.answered = ~np.isnan(self.correct)
        self.is_own = ~is_carried(both)  # the term before has ids of its own
        self.free = self.is_own.copy()
        skill, skills = codes(both["skill_id"])
        self.skill = np.where(skill == pc.index(skills, NO_SKILL).as_py(), -1, skill)
        self.item = codes(both["item_id"])[0] if "item_id" in both.column_names else np.full(len(both), -1)

    def candidates(self, rows: Flags, *keys: np.ndarray) -> Ints:
        """Among `rows`, a student's nth given row with some keys goes with their nth kept row with those."""
        at = np.flatnonzero(rows)
        key = fingerprint(self.student[at], *(each[at] for each in keys))
        split = np.searchsorted(at, self.count)
        kept, given = (pa.array(fingerprint(side, nth(side))) for side in (key[:split], key[split:]))
        candidate = np.full(len(self.kept_row), -1)
        candidate[at[split:] - self.count] = np.append(at, -1)[pc.index_in(given, kept).fill_null(-1)]
        return candidate

    def accept(self, candidate: Ints, which: Flags) -> None:
        given = np.flatnonzero(which & (candidate >= 0))
        self.kept_row[given] = candidate[given]
        self.free[candidate[given]] = self.free[self.count + given] = False

    def ask_the_same(self, candidate: Ints) -> Flags:
        """By the item, or by the skills where either row has none. A blank agrees with anything."""
        item, kept_item = self.item[self.count :], self.item[candidate]
        skill, kept_skill = self.skill[self.count :], self.skill[candidate]
        same_skills = (skill == kept_skill) | (skill < 0) | (kept_skill < 0)
        return (candidate >= 0) & np.where((item >= 0) & (kept_item >= 0), item == kept_item, same_skills)

    def hold_the_history(self, candidate: Ints, by_student: Flags) -> Flags:
        """Whether rows paired by their place are the kept history again, and not new ones that follow it.

        They are if nearly all of a large file agrees. If not, the rows `by_student` are judged that way.
        """
        student, size = self.student[self.count :], self.student.max() + 1
        asks_the_same = self.ask_the_same(candidate)
        agrees = asks_the_same & (self.correct[self.count :] == self.correct[candidate])
        paired, alike, agreeing = (
            np.bincount(student, rows, size) for rows in (candidate >= 0, asks_the_same, agrees)
        )
        kept = np.bincount(self.student[: self.count], self.is_own[: self.count], size)
        least = max(NO_COINCIDENCE_ROWS, LEAST_AGREEMENT * paired.sum(), kept[paired > 0].sum() / 2)
        if agreeing.sum() >= least:
            return candidate >= 0
        is_long_enough = (np.bincount(student, minlength=size) >= kept) | (paired >= NO_COINCIDENCE_ROWS)
        graded_again = paired - agreeing
        return by_student & (is_long_enough & (alike == paired) & (graded_again <= paired // 8))[student]
