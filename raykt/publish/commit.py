"""The last steps of a run: the decision, the report, the manifest, and then the champion pointer."""

from raykt.config import Config
from raykt.evaluate import Evaluation
from raykt.publish.challenge import Challenger, challenge
from raykt.publish.identity import Run
from raykt.publish.outcome import Outcome, outcome
from raykt.report import render
from raykt.store import MANIFEST, Manifest, champion, check_present, manifests, move, to_json


def commit(
    run: Run, manifest: Manifest, evaluation: Evaluation, challenger: Challenger, config: Config
) -> Outcome:
    """If the champion changes meanwhile, the run is judged again, against the new one."""
    term, published = run.term, False
    while True:
        holder = champion(term)
        after = holder.number if holder else 0
        runs = manifests(term)  # after the champion, so that its run is among them
        decision = challenge(term, manifest, challenger, holder, runs, config)
        if not published:
            rival = holder and {"run_id": holder.run_id, "model": holder.model}
            manifest = manifest | {"promotion": vars(decision) | {"champion": rival, "after_move": after}}
            earlier = [each for each in runs if each["started_at"] < run.started_at]
            for name, content in render(evaluation, manifest, earlier).items():
                (run.folder / name).write(content)
            if champion(term) != holder:
                continue  # the report would name the wrong model as the one in use
            check_present(term.store)
            (run.folder / MANIFEST).create(to_json(manifest))
            published = True
        if not decision.promote or move(term, after, "nightly", run.id, manifest["chosen"], decision.reason):
            return outcome(term, manifest, "published", decision.promote, decision.reason)
