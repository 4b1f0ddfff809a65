"""`raykt forget`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from raykt.cli import options
from raykt.errors import InputError

if TYPE_CHECKING:
    from raykt.forget import Erasure

IF_NOT_FOUND = (
    "If their rows left the inputs before any run was published with them, features, cached scores and "
    "unfinished work may remain under no name. Add --unclaimed to erase those."
)


def forget(
    student: Annotated[str, Argument(metavar="STUDENT_ID", help="As it stands in `student_id`.")],
    store: options.Store = None,
    term: Annotated[
        str | None, Option(help="The term of --attempts and --dialogues. Every term is searched.")
    ] = None,
    attempts: options.Attempts = None,
    dialogues: options.Dialogues = None,
    unclaimed: Annotated[
        bool,
        Option("--unclaimed", help="Even if the id is not found, erase what is no other student's."),
    ] = False,
    config: options.ConfigFile = None,
    sets: options.Sets = None,
    as_json: options.Json = False,
) -> None:
    """Erase a student from all that raykt wrote, in every term, and say what is left for you to do."""
    from raykt.config import load_config
    from raykt.forget import forget_student

    flags = {"term": term, "store": store, "attempts": attempts, "dialogues": dialogues}
    loaded = load_config(config, sets or (), flags)
    if not student.strip():
        raise InputError("The student's id is blank. Give it as it stands in `student_id`.")
    if loaded.term is None and (loaded.attempts or loaded.dialogues):
        raise InputError("Say with --term which term's --attempts and --dialogues these are.")
    with options.answering(as_json) as answer:
        erasure = forget_student(student.strip(), loaded, unclaimed)
        remaining = _remaining(erasure) if erasure.terms else [IF_NOT_FOUND] * (not unclaimed)
        facts = {"found": bool(erasure.terms), **vars(erasure), "remaining": remaining}
        answer(facts, options.printable(_text(erasure, remaining, loaded.store)))
    if erasure.faults:
        raise Exit(1)


def _remaining(erasure: "Erasure") -> list[str]:
    inputs = (
        "Check that no input or later export has the student's rows or dialogues: raykt never edits them."
    )
    if erasure.in_inputs:
        inputs = (
            f"Remove the student's rows and dialogues from the inputs of {', '.join(erasure.in_inputs)}, "
            "and from later exports, or the next run brings them back."
        )
    return [
        inputs,
        "Their answers have shaped the weights of the runs that are kept, and of any term that follows with "
        f"--after. To be rid of that, run `raykt pipeline` for {', '.join(erasure.terms)} without them, see "
        "that the run is promoted, and then run `raykt prune --keep 1 --no-keep-previous`.",
        "A versioned bucket or a backup keeps the old files. Expire them.",
        "Erase them from your own copies: warehouses, the output of `raykt predict` or `raykt mastery`, "
        "job logs, and the logs of a dialogue endpoint.",
        "MLflow and the webhook were sent no id and no words. MLflow keeps each run's overall figures.",
    ]


def _text(erasure: "Erasure", remaining: list[str], store: str) -> str:
    lines = [
        f"The student was found nowhere in {store}, nor in any term's inputs. They are erased already, or "
        "the id or the store is not the right one: ids are matched exactly."
    ]
    if erasure.terms:
        lines = [f"Found the student in {', '.join(erasure.terms)}."]
    if erasure.terms or erasure.changed or erasure.deleted or erasure.cache_entries:
        lines.append(
            f"Erased them from {len(erasure.changed):,} files. Deleted {len(erasure.deleted):,} folders of "
            f"unfinished work, and {erasure.cache_entries:,} cached results of dialogues that are no other "
            "student's."
        )
    if erasure.shared_dialogues:
        lines.append(
            f"{erasure.shared_dialogues:,} of their dialogues are word for word another student's, "
            "whose scores are kept."
        )
    if erasure.faults:
        lines += ["", "Not finished:", *(f"- {fault}" for fault in erasure.faults)]
    if remaining:
        lines += ["", "Left for you to do:", *(f"- {step}" for step in remaining)]
    return "\n".join(lines)
