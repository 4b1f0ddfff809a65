"""What a run records about itself."""

from raykt.evaluate import Evaluation, profile
from raykt.extract import Extraction
from raykt.ingest import Attempts
from raykt.publish.identity import Run
from raykt.schema import is_synthetic
from raykt.store import FORMAT, Manifest
from raykt.train import Trained


def describe(
    run: Run,
    attempts: Attempts,
    extraction: Extraction | None,
    trained: Trained,
    evaluation: Evaluation,
    notes: list[str],
    timings_s: dict[str, float],
) -> Manifest:
    """All of the manifest but `promotion`."""
    split = trained.split
    return {
        "format": FORMAT,
        "run_id": run.id,
        "term": run.term.name,
        "started_at": run.started_at,
        "fingerprint": run.fingerprint,
        "synthetic": is_synthetic(attempts.table),
        "chosen": trained.chosen,
        "headline": evaluation.headline,
        "notes": notes,
        "data": attempts.summary,
        "dialogues": extraction and extraction.summary,
        "profile": profile(attempts.table, extraction.scores if extraction else None),
        "split": {
            "protocol": split.protocol,
            "folds": len(split.folds),
            "scored_students": int((split.scored_in >= 0).sum()),
            "validation_students": int(split.validates.sum()),
        },
        "models": trained.models,
        "reused_trials": trained.reused_trials,
        "timings_s": timings_s,
    } | run.facts
