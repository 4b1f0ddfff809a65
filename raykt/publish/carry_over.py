"""A new term's first champion: a copy of the last term's, which serves until there is a better one."""

import secrets

from raykt.console import say
from raykt.errors import DamagedError
from raykt.publish.identity import digest
from raykt.publish.result import PipelineResult, pipeline_result
from raykt.report import render_carried
from raykt.store import (
    FORMAT,
    MANIFEST,
    Manifest,
    PreviousTerm,
    Term,
    find_manifest,
    list_runs,
    make_run_id,
    mark_start,
    move_pointer,
    next_sequence,
    now,
    read_pointer,
    run_damage,
    to_json,
    write_history,
)


def carry_over(term: Term, previous: PreviousTerm) -> PipelineResult | None:
    """None where the term has a champion of its own making, or one that a person chose."""
    pointer, fingerprint = read_pointer(term), digest([previous.named, previous.model])
    if pointer.lost_move:
        return None
    if pointer.champion:
        try:
            current = find_manifest(term, pointer.champion.run_id)
        except DamagedError:
            current = None
        if current is None or not current.get("carried"):
            return None
        is_same = current["fingerprint"] == fingerprint or pointer.champion.action != "nightly"
        if is_same and not run_damage(term, current["run_id"]):
            return pipeline_result(term, current, "unchanged", False, current["promotion"]["reason"])

    # These import torch.
    from raykt.predict import carried_history
    from raykt.publish.outputs import write_mastery_tables

    if damage := run_damage(previous.term, previous.manifest["run_id"]):
        raise DamagedError(f"--after {previous.term.name}: its champion is damaged: {damage}")
    say(f"Carrying over {previous.model} from term {previous.term.name}")
    started_at, sequence = now(), next_sequence(term, list_runs(term))
    run_id = make_run_id(started_at, fingerprint, secrets.token_hex(2))
    folder = term.runs / run_id
    mark_start(term, run_id, sequence)
    for file in previous.folder.files():
        if (path := file.uri.removeprefix(f"{previous.folder.uri}/")).startswith("models/"):
            (folder / path).write(file.read())
    index = (folder / "models/models.json").read_json()
    (folder / "models/models.json").write_json(index | {"data_end": None})  # all of this term is yet to come
    history = carried_history(previous)
    write_history(folder, history.attempts, history.scores)
    write_mastery_tables(
        folder, history, previous.model, previous.manifest["config"]["mastery_of_all_skills"]
    )

    reason = f"It is the champion of term {previous.term.name}, and serves until this term has a better one."
    champion = pointer.champion and {"run_id": pointer.champion.run_id, "model": pointer.champion.model}
    manifest = _with_no_data(previous) | {
        "run_id": run_id,
        "term": term.name,
        "sequence": sequence,
        "started_at": started_at,
        "fingerprint": fingerprint,
        "promotion": {
            "promote": True,
            "reason": reason,
            "details": {},
            "champion": champion,
            "after_move": pointer.last_number,
        },
    }
    (folder / "report.html").write(render_carried(manifest))
    (folder / MANIFEST).create(to_json(manifest))
    moved = move_pointer(term, pointer, "nightly", run_id, previous.model, reason)
    return pipeline_result(term, manifest, "published", moved is not None, reason)


def _with_no_data(previous: PreviousTerm) -> Manifest:
    """The earlier manifest's account of the models, and none of its counts or scores."""
    old = previous.manifest
    counts = dict.fromkeys(("attempts", "students", "correct", "skills", "items", "rows"), 0)
    return old | {
        "format": FORMAT,
        "carried": True,
        "after": previous.named,
        "chosen": previous.model,
        "live": None,
        "checks": None,
        "backtest": None,
        "headline": {model: dict.fromkeys(figures) for model, figures in old["headline"].items()},
        "notes": [f"This run trained nothing: it carries over the model of term {previous.term.name}."],
        "data": counts | {"merged": {}, "set_aside": {}, "files": [], "notes": []},
        "dialogues": None,
        "profile": old["profile"] | {"attempts": 0, "students": 0, "dialogues": 0},
        "inputs": {"attempts": [], "dialogues": []},
        "reused_trials": 0,
        "timings_s": {},
    }
