"""Made-up manifests, and a report rendered from them."""

import re
from datetime import datetime, timedelta
from html import unescape

from raykt.evaluate import profile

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


def words(files):
    """The page's text, without its styles and pictures."""
    body = files["report.html"].decode().split("<body>")[1]
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", body)).split())
