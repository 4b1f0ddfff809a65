"""`raykt pipeline` and `raykt demo`."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from raykt.cli import options

if TYPE_CHECKING:
    from raykt.publish.outcome import Outcome

NOT_PROMOTED = 3


def pipeline(
    term: options.Term = None,
    store: options.Store = None,
    attempts: options.Attempts = None,
    dialogues: options.Dialogues = None,
    backbone: Annotated[
        list[str] | None, Option(metavar="NAME", help="Such as dkt or sakt. Repeatable; default all.")
    ] = None,
    variant: Annotated[
        list[str] | None, Option(metavar="baseline|features|rl", help="Repeatable; default all.")
    ] = None,
    trials: Annotated[
        int | None, Option(help="Settings to try for each model; 1 trains the defaults.")
    ] = None,
    seed: Annotated[int | None, Option(help="Seeds training and the intervals.")] = None,
    require_promotion: Annotated[
        bool, Option("--require-promotion", help=f"Exit {NOT_PROMOTED} unless the run is the champion.")
    ] = False,
    config: options.ConfigFile = None,
    sets: options.Sets = None,
    as_json: options.Json = False,
) -> None:
    """The main job: score dialogues, train, report, and promote the model if it is good."""
    from raykt.config import load_config
    from raykt.pipeline import run_pipeline

    flags: dict[str, Any] = {
        "term": term,
        "store": store,
        "attempts": attempts,
        "dialogues": dialogues,
        "seed": seed,
    }
    flags |= {"train.backbones": backbone, "train.variants": variant, "train.trials": trials}
    with options.answering(as_json) as answer:
        outcome = run_pipeline(load_config(config, sets or (), flags))
        answer(_as_json(outcome), _summary(outcome))
    if require_promotion and not _is_champion(outcome):
        raise Exit(NOT_PROMOTED)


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
        outcome = run_pipeline(load_config(None, ["extract.engine=encoder", *(sets or ())], flags))
        answer(_as_json(outcome), _summary(outcome))


def _is_champion(outcome: "Outcome") -> bool:
    return outcome.champion is not None and outcome.champion.run_id == outcome.manifest["run_id"]


def _as_json(outcome: "Outcome") -> dict[str, Any]:
    return {
        "run": outcome.folder.uri,
        "status": outcome.status,
        "promoted": outcome.promoted,
        "reason": outcome.reason,
        "champion": outcome.champion and vars(outcome.champion),
        "report": str(outcome.folder / "report.html"),
    } | {key: outcome.manifest[key] for key in ("run_id", "chosen", "headline", "notes", "synthetic")}


def _summary(outcome: "Outcome") -> str:
    run, holder = outcome.manifest, outcome.champion
    name = f"run {run['run_id']} of term {run['term']}" + " (synthetic data)" * run["synthetic"]
    if outcome.status == "unchanged":
        lines = [f"Nothing to do: the inputs, config and code are those of {name}."]
    else:
        lines = ["", f"Published {name}.", *_inputs(run), *run["notes"], "", *_models(run), ""]
    if outcome.promoted or outcome.status == "published":
        lines.append(f"{'Promoted' if outcome.promoted else 'Not promoted'}. {outcome.reason}")
    lines.append(f"Champion: {holder.model} of run {holder.run_id}" if holder else "Champion: none")
    return "\n".join([*lines, f"Report: {outcome.folder / 'report.html'}"])


def _inputs(run: dict[str, Any]) -> list[str]:
    data, talk = run["data"], run["dialogues"]
    lines = [
        f"{data['attempts']:,} attempts by {data['students']:,} students ({run['split']['protocol']} split)."
    ]
    if talk:
        counts = ", ".join(f"{talk[name]:,} {name}" for name in ("scored", "reused", "failed"))
        lines.append(f"{talk['dialogues']:,} dialogues, by the {talk['engine']} engine: {counts}.")
    if set_aside := sum(sum(part["set_aside"].values()) for part in (data, talk) if part):
        lines.append(f"{set_aside:,} rows were set aside; set_aside.csv in the run's folder lists them.")
    if run["reused_trials"]:
        lines.append(f"{run['reused_trials']:,} trials were reused from an earlier try.")
    return [*lines, *data["notes"]]


def _models(run: dict[str, Any]) -> list[str]:
    def row(name: str, metrics: dict[str, float | None]) -> list[str]:
        auc, low, high, acc = (options.figure(metrics[key]) for key in ("auc", "auc_low", "auc_high", "acc"))
        return [name, auc, f"{low} to {high}", acc, "chosen on validation students" * (name == run["chosen"])]

    return options.columns(
        [["model", "AUC", "95% interval", "ACC", ""], *(row(*each) for each in run["headline"].items())]
    )
