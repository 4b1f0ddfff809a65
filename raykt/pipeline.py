"""The main job: the stages, in order.

    read → score dialogues → score the champion on what is new → check the data against the champion's
         → features and train → evaluate → compare with the champion → write and report → publish
         → promote → tidy

`publish/lifecycle.py` decides whether there is work to do, and clears up after a failure.
"""

from raykt import cluster
from raykt.config import Config
from raykt.console import Stopwatch, say
from raykt.evaluate import evaluate
from raykt.extract import extract
from raykt.ingest import Inputs, read_attempts
from raykt.notify import told
from raykt.publish.current import keeping_current
from raykt.publish.identity import fail_if_replaced, scores_dialogues
from raykt.publish.lifecycle import (
    PipelineRun,
    claim_work_folder,
    finish_unchanged,
    run_unless_unchanged,
    tidy,
)
from raykt.publish.result import PipelineResult
from raykt.store import Term, mark_format


def run_stages(run: PipelineRun) -> PipelineResult:
    config, inputs, stage = run.config, run.inputs, Stopwatch()

    with stage("ingest"), fail_if_replaced(inputs.attempts):
        attempts = read_attempts(inputs.attempts, config.ingest)
    say(f"Read {attempts.summary['attempts']:,} attempts by {attempts.summary['students']:,} students")

    # These import torch, which a run with nothing to do or with bad input need not wait for.
    from raykt.backtest import first_night_backtest, histories_to_learn_from
    from raykt.features import Histories
    from raykt.predict import carried_for_training
    from raykt.publish.challenge import Challenger, compare_with_champion
    from raykt.publish.data_checks import check_data
    from raykt.publish.manifest import describe_run
    from raykt.publish.outputs import write_outputs, write_set_aside
    from raykt.publish.release import promote_if_better, publish, write_report
    from raykt.publish.rival import Rivals, score_champion
    from raykt.train import model_names, on_ray, place, split_students, train

    # Too few students, or too small a cluster, should end the run before any dialogue is scored.
    split_students(attempts.table, config.train.split)
    mark_format(run.term.store)
    runner = on_ray(place(config.train, len(attempts.table), cluster.connect(run.term.store)))

    extraction = None
    if scores_dialogues(config, inputs):
        with stage("extract"), fail_if_replaced(inputs.dialogues):
            extraction = extract(inputs.dialogues, attempts.table, config)
        if run.retry_of and extraction.summary["failed"] >= run.retry_of["dialogues"]["failed"]:
            return finish_unchanged(run.term, run.retry_of)
    judge = extraction.judge if extraction else None
    term = Histories(attempts.table, extraction.scores if extraction else None)

    with stage("live"):
        rivals = Rivals(run, term, judge)
        live = score_champion(rivals, runner.map_tasks)

    with stage("check"):
        checks = check_data(rivals, live)

    with stage("train"):
        carried = carried_for_training(run.previous, judge) if run.previous else None
        work = claim_work_folder(run, extraction)
        histories = histories_to_learn_from(term, carried, config, (runner, work))
        names, notes = model_names(config.train, term)
        split = split_students(histories.attempts, config.train.split)
        trained = train(histories, split, names, config.train, config.seed, work, runner)

    in_time = {"live": live.score if live else None, "backtest": None}
    if in_time["live"] is None:
        with stage("backtest"):
            in_time["backtest"] = first_night_backtest(term, carried, trained.chosen, config, (runner, work))

    with stage("evaluate"):
        evaluation = evaluate(trained.test, trained.validation, config.evaluate, config.seed)
        manifest = describe_run(run, attempts, extraction, trained, evaluation, in_time, notes, stage.seconds)

    with stage("champion"):
        in_time_metrics = [score.metrics for score in in_time.values() if score]
        challenger = Challenger(run, manifest, trained, in_time_metrics, rivals, checks, runner.map_tasks)
        comparison = compare_with_champion(challenger)

    with stage("write"):
        manifest["content"] = write_outputs(
            run.folder, histories, trained, judge, config.mastery_of_all_skills, runner.map_tasks
        )
        write_set_aside(run.folder, attempts, extraction)

    with stage("report"):
        write_report(challenger, evaluation, comparison)

    comparison = publish(challenger, evaluation, comparison)
    result = promote_if_better(challenger, comparison)
    tidy(run, work)
    return result


def run_pipeline(config: Config, inputs: Inputs | None = None) -> PipelineResult:
    def run() -> PipelineResult:
        with keeping_current(Term.of(config.store, config.term)):
            return run_unless_unchanged(config, run_stages, inputs)

    return told(config, run)
