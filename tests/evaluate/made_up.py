"""Made-up students and predictions, whose true quality is known."""

from functools import reduce
from operator import and_

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raykt.config.evaluate import EvaluateConfig
from raykt.evaluate import evaluate
from raykt.schema import REFERENCE, Scored, student_starts

SIX = [f"{backbone}/{variant}" for backbone in ("dkt", "sakt") for variant in ("baseline", "features", "rl")]


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def text(index, names):
    return pa.DictionaryArray.from_arrays(pa.array(index, pa.int32()), pa.array(names, pa.string()))


def term(lengths, rng, skills=("add", "add~~carry", "divide"), **groups):
    """The attempts, each row's true logit, and the part of it that is the item's. Groups are by student."""
    lengths = np.asarray(lengths)
    student = np.repeat(np.arange(len(lengths)), lengths)
    item = rng.normal(0.2, 0.8, len(student))
    logit = item + rng.normal(0, 1, len(lengths))[student]
    columns = {
        "student_id": text(student, [f"pupil-{i:07}" for i in range(len(lengths))]),
        "skill_id": text(rng.integers(len(skills), size=len(student)), skills),
        "correct": (rng.random(len(student)) < sigmoid(logit)).astype(np.int8),
    }
    for name, values in groups.items():
        columns[name] = pa.array(values, pa.string()).dictionary_encode().take(student)
    return pa.table(columns), logit, item


def blurred(logit, attempts, rng, noise):
    """Predictions whose errors are partly shared by a student's attempts, as a real model's are."""
    lengths = np.diff(student_starts(attempts))
    error = np.repeat(rng.normal(size=len(lengths)), lengths) + rng.normal(size=len(logit))
    return sigmoid((logit + noise * error) / (1 + noise**2)).astype(np.float32)


def scored(lengths, models=SIX, seed=0, noise=None, **columns):
    rng = np.random.default_rng(seed)
    attempts, logit, item = term(lengths, rng, **columns)
    noise = {"baseline": 0.7, "features": 0.4, "rl": 0.4} | (noise or {})
    p = {model: blurred(logit, attempts, rng, noise[model.split("/")[1]]) for model in models}
    alpha = {model: rng.beta(6, 3, len(logit)) for model in models if model.endswith("/rl")}
    return Scored(attempts, p | {REFERENCE: sigmoid(item).round(2)}, alpha, rng.random(len(logit)) < 0.7)


def first_students(whole, count):
    rows = student_starts(whole.attempts)[count]
    return Scored(whole.attempts[:rows], {model: p[:rows] for model, p in whole.p.items()})


def lengths(students, seed=0, mean=6):
    return np.random.default_rng(seed).geometric(1 / mean, students)


def school_names(*sizes):
    return [f"school {i}" for i, size in enumerate(sizes) for _ in range(size)]


def rows_of(evaluation, **wanted):
    """The rows of the tidy table that have these values."""
    return evaluation.metrics.filter(reduce(and_, (pc.field(k) == v for k, v in wanted.items()))).to_pylist()


def evaluated(whole, **config):
    """With the first fifth of the students as validation students."""
    students = len(student_starts(whole.attempts)) - 1
    return evaluate(whole, first_students(whole, students // 5), EvaluateConfig(**config), 0)
