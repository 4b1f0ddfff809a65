"""The erasure: search every term, then erase. Each step is safe to repeat, and no file records the id."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from raykt.config import Config
from raykt.console import say
from raykt.errors import InputError
from raykt.extract import erase_cached
from raykt.forget.inputs import search_inputs
from raykt.forget.term import Traces, delete_unfinished, erase_mentions, erase_rows, find_traces
from raykt.store import Location, Term

# It stands from the first change until the cache is clean, as a rerun may no longer find the student.
PENDING = "cache/erasure-pending"


@dataclass
class Erasure:
    terms: list[str]  # in which the student was found
    in_inputs: list[str]  # the terms whose inputs still hold them
    changed: list[str] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)
    cache_entries: int = 0
    shared_dialogues: int = 0  # word for word the same as another student's, whose scores are kept
    faults: list[str] = field(default_factory=list)  # what may still hold the student, each with its cure


def forget_student(student: str, config: Config, unclaimed: bool = False) -> Erasure:
    """With `unclaimed`, what is no other student's goes even if the id is found nowhere."""
    store, found = Location.of(config.store), []
    for term in _all_terms(config):
        say(f"Searching term {term.name}")
        found.append(find_traces(term, student, search_inputs(term, student, config)))
    erasure = Erasure(
        terms=[traces.term.name for traces in found if traces.has_student],
        in_inputs=[traces.term.name for traces in found if traces.inputs.has_student],
    )
    if erasure.terms or unclaimed or (store / PENDING).exists():
        (store / PENDING).write(b"")
        _delete_drafts(store)
        for traces in found:
            erasure.deleted += delete_unfinished(traces.term)
        _erase_dialogues(store, found, erasure)
        for traces in found:
            erasure.changed += erase_rows(traces, student) + erase_mentions(traces.term, student)
        if not any(traces.inputs.fault for traces in found):
            (store / PENDING).delete()
    erasure.faults = [fault for traces in found for fault in _faults(traces)]
    return erasure


def _all_terms(config: Config) -> list[Term]:
    store = Location.of(config.store)
    names = {folder.name for folder in (store / "terms").children()}
    if not names and not (store / "format.json").exists():
        raise InputError(f"There is no raykt store at {store}, so nothing was erased. Check --store.")
    # `raykt backtest` caches a term's scores, and leaves it no folder.
    names |= {folder.name for folder in (store / "input").children()} | {config.term or ""}
    return [Term.of(config.store, name) for name in sorted(names) if Term.is_name(name)]


def _erase_dialogues(store: Location, found: list[Traces], erasure: Erasure) -> None:
    """Only a dialogue's words give its key, and the student's may have left the inputs, or been edited.

    So the cache keeps only what belongs to another student's dialogue in the inputs as they are now.
    """
    own = [keys for traces in found for keys in traces.inputs.student_dialogues]
    others = [keys for traces in found for keys in traces.inputs.other_dialogues]
    if own:
        all_own, all_others = np.unique(np.concatenate(own)), np.concatenate(others)
        is_shared = np.isin(all_own, all_others)
        erasure.shared_dialogues, own = int(is_shared.sum()), [all_own[~is_shared]]
    if any(traces.inputs.fault for traces in found):  # that term would lose all of its scores
        erasure.cache_entries = erase_cached(store, own)
    else:
        erasure.cache_entries = erase_cached(store, others, all_but=True)


def _delete_drafts(store: Location) -> None:
    """In a folder, a write that was killed leaves a hidden draft."""
    if store.is_local:
        for folder in "terms", "cache":
            for draft in Path(store.uri, folder).rglob(".*.draft"):
                draft.unlink(missing_ok=True)


def _faults(traces: Traces) -> list[str]:
    faults = [
        f"{damage} It may still hold the student. Restore it or delete its run, and run this again."
        for file, damage in traces.damage.items()
        if Location(file).exists()
    ]
    if traces.inputs.fault:
        faults.append(
            f"The inputs of term {traces.term.name} cannot be read, so the cache may still hold scores of "
            f"the student's dialogues. Mend them or give their --config, and run this again. "
            f"{traces.inputs.fault}"
        )
    return faults
