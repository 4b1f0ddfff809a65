"""Sequence effects: what follows from the way to an attempt, such as a third try or a change of skill."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from raykt.features.block import Block, TrainingBlock
from raykt.features.columns import positions
from raykt.features.family import Columns, Family
from raykt.features.rasch import Likelihood
from raykt.features.running_sums import number_pairs, pair_key
from raykt.schema import Floats, Ints, student_hashes

ANSWER_STATES = "none", "wrong", "right"
RIDGES = {"stage": 10, "curve": 15, "arrival": 10, "route": 10, "transfer": 6, "pair": 3}
LEAST_ROWS = 10  # a rarer key gets no effect
FEW_KEYS = 10_000  # so few are quicker to search for than to hash
SAMPLE_ROWS = 1_000_000  # a larger term's effects are fitted on a sample of its students


@dataclass(frozen=True)
class InSkill:
    """The student's earlier answers in each row's first skill."""

    tries: Ints
    last_answer: Ints  # an index into ANSWER_STATES
    last_item: Ints  # 1 + that answer's item, if that is widely met; or 0

    @classmethod
    def of(cls, block: Block) -> Self:
        group = number_pairs(block.student, block.labels["skill_id"].first + 1)
        values = np.column_stack([np.ones_like(block.correct), 1 + block.correct, _widely_met_item(block)])
        return cls(*block.earlier_sums("skill_id", group, values, keep=[1, 0, 0]).T.astype(int))


@dataclass(frozen=True)
class Keys:
    """The keys of one kind that some rows have. A row's effect is the weighted sum of its keys' effects."""

    rows: Ints
    keys: Ints  # [rows, count]
    weights: Floats | float = 1.0

    def design(self, known: Ints, all_rows: int) -> sparse.csr_array:
        """[all rows, known keys + 1]. The last column takes the other keys. A key met twice counts twice."""
        column, weights = self._entries(known)
        row_starts = np.append(0, np.cumsum(np.bincount(self.rows, minlength=all_rows))) * self.keys.shape[1]
        return sparse.csr_array((weights, column, row_starts), (all_rows, len(known) + 1))

    def effect(self, known: Ints, effects: Floats, fit: Ints) -> Floats:
        """Each row of `design @ effects`, in the column of that row's fit alone."""
        column, weights = self._entries(known)
        column, weights = column.reshape(self.keys.shape), weights.reshape(self.keys.shape)
        total = np.zeros(len(fit), np.float32)
        total[self.rows] = np.cumsum(weights * effects[column, fit[self.rows, None]], axis=1)[:, -1]
        return total

    def _entries(self, known: Ints) -> tuple[Ints, Floats]:
        keys, weights = self.keys.ravel(), np.broadcast_to(np.float32(self.weights), self.keys.shape).ravel()
        if len(keys) > max(len(known), FEW_KEYS) or not len(known):
            return positions(pa.array(keys), pa.array(known)), weights
        place = np.searchsorted(known, keys)
        return np.where(known.take(place, mode="clip") == keys, place, len(known)), weights


@dataclass(frozen=True)
class Sequence(Family):
    about = "Learning curves, and what came just before the attempt"

    keys: dict[str, Ints]  # by kind: those that have an effect, sorted
    effects: dict[str, Floats]  # by kind: [keys + 1, fits]
    most_tries: int = 10
    route_attempts: int = 8
    route_weight: float = 0.3
    pair_attempts: int = 16
    pair_decay: float = 0.93  # for each attempt between the two
    habit_ridge: float = 10.0

    @classmethod
    def fit(cls, training: TrainingBlock) -> Self:
        """Each kind's effects on what the coarser kinds leave, by one Newton step."""
        block, likelihood = _sample(training)
        family = cls({}, {})
        for kind, keys in family._keys(block, InSkill.of(block)):
            distinct, counts = (each.to_numpy() for each in pc.value_counts(keys.keys.ravel()).flatten())
            family.keys[kind] = np.sort(distinct[counts >= LEAST_ROWS])
            design = keys.design(family.keys[kind], len(block.rows))
            row_gradient, row_curvature = likelihood.slopes()
            gradient, curvature = design.T @ row_gradient, (design * design).T @ row_curvature
            gradient[-1] = 0
            family.effects[kind] = likelihood.add(design, gradient / (curvature + RIDGES[kind]))
        return family

    def columns(self, block: Block) -> Columns:
        in_skill = InSkill.of(block)
        columns = self._habits(block, in_skill)
        for kind, keys in self._keys(block, in_skill):
            columns[kind] = keys.effect(self.keys[kind], self.effects[kind], block.fit)
        return columns

    def _habits(self, block: Block, in_skill: InSkill) -> Columns:
        """The student's own mean residual on a new skill, after a miss in a skill, and after a success."""
        is_state = (in_skill.last_answer[:, None] == np.arange(len(ANSWER_STATES))).astype(np.float32)
        values = np.hstack([is_state * block.residual[:, None], is_state])
        residuals, counts = np.hsplit(block.earlier_sums(None, block.student, values, keep=1), 2)
        habits = 4 * residuals / (counts + self.habit_ridge)  # 4 turns a chance near a half into a logit
        columns = {f"habit.after_{state}": habits[:, index] for index, state in enumerate(ANSWER_STATES)}
        return columns | {"habit.here": habits[block.rows, in_skill.last_answer]}

    def _keys(self, block: Block, in_skill: InSkill) -> Iterator[tuple[str, Keys]]:
        """Coarsest first; docs/method.md has them in a table. In a key, 0 stands for no label."""
        every, states = block.rows, len(ANSWER_STATES)
        skill = block.labels["skill_id"].first_position[:, None] + 1
        stage = (np.minimum(in_skill.tries, self.most_tries) * states + in_skill.last_answer)[:, None]
        last_answer = block.last_answers(1 + block.correct.astype(int), every, 1, 0)
        last_skills = block.last_answers(skill[:, 0], every, self.route_attempts, 0)
        yield "stage", Keys(every, pair_key(stage, last_answer))
        yield "curve", Keys(every, pair_key(skill, stage))
        yield "arrival", Keys(every, pair_key(skill, last_skills[:, :1] * states + last_answer))
        yield "route", Keys(every, pair_key(skill, last_skills), self.route_weight)

        item = _widely_met_item(block)
        rows = np.flatnonzero(item)
        last_in_skill = in_skill.last_item * states + in_skill.last_answer
        yield "transfer", Keys(rows, pair_key(item[rows, None], last_in_skill[rows, None]))
        last_items = block.last_answers(item, rows, self.pair_attempts, 0)
        residuals = block.last_answers(block.residual * (item > 0), rows, self.pair_attempts, 0)
        residuals *= self.pair_decay ** np.arange(self.pair_attempts)
        yield "pair", Keys(rows, pair_key(item[rows, None], last_items), residuals)


def _widely_met_item(block: Block) -> Ints:
    return (block.item + 1) * (block.item_embedding > 0)


def _sample(training: TrainingBlock) -> tuple[Block, Likelihood]:
    """Whole students, up to SAMPLE_ROWS rows, with the Rasch model's logits for them."""
    likelihood = training.rasch.likelihood
    if len(training.rows) <= SAMPLE_ROWS:
        return training, replace(likelihood, logit=likelihood.logit.copy())
    lengths = np.diff(training.starts)
    order = np.argsort(student_hashes(training.attempts) << np.uint64(32))  # the high bits pick who validates
    drawn = np.zeros(len(lengths), bool)
    drawn[order] = np.cumsum(lengths[order]) - lengths[order] < SAMPLE_ROWS
    rows = np.flatnonzero(np.repeat(drawn, lengths))
    block = Block(training.histories.take(rows), training.vocabulary, training.fit[rows])
    block.difficulty = training.difficulty
    return block, Likelihood(likelihood.correct[rows], likelihood.included[rows], likelihood.logit[rows])


FAMILY = Sequence
