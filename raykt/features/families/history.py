"""History counts: the student's earlier attempts, overall and within this attempt's skills, item and unit."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from raykt.features.block import Block, TrainingBlock
from raykt.features.clock import Clock
from raykt.features.columns import Scale, mean_over_labels, memberships, numbers, row_label_pairs, signed_log
from raykt.features.family import Columns, Family
from raykt.features.resuming import Events
from raykt.features.running_sums import RunningSums, number_pairs
from raykt.schema import Floats, Ints

USUAL_TIME_RIDGE = 10


class Scope:
    """The earlier answers that count for each of some rows: those of its group, such as (student, skill)."""

    def __init__(self, block: Block, level: str | None, group: Ints, rows: Ints) -> None:
        self.rows, self.is_answer = rows, block.answered[rows]
        self.answers = rows[self.is_answer]
        self._summing, self._events = (
            block.summing,
            Events(level, group[self.is_answer], self.answers, self.answers),
        )
        self._running = RunningSums(self._events.group, self.answers)
        self._latest = self._running.latest(group, rows)
        self.any_before = self._latest >= 0
        self.last_row = np.append(self.answers, 0)[self._latest]

    def sums(self, terms: dict[str, tuple[Floats, Floats | float]]) -> Columns:
        """Each term is (a value for each of `answers`, how much of the sum so far each one keeps)."""
        values, keeps = np.empty((2, len(self.answers), len(terms)), np.float32)
        for column, (value, keep) in enumerate(terms.values()):
            values[:, column], keeps[:, column] = value, keep
        sums = self._summing.sums(self._events, self._running, values, keeps, self._latest)
        return dict(zip(terms, sums.T, strict=True))


@dataclass(frozen=True)
class History(Family):
    about = "The student's earlier answers, their timing and their pace"
    reads = ("unit", "timestamp", "start_known", "response_time_s")

    scopes: list[str]  # the columns within which attempts are also counted
    clock: Clock | None
    response_time: Scale | None
    usual_time: Floats  # [items + 1], in SDs of response time
    # How much of the older values each attempt keeps:
    residual_keeps: dict[str, float] = field(
        default_factory=lambda: {"last": 0.0, "short": 0.5, "medium": 0.8, "long": 0.95}
    )
    pace_keeps: dict[str, float] = field(default_factory=lambda: {"last": 0.0, "medium": 0.8})
    gaps_give_pace: bool = True  # where there are no response times
    ease_keep: float = 0.6
    fading_s: dict[str, float] = field(
        default_factory=lambda: {"minutes": 120.0, "session": 1800.0, "days": 3 * 86400.0}
    )

    @classmethod
    def fit(cls, training: TrainingBlock) -> Self:
        attempts, items = training.attempts, training.labels["item_id"].design()
        given = [name for name in ("item_id", "unit") if name in attempts.column_names]
        scopes = ["skill_id", *(name for name in given if attempts[name].null_count < len(attempts))]
        seconds = numbers(attempts, "response_time_s")
        usual_time = np.zeros(items.shape[1] + 1, np.float32)
        if scale := Scale.fit(seconds):
            excess = np.nan_to_num(signed_log(seconds) - scale.mean)
            usual_time[:-1] = items.T @ excess / scale.sd / (items.sum(axis=0) + USUAL_TIME_RIDGE)
        return cls(scopes, Clock.fit(training), scale, usual_time)

    def usual_weights(self) -> dict[str, float]:
        return {"overall.ability": 0.6, "skill.ability": 0.3}

    def gate_columns(self) -> list[str]:
        return ["overall.attempts"]

    def columns(self, block: Block) -> Columns:
        stamps = starts = None
        pace: Floats | None = None
        if self.clock:
            stamps = self.clock.stamps(block)
            starts = self.clock.starts(block, stamps)
        if self.response_time:
            time = self.response_time.standardise(numbers(block.attempts, "response_time_s"))
            pace = np.nan_to_num(time - self.usual_time[block.item])
        elif self.clock and stamps is not None and self.gaps_give_pace:
            pace = self.clock.pace(block, stamps)

        def within(scope: Scope) -> Columns:
            columns = self._counts(block, scope)
            if stamps is not None and starts is not None:
                columns |= self._fading(block, scope, stamps, starts)
            if pace is not None:
                columns |= self._pace(block, scope, pace)
            return {name: values.astype(np.float32, copy=False) for name, values in columns.items()}

        overall = within(Scope(block, None, block.student, block.rows))
        columns = {f"overall.{name}": values for name, values in overall.items()}
        for level in self.scopes:
            labels = block.labels.get(level)
            weights = labels.weights if labels else memberships(block.attempts, level)[0]
            row, label = row_label_pairs(weights)
            by_label = within(Scope(block, level, number_pairs(block.student[row], label), row))
            if len(row) == len(block.rows) and (row == block.rows).all():  # one label a row
                means = list(by_label.values())
            else:
                means = list(mean_over_labels(weights, np.column_stack(list(by_label.values()))).T)
            prefix = level.removesuffix("_id")
            columns |= {f"{prefix}.{name}": mean for name, mean in zip(by_label, means, strict=True)}
        return columns

    def _counts(self, block: Block, scope: Scope) -> Columns:
        right, expected = block.correct[scope.answers], block.expected[scope.answers]
        wrong, residual = 1 - right, right - expected
        recent = {f"residual.{name}": (residual, keep) for name, keep in self.residual_keeps.items()}
        sums = scope.sums(
            {
                "rights": (right, 1),
                "wrongs": (wrong, 1),
                "right_streak": (right, right),
                "wrong_streak": (wrong, wrong),
                "residual": (residual, 1),
                "information": (expected * (1 - expected), 1),
                "ease": (expected - 0.5, self.ease_keep),
                **recent,
            }
        )
        attempts_since = np.maximum(block.step[scope.rows] - block.step[scope.last_row], 1)
        return {
            "attempts": np.log1p(sums["rights"] + sums["wrongs"]),
            **{name: np.log1p(sums[name]) for name in ("rights", "wrongs", "right_streak", "wrong_streak")},
            "ability": sums["residual"] / (sums["information"] + 1),  # one Newton step of a Rasch model
            "recent_ease": sums["ease"],
            **{name: sums[name] for name in recent},
            "any_before": scope.any_before,
            "attempts_since": scope.any_before * np.log(attempts_since),
        }

    def _fading(self, block: Block, scope: Scope, stamps: Floats, starts: Floats) -> Columns:
        """The time since the last answer, and counts that fade as time passes."""
        right = block.correct[scope.answers]
        last_stamp = stamps[scope.last_row]
        gap = scope.any_before * np.maximum(starts[scope.rows] - last_stamp, 0)
        # Once an attempt is answered its whole gap is known, and the counts fade by that.
        whole_gap = (scope.any_before * np.maximum(stamps[scope.rows] - last_stamp, 0))[scope.is_answer]
        terms, fade_since = {}, {}
        for span, span_s in self.fading_s.items():
            fade, keep = (np.exp(-each / span_s).astype(np.float32) for each in (gap, whole_gap))
            for name, values in (f"rights.{span}", right), (f"wrongs.{span}", 1 - right):
                terms[name], fade_since[name] = (values, keep), fade
        faded = {name: np.log1p(count * fade_since[name]) for name, count in scope.sums(dict(terms)).items()}
        return {"seconds_since": np.log1p(gap)} | faded

    def _pace(self, block: Block, scope: Scope, pace: Floats) -> Columns:
        """Response times against the item's usual one, for right and wrong answers apart."""
        right = block.correct[scope.answers]
        return scope.sums(
            {
                f"pace.{answer}.{name}": (pace[scope.answers] * counts, keep)
                for answer, counts in (("right", right), ("wrong", 1 - right))
                for name, keep in self.pace_keeps.items()
            }
        )


FAMILY = History
