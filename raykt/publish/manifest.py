"""What a run records about itself."""

from raykt.evaluate import Evaluation, ForwardScore, profile
from raykt.extract import Extraction
from raykt.ingest import Attempts
from raykt.publish.lifecycle import PipelineRun
from raykt.schema import is_synthetic
from raykt.store import FORMAT, Manifest
from raykt.train import Trained


def describe_run(
    run: PipelineRun,
    attempts: Attempts,
    extraction: Extraction | None,
    trained: Trained,
    evaluation: Evaluation,
    in_time: dict[str, ForwardScore | None],
    notes: list[str],
    timings_s: dict[str, float],
) -> Manifest:
    """All of the manifest but `promotion`. `timings_s` is not copied, so later stages still add to it."""
    if run.inputs.dialogues and not extraction:
        notes = [*notes, "Only `baseline` was asked for, so the dialogues were not read."]
    split = trained.split
    return {
        "format": FORMAT,
        "run_id": run.id,
        "term": run.term.name,
        "sequence": run.sequence,
        "started_at": run.started_at,
        "synthetic": is_synthetic(attempts.table)
        or bool(run.previous and run.previous.manifest["synthetic"]),
        "after": run.previous and run.previous.named,
        "chosen": trained.chosen,
        **{name: score and score.summary for name, score in in_time.items()},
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
    } | vars(run.identity)
