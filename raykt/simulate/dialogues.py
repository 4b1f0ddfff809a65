"""Simulated dialogues, whose tone follows the student's knowledge as far as `signal` says."""

import random
from bisect import bisect
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import numpy as np

from raykt.config.simulate import Shape
from raykt.simulate import phrases
from raykt.simulate.students import Simulated

LEVEL_CUTS = (-0.8, 0.0, 0.8)
TURN_NOISE = 0.5
EARLY_ATTEMPTS = 2


def simulate_dialogues(term: Simulated, shape: Shape, rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    """At signal 0, nothing about a dialogue depends on the student or on any answer."""
    rows = np.repeat(np.arange(len(term.step)), rng.poisson(shape.dialogues_per_attempt, len(term.step)))
    signal = np.full(len(rows), shape.signal)
    distracted = np.zeros(len(rows), bool)
    if shape.informs == "some-students":  # the others stray from the topic, and their tone means nothing
        distracted = (rng.random(shape.students) < 0.5)[term.student[rows]]
        signal[distracted] = 0
    elif shape.informs == "early-attempts":
        signal[term.step[rows] >= EARLY_ATTEMPTS] = 0
    tone = signal * term.knowledge[rows] + np.sqrt(1 - signal**2) * rng.normal(size=len(rows))
    ended_s = term.answered_s[rows] + rng.exponential(
        120, len(rows)
    )  # a few outlast the next attempt's start
    words = random.Random(shape.seed)
    for row, *mood, ended in zip(rows, tone, distracted, ended_s, strict=True):
        yield {
            "attempt_id": f"a{row}",
            "ended_at": datetime.fromtimestamp(round(ended), UTC).isoformat(),
            "synthetic": True,
            "messages": list(_messages(words, shape.turns, *mood)),
        }


def _messages(words: random.Random, turns: int, tone: float, distracted: bool) -> Iterator[dict[str, str]]:
    exchanges = max(1, turns // 2 + words.choice((-1, 0, 0, 1)))
    reply = words.choice(phrases.OPENINGS)
    for _ in range(exchanges):
        yield {"role": "tutor", "content": reply}
        if words.random() < (0.45 if distracted else 0.03):
            said, reply = words.choice(phrases.ASIDES), words.choice(phrases.REDIRECTIONS)
        else:
            level = bisect(LEVEL_CUTS, tone + words.gauss(0, TURN_NOISE))
            said = words.choice(phrases.STUDENT[level]).format(words.choice(phrases.THINGS))
            reply = words.choice(phrases.TUTOR[level])
        yield {"role": "student", "content": words.choice(phrases.FILLERS) + said}
