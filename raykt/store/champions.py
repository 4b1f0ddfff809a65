"""A term's champion: which run it is, moving it by hand, and what to do when it is damaged."""

import shlex

from raykt.errors import DamagedError, InputError, RayktError
from raykt.store.manifest import RUN_ID, Manifest, find_manifest
from raykt.store.pointer import Move, Pointer, move_pointer, read_pointer
from raykt.store.runs import manifests, run_damage
from raykt.store.term import Term


def champion(term: Term) -> Move | None:
    """The pointer's last move. If that is lost, the one before is no answer: it may have been rolled back."""
    pointer = read_pointer(term)
    if pointer.lost_move:
        raise DamagedError(f"{champion_damage(term, pointer)} {champion_cure(term)}")
    return pointer.champion


def champion_damage(term: Term, pointer: Pointer) -> str | None:
    """What keeps the champion from being used, or None if it is sound or the term has had none."""
    if pointer.lost_move:
        return f"The champion is unknown, as its last move is damaged: {pointer.lost_move} is cut or altered."
    if pointer.champion and (damage := run_damage(term, pointer.champion.run_id)):
        return f"The champion, run {pointer.champion.run_id}, is damaged: {damage}"
    return None


def champion_cure(term: Term) -> str:
    """The commands that would give a term with a damaged champion a sound one."""
    where = shlex.join(["--term", term.name, "--store", term.store.uri])
    pointer = read_pointer(term)
    earlier = rollback_target(term, pointer)
    cures = [f"go back to run {earlier.run_id} with `raykt rollback {where}`"] if earlier else []
    for manifest in reversed(manifests(term)):
        run_id = manifest["run_id"]
        if run_damage(term, run_id) is None:
            if not earlier or run_id != earlier.run_id:
                cures.append(f"use the newest sound run with `raykt promote {run_id} {where}`")
            break
    return f"Restore the file, or {', or '.join(cures or ['train a new champion with `raykt pipeline`'])}."


def rollback_target(term: Term, pointer: Pointer) -> Move | None:
    """The last earlier champion that was not rolled back, pruned or damaged."""
    if not pointer.moves:
        return None
    wanted = pointer.champion.back if pointer.champion else pointer.moves[-1].number
    for move in reversed(pointer.moves):
        if move.number <= wanted:  # less, where the wanted move's file is gone or damaged
            if run_damage(term, move.run_id) is None:
                return move
            wanted = move.back
    return None


def promote(term: Term, run: str, model: str | None, reason: str) -> Move:
    pointer, manifest = read_pointer(term), manifest_of(term, run)
    run_id, model = manifest["run_id"], model_of(manifest, model)
    if damage := run_damage(term, run_id):
        raise damaged_run_error(term, run_id, damage)
    if pointer.champion and (pointer.champion.run_id, pointer.champion.model) == (run_id, model):
        return pointer.champion
    return _require_moved(move_pointer(term, pointer, "promote", run_id, model, reason))


def rollback(term: Term, reason: str) -> Move:
    pointer = read_pointer(term)
    target = rollback_target(term, pointer)
    if target is None:
        raise InputError(
            f"Term {term.name} has no earlier champion that can be used. "
            "Name a run with `raykt promote` instead."
        )
    moved = move_pointer(term, pointer, "rollback", target.run_id, target.model, reason, target.back)
    return _require_moved(moved)


def manifest_of(term: Term, name: str) -> Manifest:
    """The run that a user or the pointer named, by its id or its folder's URI."""
    run_id = name.rstrip("/").rpartition("/")[2]
    if RUN_ID.fullmatch(run_id):
        try:
            if manifest := find_manifest(term, run_id):
                return manifest
        except DamagedError as error:
            raise damaged_run_error(term, run_id, str(error)) from None
        if _is_champion(term, run_id) and (damage := run_damage(term, run_id)):
            raise damaged_run_error(term, run_id, damage)
    raise InputError(f"Term {term.name} has no run {name}. `raykt runs --term {term.name}` lists its runs.")


def model_of(manifest: Manifest, name: str | None) -> str:
    """The model that a user named, or else the one that the run chose."""
    if name is not None and name not in manifest["models"]:
        raise InputError(
            f"Run {manifest['run_id']} has no model {name}. It has {', '.join(manifest['models'])}."
        )
    return name or manifest["chosen"]


def _is_champion(term: Term, run_id: str) -> bool:
    current = read_pointer(term).champion
    return current is not None and current.run_id == run_id


def damaged_run_error(term: Term, run_id: str, damage: str) -> DamagedError:
    if _is_champion(term, run_id):
        return DamagedError(f"The champion, run {run_id}, is damaged: {damage} {champion_cure(term)}")
    return DamagedError(f"Run {run_id} is damaged: {damage} Restore the file, or name another run.")


def _require_moved(new: Move | None) -> Move:
    if new is None:
        raise RayktError(
            "The champion has just changed, so nothing was moved. Look at `raykt runs`, then retry."
        )
    return new
