"""`raykt runs`, `promote`, `rollback` and `prune`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from raykt.cli import options

if TYPE_CHECKING:
    from raykt.store import Move, Term

Reason = Annotated[str, Option(help="Why, for the term's history.")]


def runs(
    term: options.Term = None,
    store: options.Store = None,
    config: options.ConfigFile = None,
    as_json: options.Json = False,
) -> None:
    """List a term's runs, and each change of its champion."""
    from raykt.store import manifests, moves

    place = _term(config, term, store)
    history = moves(place)
    listed = [
        {
            "run_id": run["run_id"],
            "run": str(place.runs / run["run_id"]),
            "model": run["chosen"],
            "auc": run["headline"][run["chosen"]]["auc"],
            "attempts": run["data"]["attempts"],
            "synthetic": run["synthetic"],
            "champion": bool(history) and history[-1].run_id == run["run_id"],
            "promoted": any(move.run_id == run["run_id"] for move in history),
            "reason": run["promotion"]["reason"],
        }
        for run in manifests(place)
    ]

    def row(run: dict) -> list[str]:
        state = "was champion" if run["promoted"] else f"not promoted. {run['reason']}"
        state = ("CHAMPION" if run["champion"] else state) + " (synthetic data)" * run["synthetic"]
        return [run["run_id"], run["model"], options.figure(run["auc"]), f"{run['attempts']:,}", state]

    lines = options.columns([["run", "model", "AUC", "attempts", ""], *map(row, listed)])
    if history:
        changes = [[move.at[:19], move.action, move.run_id, move.model, move.reason] for move in history]
        lines += ["", *options.columns([["champion since (UTC)", "by", "run", "model", "reason"], *changes])]
    with options.answering(as_json) as answer:
        log = [vars(move) for move in history]
        text = "\n".join(lines) if listed else f"Term {place.name} has no runs in {place.store}."
        answer({"runs": listed, "champion": log[-1] if log else None, "moves": log}, text)


def promote(
    run: Annotated[str | None, Argument(help="The run's id, from `raykt runs`.", show_default=False)] = None,
    run_option: Annotated[str | None, Option("--run", help="The same, as an option.")] = None,
    model: options.Model = None,
    reason: Reason = "No reason was given.",
    term: options.Term = None,
    store: options.Store = None,
    config: options.ConfigFile = None,
    as_json: options.Json = False,
) -> None:
    """Make a run the champion."""
    from raykt.errors import InputError
    from raykt.store import promote

    if not (named := run or run_option):
        raise InputError("Name the run to promote. `raykt runs` lists them.")
    _announce(promote(_term(config, term, store), named, model, reason), as_json)


def rollback(
    reason: Reason = "No reason was given.",
    term: options.Term = None,
    store: options.Store = None,
    config: options.ConfigFile = None,
    as_json: options.Json = False,
) -> None:
    """Go back to the champion before this one."""
    from raykt.store import rollback

    _announce(rollback(_term(config, term, store), reason), as_json)


def prune(
    keep: Annotated[int, Option(min=1, help="How many of the newest runs to keep.")],
    keep_previous: Annotated[bool, Option(help="Also keep the run that a rollback would go to.")] = True,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would go.")] = False,
    term: options.Term = None,
    store: options.Store = None,
    config: options.ConfigFile = None,
    as_json: options.Json = False,
) -> None:
    """Delete old runs, never the champion."""
    from raykt.store import prune

    pruned = prune(_term(config, term, store), keep, spare_previous=keep_previous, dry_run=dry_run)
    with options.answering(as_json) as answer:
        heading = f"{'Would delete' if dry_run else 'Deleted'} {len(pruned)} of the term's runs."
        answer({"pruned": pruned, "dry_run": dry_run}, "\n".join([heading, *pruned]))


def _term(config: str | None, term: str | None, store: str | None) -> "Term":
    from raykt.config import load_config
    from raykt.store import Term

    loaded = load_config(config, flags={"term": term, "store": store})
    return Term.of(loaded.store, loaded.term)


def _announce(move: "Move", as_json: bool) -> None:
    with options.answering(as_json) as answer:
        answer({"champion": vars(move)}, f"Champion: {move.model} of run {move.run_id}")
