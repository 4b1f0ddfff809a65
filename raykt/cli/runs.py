"""`raykt runs`, `promote`, `rollback` and `prune`."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from raykt.cli import options
from raykt.cli.compare import compare_runs, comparison_text

if TYPE_CHECKING:
    from raykt.config import Config
    from raykt.store import Manifest, Move, Night, Pointer, Term

SHOWN_NIGHTS = 30  # in the text

Reason = Annotated[str, Option(help="Why, for the term's history.")]


def runs(
    compare: Annotated[
        tuple[str, str] | None, Option(metavar="A B", help="Show what changed from run A to run B.")
    ] = None,
    term: options.Term = None,
    store: options.Store = None,
    config: options.ConfigFile = None,
    as_json: options.Json = False,
) -> None:
    """List a term's runs, its nights and each change of its champion, or compare two runs."""
    from raykt.store import champion_cure, champion_damage, list_runs, manifest_of, read_nights, read_pointer

    _, chosen_term = _open(config, term, store)
    if compare:
        changes = compare_runs(*(manifest_of(chosen_term, name) for name in compare))
        with options.answering(as_json) as answer:
            answer(changes, comparison_text(changes))
        return
    pointer, listing = read_pointer(chosen_term), list_runs(chosen_term)
    damage = champion_damage(chosen_term, pointer)
    facts = {
        "runs": [_run_facts(chosen_term, manifest, pointer) for manifest in listing.manifests],
        "nights": [_night_facts(night) for night in read_nights(chosen_term)],
        "champion": pointer.champion and vars(pointer.champion),
        "moves": [vars(move) for move in pointer.moves],
        "damaged": [{"run_id": run_id, "damage": text} for run_id, text in listing.damaged.items()],
        "champion_damage": damage and f"{damage} {champion_cure(chosen_term)}",
        "ignored": [file.uri for file in pointer.ignored],
    }
    with options.answering(as_json) as answer:
        answer(facts, _runs_text(chosen_term, facts))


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
    from raykt.publish.current import keeping_current
    from raykt.store import promote

    if not (named := run or run_option):
        raise InputError("Name the run to promote. `raykt runs` lists them.")
    loaded, chosen_term = _open(config, term, store)
    with keeping_current(chosen_term):
        move = promote(chosen_term, named, model, reason)
    _announce(loaded, chosen_term, move, as_json)


def rollback(
    reason: Reason = "No reason was given.",
    term: options.Term = None,
    store: options.Store = None,
    config: options.ConfigFile = None,
    as_json: options.Json = False,
) -> None:
    """Go back to the champion before this one."""
    from raykt.publish.current import keeping_current
    from raykt.store import rollback

    loaded, chosen_term = _open(config, term, store)
    with keeping_current(chosen_term):
        move = rollback(chosen_term, reason)
    _announce(loaded, chosen_term, move, as_json)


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
    from raykt.console import say
    from raykt.store import list_runs, prune

    _, chosen_term = _open(config, term, store)
    for run_id, damage in list_runs(chosen_term).damaged.items():
        say(f"Run {run_id} is damaged: {damage}")
    pruned = prune(chosen_term, keep, spare_previous=keep_previous, dry_run=dry_run)
    with options.answering(as_json) as answer:
        heading = f"{'Would delete' if dry_run else 'Deleted'} {len(pruned)} of the term's runs."
        answer({"pruned": pruned, "dry_run": dry_run}, "\n".join([heading, *pruned]))


def _open(config: str | None, term: str | None, store: str | None) -> tuple["Config", "Term"]:
    from raykt.config import load_config
    from raykt.store import Term

    loaded = load_config(config, flags={"term": term, "store": store})
    return loaded, Term.of(loaded.store, loaded.term)


def _announce(config: "Config", term: "Term", move: "Move", as_json: bool) -> None:
    from raykt.notify import tell_of_move

    with options.answering(as_json) as answer:
        tell_of_move(config, term)
        answer({"champion": vars(move)}, f"Champion: {move.model} of run {move.run_id}")


def _night_facts(night: "Night") -> dict[str, Any]:
    facts = {key: value for key, value in vars(night).items() if key != "mlflow"}
    return facts | {"outcome": night.outcome, "reason": night.account}


def _run_facts(term: "Term", manifest: "Manifest", pointer: "Pointer") -> dict[str, Any]:
    run_id = manifest["run_id"]
    return {
        "run_id": run_id,
        "run": str(term.runs / run_id),
        "model": manifest["chosen"],
        "auc": manifest["headline"][manifest["chosen"]]["auc"],
        "attempts": manifest["data"]["attempts"],
        "synthetic": manifest["synthetic"],
        "champion": pointer.champion is not None and pointer.champion.run_id == run_id,
        "promoted": any(move.run_id == run_id for move in pointer.moves),
        "reason": manifest["promotion"]["reason"],
    }


def _runs_text(term: "Term", facts: dict[str, Any]) -> str:
    def run_row(run: dict[str, Any]) -> list[str]:
        state = "was champion" if run["promoted"] else f"not promoted. {run['reason']}"
        state = ("CHAMPION" if run["champion"] else state) + " (synthetic data)" * run["synthetic"]
        return [run["run_id"], run["model"], options.figure(run["auc"]), f"{run['attempts']:,}", state]

    def move_row(move: dict[str, Any]) -> list[str]:
        return [move["at"][:19], move["action"], move["run_id"], move["model"], move["reason"]]

    def night_row(night: dict[str, Any]) -> list[str]:
        return [night["started_at"][:19], night["outcome"], night["run_id"] or "–", night["reason"]]

    blocks = []
    if facts["runs"]:
        heading = ["run", "model", "AUC", "attempts", ""]
        blocks.append(options.columns([heading, *map(run_row, facts["runs"])]))
    if nights := facts["nights"]:
        heading = ["night (UTC)", "outcome", "run", "reason"]
        blocks.append(options.columns([heading, *map(night_row, nights[-SHOWN_NIGHTS:])]))
        if len(nights) > SHOWN_NIGHTS:
            blocks[-1].append(f"--json also has the {len(nights) - SHOWN_NIGHTS:,} nights before these.")
    if facts["moves"]:
        heading = ["champion since (UTC)", "by", "run", "model", "reason"]
        blocks.append(options.columns([heading, *map(move_row, facts["moves"])]))
    faults = [f"Run {each['run_id']} is damaged: {each['damage']}" for each in facts["damaged"]]
    faults += [f"Ignoring {uri}, which is no move of the champion." for uri in facts["ignored"]]
    if facts["champion_damage"]:
        faults.append(facts["champion_damage"])
    if faults:
        blocks.append(faults)
    if not facts["runs"] and not faults:
        blocks.insert(0, [f"Term {term.name} has no runs in {term.store}."])
    return "\n\n".join(map("\n".join, blocks))
