"""`raykt pipeline` and `raykt demo`."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from raykt.cli import options
from raykt.errors import DamagedError, RayktError

if TYPE_CHECKING:
    from raykt.publish.result import PipelineResult

NOT_PROMOTED, STALE_EXPORT = 3, 4


def pipeline(
    term: options.Term = None,
    store: options.Store = None,
    attempts: options.Attempts = None,
    dialogues: options.Dialogues = None,
    after: options.After = None,
    backbone: options.Backbones = None,
    variant: options.Variants = None,
    trials: Annotated[
        int | None, Option(help="Settings to try for each model; 1 trains the defaults.")
    ] = None,
    seed: options.Seed = None,
    require_promotion: Annotated[
        bool, Option("--require-promotion", help=f"Exit {NOT_PROMOTED} if the run is refused as champion.")
    ] = False,
    config: options.ConfigFile = None,
    sets: options.Sets = None,
    as_json: options.Json = False,
) -> None:
    """The main job: score dialogues, train, report, and promote the model if it is good."""
    from raykt.config import load_config
    from raykt.console import say
    from raykt.notify import tell_of_bad_config
    from raykt.pipeline import run_pipeline
    from raykt.store import stale_export_message

    flags: dict[str, Any] = {
        "term": term,
        "store": store,
        "attempts": attempts,
        "dialogues": dialogues,
        "after": after,
        "seed": seed,
    }
    flags |= {"train.backbones": backbone, "train.variants": variant, "train.trials": trials}
    with options.answering(as_json) as answer:
        try:
            loaded = load_config(config, sets or (), flags)
        except RayktError as error:
            tell_of_bad_config(error, config, term, store)
            raise
        result = run_pipeline(loaded)
        answer(result.as_json(), _summary(result))
    night = result.night
    assert night is not None
    if night.stale_days is not None:
        say(f"{stale_export_message(night.stale_days)} Check the export.")
    _fail_if_champion_is_damaged(result)
    if require_promotion and night.refused:
        raise Exit(NOT_PROMOTED)
    if night.stale_days is not None:
        raise Exit(STALE_EXPORT)


def demo(
    store: Annotated[str, Option(metavar="URI", help="Where the demo's term goes.")] = "./raykt-demo",
    sets: options.Sets = None,
    as_json: options.Json = False,
) -> None:
    """Simulate a term, run it all, and print the report's path. It needs no GPU, account or server."""
    from raykt.config import load_config
    from raykt.config.simulate import Shape
    from raykt.console import say
    from raykt.pipeline import run_pipeline
    from raykt.simulate import simulate
    from raykt.store import Term

    inputs = Term.of(store, "demo").input
    with options.answering(as_json) as answer:
        say("Simulating a term. All of this data is synthetic.")
        simulate(inputs, Shape())
        flags = {"term": "demo", "store": store} | {
            name: str(inputs / name) for name in ("attempts", "dialogues")
        }
        result = run_pipeline(load_config(None, ["extract.engine=encoder", *(sets or ())], flags))
        answer(result.as_json(), _summary(result))
    _fail_if_champion_is_damaged(result)


def _fail_if_champion_is_damaged(result: "PipelineResult") -> None:
    """The term cannot answer until someone acts, and a scheduler notices only an exit code."""
    if result.champion_damage:
        raise DamagedError(result.champion_damage)


def _summary(result: "PipelineResult") -> str:
    run, champion = result.manifest, result.champion
    name = f"run {run['run_id']} of term {run['term']}" + " (synthetic data)" * run["synthetic"]
    if result.status == "unchanged":
        lines = [f"Nothing to do: the inputs, config and code are those of {name}."]
    elif run.get("carried"):
        lines = ["", f"Published {name}.", *run["notes"]]
    else:
        lines = [
            "",
            f"Published {name}.",
            *_inputs(run),
            *run["notes"],
            "",
            *_in_time(run),
            *_models(run),
            "",
        ]
    if result.promoted or result.status == "published" or (result.night and result.night.refused):
        lines.append(f"{'Promoted' if result.promoted else 'Not promoted'}. {result.reason}")
    if result.champion_damage:
        lines.append("Champion: damaged")
    else:
        lines.append(f"Champion: {champion.model} of run {champion.run_id}" if champion else "Champion: none")
    return "\n".join([*lines, f"Report: {result.folder / 'report.html'}"])


def _inputs(run: dict[str, Any]) -> list[str]:
    data, dialogues = run["data"], run["dialogues"]
    lines = [
        f"{data['attempts']:,} attempts by {data['students']:,} students ({run['split']['protocol']} split)."
    ]
    if dialogues:
        counts = ", ".join(
            f"{dialogues[name]:,} {name}" for name in ("scored", "reused", "failed", "refused")
        )
        lines.append(f"{dialogues['dialogues']:,} dialogues, by the {dialogues['engine']} engine: {counts}.")
    if set_aside := sum(sum(summary["set_aside"].values()) for summary in (data, dialogues) if summary):
        lines.append(f"{set_aside:,} rows were set aside; set_aside.csv in the run's folder lists them.")
    if run["reused_trials"]:
        lines.append(f"{run['reused_trials']:,} trials were reused from an earlier try.")
    return [*lines, *data["notes"]]


def _in_time(run: dict[str, Any]) -> list[str]:
    subjects = {"live": "In use, the champion", "backtest": "In a backtest, tonight's model"}
    return [
        f"{subject} scored AUC {options.figure(score['auc'])} "
        f"and log loss {options.figure(score['log_loss'])} on {score['attempts']:,} later attempts."
        for key, subject in subjects.items()
        if (score := run[key])
    ] + ["On held-out students:"]


def _models(run: dict[str, Any]) -> list[str]:
    def row(name: str, metrics: dict[str, float | None]) -> list[str]:
        auc, low, high, acc = (options.figure(metrics[key]) for key in ("auc", "auc_low", "auc_high", "acc"))
        return [name, auc, f"{low} to {high}", acc, "chosen on validation students" * (name == run["chosen"])]

    return options.columns(
        [["model", "AUC", "95% interval", "ACC", ""], *(row(*each) for each in run["headline"].items())]
    )
