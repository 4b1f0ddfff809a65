"""The main job: the stages, in order."""

from contextlib import suppress

from raykt import cluster
from raykt.config import Config
from raykt.console import Stopwatch, say
from raykt.errors import RayktError, StoreError
from raykt.evaluate import evaluate
from raykt.extract import extract
from raykt.ingest import Inputs, find_inputs, read_attempts
from raykt.publish.identity import Run, identify, steady
from raykt.publish.outcome import Outcome, awaits_scores, unchanged
from raykt.store import MANIFEST, Manifest, Term, mark_format, now, prune, sweep


def run_pipeline(config: Config) -> Outcome:
    started_at, term = now(), Term.of(config.store, config.term)
    inputs = find_inputs(config)
    run = identify(term, config, inputs, started_at)
    earlier = run.twin()
    if earlier and not awaits_scores(term, earlier):
        return unchanged(term, earlier)
    try:
        with cluster.session():
            return _stages(run, inputs, config, earlier)
    except BaseException as error:
        with suppress(StoreError):
            if not (run.folder / MANIFEST).exists():
                run.folder.delete()
                # The same run, started twice, shares its work folder. The first to finish clears it away.
                if (
                    isinstance(error, FileNotFoundError | RayktError)
                    and (twin := run.twin())
                    and twin != earlier
                ):
                    return unchanged(term, twin)
        raise


def _stages(run: Run, inputs: Inputs, config: Config, earlier: Manifest | None) -> Outcome:
    stage = Stopwatch()
    with stage("ingest"), steady(inputs.attempts):
        attempts = read_attempts(inputs.attempts, config.ingest)
    say(f"Read {attempts.summary['attempts']:,} attempts by {attempts.summary['students']:,} students")

    # These import torch, which a run with nothing to do or with bad input need not wait for.
    from raykt.features import Histories
    from raykt.publish.challenge import Challenger
    from raykt.publish.commit import commit
    from raykt.publish.manifest import describe
    from raykt.publish.outputs import write_outputs, write_set_aside
    from raykt.train import model_names, on_ray, place, split_students, train

    split = split_students(attempts.table, config.train.split)
    mark_format(run.term.store)
    runner = on_ray(place(config.train, len(attempts.table), cluster.connect(run.term.store)))

    extraction = None
    if inputs.dialogues and config.train.variants != ["baseline"]:
        with stage("extract"), steady(inputs.dialogues):
            extraction = extract(inputs.dialogues, attempts.table, config)
        if earlier and extraction.summary["failed"] >= earlier["dialogues"]["failed"]:
            return unchanged(run.term, earlier)
    histories = Histories(attempts.table, extraction.scores if extraction else None)
    judge = extraction.judge if extraction else None

    names, notes = model_names(config.train, histories)
    if inputs.dialogues and not extraction:
        notes.append("Only `baseline` was asked for, so the dialogues were not read.")
    with stage("train"):
        work = run.claim_work(extraction)
        trained = train(histories, split, names, config.train, config.seed, work, runner)
    with stage("evaluate"):
        evaluation = evaluate(trained.test, trained.validation, config.evaluate, config.seed)
    with stage("write"):
        write_outputs(run.folder, histories, trained, judge, config.mastery_of_all_skills, runner.map_tasks)
        write_set_aside(run.folder, attempts, extraction)

    manifest = describe(run, attempts, extraction, trained, evaluation, notes, stage.seconds)
    challenger = Challenger(histories, trained, judge, inputs.dialogues, runner.map_tasks)
    outcome = commit(run, manifest, evaluation, challenger, config)
    try:
        work.delete()
        sweep(run.term)
        if config.keep_runs:
            prune(run.term, config.keep_runs)
    except StoreError as error:  # the run is published, and the next one tidies up
        say(f"Could not tidy the store. {error}")
    return outcome
