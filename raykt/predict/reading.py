"""Reading given rows as the run read its own."""

from collections.abc import Sequence

from raykt.config.ingest import IngestConfig
from raykt.errors import InputError
from raykt.ingest import Attempts, read_attempts
from raykt.predict.kept import Kept
from raykt.store import File, Manifest


def settings_of_run(own: IngestConfig, manifest: Manifest, kept: Kept) -> IngestConfig:
    """The run's `ingest` settings, under those that the caller has set."""
    run = manifest["config"]["ingest"]
    inherited = {name: value for name, value in run.items() if name in IngestConfig.model_fields}
    if inherited.get("format") != "table":  # questions come as a plain table, whatever the export was
        inherited["format"] = None
    if inherited.get("timestamp_is_start") is None:  # a few rows cannot show it, as the whole export did
        inherited["timestamp_is_start"] = kept.starts_known
    return own.model_copy(update={k: v for k, v in inherited.items() if k not in own.model_fields_set})


def read_rows(
    files: Sequence[File], settings: IngestConfig, own: IngestConfig, manifest: Manifest
) -> Attempts:
    """`settings` are those in force, and `own` the caller's."""
    attempts = read_attempts(files, settings, questions=True)
    sources = {file["columns"].get("correct") for file in attempts.summary["files"]}
    sources_in_run = {file["columns"].get("correct") for file in manifest["data"]["files"]}
    # The run's pass mark is for its column of scores. Under it, a plain 1 would be a wrong answer.
    inherits_pass_mark = (settings.correct_threshold or 0) > 1 and own.correct_threshold is None
    if inherits_pass_mark and sources == {"correct"} and sources_in_run and "correct" not in sources_in_run:
        plain = settings.model_copy(update={"correct_threshold": None})
        attempts = read_attempts(files, plain, questions=True)
    for target, name in own.columns.items():
        if name and target != "correct" and target not in given_columns(attempts):
            raise InputError(f"ingest.columns.{target}: there is no column `{name}` in {files[0]}.")
    return attempts


def given_columns(attempts: Attempts) -> dict[str, str]:
    """For each of raykt's columns that a file has, its name there."""
    return {target: name for file in attempts.summary["files"] for target, name in file["columns"].items()}
