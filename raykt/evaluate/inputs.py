"""A small picture of a run's inputs, and how it has changed since an earlier run."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raykt.config.evaluate import PromotionConfig
from raykt.evaluate.cohorts import skill_rows
from raykt.schema import rubric_items, student_starts

Profile = dict[str, Any]

MAX_SKILLS = 50
MAX_NAME = 200

COUNTS = {"attempts": "Attempts", "students": "Students", "dialogues": "Dialogues"}
SHARES = {"correct_rate": "Right answers", "dialogue_coverage": "Attempts with a dialogue"}
NOTABLE_FALL, NOTABLE_GROWTH = 0.05, 0.5  # of a count
NOTABLE_SHIFT = 0.05  # of a share or a mean score
NOTABLE_MIX = 0.15


def profile(attempts: pa.Table, scores: pa.Table | None) -> Profile:
    lengths = np.diff(student_starts(attempts))
    _, skill, names = skill_rows(attempts)
    uses = np.bincount(skill, minlength=len(names))
    common = sorted(np.flatnonzero(uses), key=lambda i: (-uses[i], names[i]))[:MAX_SKILLS]
    if scores is None:
        scores = pa.table({"row": pa.array([], pa.int64())})
    rubric = rubric_items(scores) if len(scores) else []
    return {
        "attempts": len(attempts),
        "students": len(lengths),
        "skills": int(np.count_nonzero(uses)),
        "correct_rate": pc.mean(attempts["correct"]).as_py(),
        "history": {f"p{q}": int(np.percentile(lengths, q, method="inverted_cdf")) for q in (10, 50, 90)},
        "aux": sorted(name for name in attempts.column_names if name.startswith("aux_")),
        "dialogues": len(scores),
        "dialogue_coverage": pc.count_distinct(scores["row"]).as_py() / len(attempts),
        "rubric": {name: round(pc.mean(scores[name]).as_py(), 4) for name in rubric},
        "skill_mix": {
            names[i]: round(float(uses[i] / len(skill)), 4) for i in common if len(names[i]) <= MAX_NAME
        },
    }


def drift(now: Profile, before: Profile) -> list[dict[str, Any]]:
    """Each measure's `name`, `kind`, `before`, `now`, and whether the change is `notable`."""

    def row(name: str, kind: str, old: float, new: float) -> dict[str, Any]:
        notable = abs(new - old) > NOTABLE_SHIFT
        if kind == "count":
            notable = not old * (1 - NOTABLE_FALL) <= new <= old * (1 + NOTABLE_GROWTH)
        return {"name": name, "kind": kind, "before": old, "now": new, "notable": notable}

    rows = [
        *(row(name, "count", before[key], now[key]) for key, name in COUNTS.items()),
        row("Median attempts a student", "count", before["history"]["p50"], now["history"]["p50"]),
        *(row(name, "share", before[key], now[key]) for key, name in SHARES.items()),
        *(
            row(f"Mean {item}", "score", before["rubric"][item], score)
            for item, score in now["rubric"].items()
            if item in before["rubric"]
        ),
    ]
    moved = _moved(now["skill_mix"], before["skill_mix"])
    mix = {"name": "Practice that moved to other skills", "kind": "share", "before": None, "now": moved}
    return [
        *(each for each in rows if each["before"] or each["now"]),
        {**mix, "notable": moved > NOTABLE_MIX},
    ]


def _moved(now: dict[str, float], before: dict[str, float]) -> float:
    """The least total variation that the two lists allow: an unlisted skill may be as common as the last."""

    def fall(old: dict[str, float], new: dict[str, float]) -> float:
        unlisted = min(min(new.values(), default=1), max(1 - sum(new.values()), 0))
        return sum(max(share - new.get(skill, unlisted), 0) for skill, share in old.items())

    return max(fall(now, before), fall(before, now))


def shrinkage(now: Profile, before: Profile, config: PromotionConfig) -> str | None:
    """Why promotion is blocked, if an input is much smaller than the champion's was."""
    falls = [
        f"{key} fell from {before[key]:,} to {now[key]:,}"
        for key in COUNTS
        if now[key] < before[key] * (1 - config.max_shrink)
    ]
    if not falls:
        return None
    return (
        f"The input shrank by more than {config.max_shrink:.0%} against the champion's: {', '.join(falls)}. "
        "If that is intended, promote this run with `raykt promote`."
    )
