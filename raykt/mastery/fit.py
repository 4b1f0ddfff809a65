"""Fitting mastery's few parameters, so that mastery before an attempt tells most about its answer."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc
from scipy import sparse
from scipy.optimize import least_squares
from scipy.special import expit, logit

from raykt.features import Histories, RunningSums, fit_logistic
from raykt.mastery.answers import Answers
from raykt.mastery.dialogues import DialogueReading, without_late_dialogues
from raykt.mastery.difficulty import TermDifficulty
from raykt.mastery.formula import PARAMETERS, Parameters, mastery_of
from raykt.mastery.model import MasteryModel, before_each_attempt
from raykt.mastery.record import Asked, SkillRecord
from raykt.schema import Flags, Floats, student_hashes, student_starts

SAMPLE_ROWS = 300_000  # whole students' attempts
SAMPLE_TARGETS = 40_000  # the answers among them that are predicted
RIDGE = 4.0  # towards the values with no data
# From mastery to the chance of an answer. These serve the fit alone. They are held close, so that
# mastery stays near that chance and means the same in every term.
LINK = {"intercept": (0.0, -0.3, 0.3), "slope": (1.0, 0.7, 3.0), "skill": (0.1, 0.0, 0.5)}
ITEM_POWERS = 0.0, 0.5, 1.0
# What each skill may have of its own, and how firmly that is held to the term's value.
SKILL_RIDGES = {
    "shift": 2.0,
    "right_weight": 2.0,
    "recent_slow": 2.0,
    "recent_rising": 2.0,
    "recent_fast": 2.0,
    "intercept": 20.0,
    "slope": 10.0,
}
SKILL_ROUNDS, STEP_SHARE, NUDGE = 6, 0.5, 1e-4
DIALOGUE_RIDGE = 30.0
DIALOGUE_STRENGTHS = 0.5, 1.0, 2.0  # the signal's SD
LEAST_DIALOGUE_Z = 2.0


@dataclass(frozen=True)
class Sample:
    histories: Histories
    answers: Answers
    asked: Asked  # the targets
    right: Flags
    skill_ease: Floats

    def record(self, model: MasteryModel) -> SkillRecord:
        return model.record(self.histories, self.answers, self.asked)

    def logits(self, record: SkillRecord, values: Parameters) -> Floats:
        known = values["slope"] * logit(np.clip(mastery_of(record, values), 1e-4, 1 - 1e-4))
        return values["intercept"] + known + values["skill"] * self.skill_ease

    def losses(self, record: SkillRecord, values: Parameters) -> Floats:
        return np.logaddexp(0, np.where(self.right, -1, 1) * self.logits(record, values))


def fit_mastery(histories: Histories, difficulty: TermDifficulty) -> MasteryModel:
    attempts = histories.attempts
    ended_at = pc.max(attempts["timestamp"]).as_py() if "timestamp" in attempts.column_names else None
    model = MasteryModel(difficulty, {}, {}, 0.5, None, ended_at)
    sample = _sample(histories, model, SAMPLE_TARGETS)
    values = _best_values(sample, sample.record(model))
    models = (replace(model, item_power=power) for power in ITEM_POWERS)
    model = min(models, key=lambda each: sample.losses(sample.record(each), values).sum())
    if sample.histories.scores and (reading := _helpful_reading(sample, model, values)):
        model = replace(model, dialogues=reading)
    values = _best_values(sample, sample.record(model))
    sample = _sample(histories, model, SAMPLE_ROWS)
    by_skill = _by_skill(sample, sample.record(model), values, len(difficulty.skills))
    return replace(model, parameters={name: values[name] for name in PARAMETERS}, by_skill=by_skill)


def _sample(histories: Histories, model: MasteryModel, most_targets: int) -> Sample:
    lengths = np.diff(student_starts(histories.attempts))
    order = np.argsort(student_hashes(histories.attempts))
    chosen = np.zeros(len(lengths), bool)
    chosen[order] = np.cumsum(lengths[order]) - lengths[order] < SAMPLE_ROWS
    histories = without_late_dialogues(histories.of_students(chosen))
    answers = model.answers(histories)
    tags = np.sort(np.random.default_rng(0).permutation(len(answers.tag_row))[:most_targets])
    asked = Asked(*(each[tags] for each in vars(before_each_attempt(histories, answers)).values()))

    skill_ease = model.difficulty.skill_ease[asked.skill]
    return Sample(histories, answers, asked, answers.right[asked.before_row], skill_ease)


def _by_skill(sample: Sample, record: SkillRecord, values: Parameters, skills: int) -> dict[str, Floats]:
    """Gauss-Newton steps for all skills at once. A skill with few answers keeps the term's values."""
    skill, ridge = sample.asked.skill, np.array(list(SKILL_RIDGES.values()))
    _, least, most = np.array([(PARAMETERS | LINK)[name] for name in SKILL_RIDGES]).T
    of_skill = sparse.csr_array(
        (np.ones(len(skill)), (skill, np.arange(len(skill)))), (skills + 1, len(skill))
    )
    shared = np.array([values[name] for name in SKILL_RIDGES])
    own = np.tile(shared, (skills + 1, 1))

    def logits_with(candidate: Floats) -> Floats:
        return sample.logits(record, values | dict(zip(SKILL_RIDGES, candidate[skill].T, strict=True)))

    for _ in range(SKILL_ROUNDS):
        logits = logits_with(own)
        slopes = np.column_stack(
            [(logits_with(own + nudge) - logits) / NUDGE for nudge in NUDGE * np.eye(len(ridge))]
        )
        p = expit(logits)
        gradient = of_skill @ (slopes * (sample.right - p)[:, None]) - ridge * (own - shared)
        is_free = ((own > least) | (gradient > 0)) & ((own < most) | (gradient < 0))
        slopes *= is_free[skill]
        curvature = np.stack(
            [of_skill @ (slopes * (each * p * (1 - p))[:, None]) for each in slopes.T], axis=1
        )
        step = np.linalg.solve(curvature + np.diag(ridge), (gradient * is_free)[..., None])[..., 0]
        own = np.clip(own + STEP_SHARE * step, least, most)
    return {name: each for name, each in zip(SKILL_RIDGES, own.T, strict=True) if name in PARAMETERS}


def _best_values(sample: Sample, record: SkillRecord) -> Parameters:
    """The least log loss, as the least sum of squares of its roots."""
    ranges = PARAMETERS | LINK
    usual, least, most = np.array(list(ranges.values())).T

    def roots(values: Floats) -> Floats:
        losses = sample.losses(record, dict(zip(ranges, values, strict=True)))
        return np.append(np.sqrt(2 * losses), np.sqrt(RIDGE) * (values - usual))

    best = least_squares(roots, usual, bounds=(least, most), ftol=1e-5, max_nfev=25).x
    return dict(zip(ranges, best.tolist(), strict=True))


def _helpful_reading(sample: Sample, model: MasteryModel, values: Parameters) -> DialogueReading | None:
    """Each half of the students is given the weights learned on the other half. They must clearly gain."""
    reading, record = DialogueReading.unweighted(sample.histories), sample.record(model)
    scores = reading.standardised(sample.histories)
    earlier, logits = _earlier_means(sample, scores), sample.logits(record, values)
    told = scores[scores.any(axis=1)]
    if not len(told):
        return None

    def weights_from(targets: Flags) -> Floats:
        weights = fit_logistic(earlier[targets], sample.right[targets] * 1, DIALOGUE_RIDGE, logits[targets])
        return weights / max((told @ weights).std(), 1e-9)

    student, losses = sample.asked.student, sample.losses(record, values)
    gains = np.zeros((len(DIALOGUE_STRENGTHS), student.max() + 1))
    for half in student % 2 == 0, student % 2 == 1:
        weights = weights_from(~half)
        for gain, strength in zip(gains, DIALOGUE_STRENGTHS, strict=True):
            informed = sample.record(replace(model, dialogues=replace(reading, weights=strength * weights)))
            gain += np.bincount(student, half * (losses - sample.losses(informed, values)))
    best = int(gains.sum(axis=1).argmax())
    if gains[best].sum() <= LEAST_DIALOGUE_Z * np.linalg.norm(gains[best]):
        return None
    return replace(reading, weights=DIALOGUE_STRENGTHS[best] * weights_from(np.ones(len(student), bool)))


def _earlier_means(sample: Sample, scores: Floats) -> Floats:
    """[targets, rubric]: the student's recent scores before each target."""
    running = RunningSums(sample.answers.student, np.arange(len(scores)))
    latest = running.latest(sample.asked.student, sample.asked.before_row)
    sums = running.sums(np.column_stack([scores, np.ones(len(scores))]), 0.9, latest)
    return sums[:, :-1] / (sums[:, -1:] + 1)
