"""Made-up manifests, and a report rendered from them."""

import re
from datetime import UTC, datetime, timedelta
from html import unescape

import numpy as np

from raykt.config.evaluate import EvaluateConfig
from raykt.evaluate import Forecast, profile, score_forecast
from raykt.schema import student_index
from tests.evaluate.made_up import sigmoid

NOTES = ["There are no timestamps.", "/input/pupil-0000007.csv has no rows."]


def manifest(scored, evaluation, night=0, dialogues=True, **changes):
    picture = profile(scored.attempts, None)
    if dialogues:
        picture |= {"dialogues": 90, "dialogue_coverage": 0.6, "rubric": {"confusion": 0.4}}
    started = datetime(2027, 1, 1, 2) + timedelta(days=night)
    curve = [{"epoch": i, "train_loss": 0.7 - i / 50, "validation_loss": 0.7 - i / 70} for i in range(1, 5)]
    counts = {name: picture[name] for name in ("attempts", "students", "skills")}
    return {
        "run_id": f"{started:%Y%m%dT%H%M%SZ}-ab12cd",
        "term": "2027S",
        "started_at": f"{started.isoformat()}Z",
        "synthetic": False,
        "data": counts
        | {"correct": 5, "items": 40, "rows": 99, "merged": {}, "set_aside": {"no skill": 3}, "notes": NOTES},
        "dialogues": {"engine": "encoder", "model": "some/encoder", "merged": {}, "set_aside": {}}
        | dict.fromkeys(("dialogues", "attempts_with_dialogue", "scored"), 90)
        | dict.fromkeys(("reused", "failed", "shortened", "generated_tokens"), 0)
        | dict.fromkeys(("prompt_tokens", "computed_tokens"), 12345)
        if dialogues
        else None,
        "profile": picture,
        "split": {"protocol": "cross-validation", "folds": 2, "scored_students": 9, "validation_students": 2},
        "models": {
            model: {
                "validation_loss": 0.6,
                "curves": [curve, curve[:3]],
                "importance": {} if model.endswith("baseline") else {"confusion": 0.004, "mastery": -0.0001},
                "families": {
                    "history": {"about": "The student's earlier answers", "loss_rise": 0.02},
                    "difficulty": {"about": "How hard the item is", "loss_rise": 0.05},
                },
                "features": {"history.rate": 0.3, "difficulty.item": -0.8},
            }
            for model in evaluation.models[:-1]
        },
        "chosen": evaluation.models[-2],
        "headline": evaluation.headline,
        "promotion": {"promote": True, "reason": "It beats chance.", "champion": None},
        "notes": [],
        "timings_s": {"ingest": 0.2, "extract": 4.0, "train": 9.0, "evaluate": 0.5},
        "versions": {"raykt": "0.1.0"},
    } | changes


def forward(whole, kind="live", signal=1.5, on_new=None, on_short=None, shift=0.0, stretch=1.0):
    """A manifest's `live` or `backtest`, and its tables. `signal` is the SD of the true logits."""
    rng, count = np.random.default_rng(1), len(whole.attempts)
    student, is_new = student_index(whole.attempts), rng.random(count) < 0.4
    scale = np.where(is_new, signal if on_new is None else on_new, signal)
    scale = np.where(np.bincount(student)[student] <= 2, scale if on_short is None else on_short, scale)
    logit = scale * rng.normal(size=count)
    attempts = whole.attempts.set_column(2, "correct", [(rng.random(count) < sigmoid(logit)).astype(np.int8)])
    start = datetime(2027, 1, 3, tzinfo=UTC).timestamp()
    attempts = attempts.append_column("timestamp", [start + np.linspace(0, 100_000, count)])
    forecast = Forecast(
        attempts, np.arange(count), sigmoid(stretch * logit + shift), is_new, np.full(count, 0.5)
    )
    score = score_forecast(kind, forecast, EvaluateConfig(), 0)
    whose = {
        "live": {"run_id": "last-night", "model": "sakt/rl"},
        "backtest": {"cuts": [{"cut": "2027-01-03", "model": "dkt/baseline", "attempts": count}]},
    }
    return {kind: score.summary | whose[kind]}, [score.metrics]


def words(files):
    """The page's text, without its styles and pictures."""
    body = files["report.html"].decode().split("<body>")[1]
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", body)).split())
