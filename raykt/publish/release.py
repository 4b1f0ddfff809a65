"""Making a run visible: its report, then its manifest, then the champion pointer.

If the champion changes before either of the last two, the run is compared again, with the new one.
"""

from raykt.errors import RayktError, StoreError
from raykt.evaluate import Evaluation
from raykt.publish.challenge import Challenger, Comparison, compare_with_champion
from raykt.publish.result import PipelineResult, pipeline_result
from raykt.report import render
from raykt.store import MANIFEST, START_FILE, Manifest, check_present, move_pointer, read_pointer, to_json

MAX_COMPARISONS = 5


def write_report(challenger: Challenger, evaluation: Evaluation, comparison: Comparison) -> None:
    manifest = _final_manifest(challenger, comparison)
    earlier = [each for each in comparison.earlier_runs if not each.get("carried")]
    for name, content in render(evaluation, manifest, earlier, challenger.in_time_metrics).items():
        (challenger.run.folder / name).write(content)


def publish(challenger: Challenger, evaluation: Evaluation, comparison: Comparison) -> Comparison:
    """Write the manifest. Returns the comparison that it records."""
    run = challenger.run
    for _ in range(MAX_COMPARISONS):
        if read_pointer(run.term).moves == comparison.pointer.moves:
            break
        # The report would name the wrong model as the one in use.
        comparison = compare_with_champion(challenger)
        write_report(challenger, evaluation, comparison)
    check_present(run.term.store)
    if not (run.folder / START_FILE).exists():
        raise StoreError(f"{run.folder} was deleted during the run, so nothing was published. Run again.")
    (run.folder / MANIFEST).create(to_json(_final_manifest(challenger, comparison)))
    return comparison


def promote_if_better(challenger: Challenger, comparison: Comparison) -> PipelineResult:
    run, manifest = challenger.run, _final_manifest(challenger, comparison)
    for _ in range(MAX_COMPARISONS):
        decision = comparison.decision
        if not decision.promote or move_pointer(
            run.term, comparison.pointer, "nightly", run.id, manifest["chosen"], decision.reason
        ):
            return pipeline_result(run.term, manifest, "published", decision.promote, decision.reason)
        comparison = compare_with_champion(challenger)
    raise RayktError(
        f"Run {run.id} is published, but {run.term.pointer} changed at each of {MAX_COMPARISONS} tries "
        f"to promote it. Look at `raykt runs`, then use `raykt promote {run.id}`."
    )


def _final_manifest(challenger: Challenger, comparison: Comparison) -> Manifest:
    champion = comparison.pointer.champion
    promotion = vars(comparison.decision) | {
        "champion": champion and {"run_id": champion.run_id, "model": champion.model},
        "after_move": comparison.pointer.last_number,
    }
    checks = comparison.verdict and comparison.verdict.for_manifest()
    return challenger.manifest | {"promotion": promotion, "checks": checks}
