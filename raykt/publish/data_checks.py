"""The `check` stage: which run tonight's export must agree with, and which changes a person has accepted."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np

from raykt.checks import (
    Finding,
    check_after_listed,
    check_export,
    check_listed_past,
    check_live_score,
    check_night_score,
    missing_columns,
)
from raykt.console import say
from raykt.errors import DamagedError
from raykt.evaluate import Forecast
from raykt.extract import Judge
from raykt.features import Featurizer, Histories
from raykt.predict import ALWAYS_TRAINED, held_out_by
from raykt.publish.rival import Live, Rival, RivalJudgeError, Rivals, columns_of_format_2, listed_answers
from raykt.schema import answer_times, student_index
from raykt.store import Manifest, Move, list_runs, read_model_index, read_pointer

RECORD_RUNS = 10
ACCEPTED_FOR_RUNS = 7  # after the change was last seen: a quiet weekend may not show it
MOST_FORMAT_2_RUNS_TRIED = 3


@dataclass(frozen=True)
class CheckResult:
    reference: Move  # the champion; or an earlier one, where tonight's export mends what the champion had
    findings: list[Finding]  # each refuses the night
    accepted: list[tuple[Finding, int]] = field(default_factory=list)  # with the runs that each has left

    def for_manifest(self) -> dict[str, Any]:
        return {
            "against": self.reference.run_id,
            "findings": [asdict(finding) for finding in self.findings],
            "accepted": [{"finding": asdict(each), "runs_left": left} for each, left in self.accepted],
        }


@dataclass(frozen=True)
class Checks:
    """Checks the export once against each champion, as the pointer may move during the night."""

    rivals: Rivals
    live: Live | None
    _results: dict[Move, CheckResult] = field(default_factory=dict)

    def against(self, move: Move) -> CheckResult:
        if move not in self._results:
            self._results[move] = self._judge(move)
        return self._results[move]

    def with_night_score(self, move: Move, manifest: Manifest) -> CheckResult:
        """The last check, which has to wait for tonight's training."""
        result = self.against(move)
        found = _night_score_findings(manifest, self.rivals.open(result.reference).manifest)
        return replace(result, findings=result.findings + found)

    def _judge(self, move: Move) -> CheckResult:
        champion, lineage = self.rivals.open(move), list(self._lineage(move))
        live = self.live if self.live and self.live.champion.move == move else None
        found = self._data_findings(champion, live.forecast if live else None)
        if live and live.score and not champion.manifest.get("carried"):
            record = [score for _, run in lineage[:RECORD_RUNS] for score in _scores(run)]
            found += check_live_score(live.score.summary, record, float(live.forecast.new_item.mean()))
        result = _without_accepted(champion, found)
        if result.findings:
            for earlier in self._before_doubtful_runs(champion, lineage, result.findings):
                try:
                    rival = self.rivals.open(earlier)
                except (DamagedError, RivalJudgeError):
                    continue
                mended = _without_accepted(rival, self._data_findings(rival, None))
                if not mended.findings:
                    return mended
        return result

    def _data_findings(self, rival: Rival, forecast: Forecast | None) -> list[Finding]:
        run, tonight = self.rivals.run, rival.term
        folder = run.term.runs / rival.move.run_id
        read = Featurizer.inputs_read(list(rival.model.serving[0].featurizer.families))
        if rival.move.model.endswith("/baseline"):
            read = [name for name in read if name != "aux_*"]
        if rival.model.served is None:
            if found := missing_columns(columns_of_format_2(rival), tonight.attempts.column_names):
                return found
            if (listed := listed_answers(folder, rival.move.model)) is None:
                return []
            unlisted = held_out_by(rival.model, tonight.attempts) == ALWAYS_TRAINED
            return check_after_listed(
                listed, tonight, unlisted[student_index(tonight.attempts)], read, forecast, run.config
            )
        kept = rival.kept
        if rival.model.judge is None:  # it reads no dialogue, so none was scored again for it
            judge = read_model_index(folder / "models")["judge"]
            if judge is None or Judge.model_validate(judge) != self.rivals.judge:
                kept = Histories(kept.attempts)
        return check_export(kept, tonight, read, forecast, run.config)

    def _lineage(self, move: Move) -> Iterator[tuple[Move, Manifest]]:
        """This champion and those before it, newest first, without any that was rolled back or pruned."""
        term = self.rivals.run.term
        manifests = {each["run_id"]: each for each in list_runs(term).manifests}
        wanted = move.number
        for each in reversed(read_pointer(term).moves):
            if each.number <= wanted:
                wanted = each.back
                if each.run_id in manifests:
                    yield each, manifests[each.run_id]

    def _before_doubtful_runs(
        self, champion: Rival, lineage: list[tuple[Move, Manifest]], findings: list[Finding]
    ) -> Iterator[Move]:
        """The champions from before a run that never passed the checks, whose export may be the bad one."""
        last_time = answer_times(self.rivals.term.attempts).max(initial=-np.inf)
        is_stale = champion.model.data_end is not None and last_time < champion.model.data_end
        has_lost_rows = any((each.check, each.kind) == ("past", "missing") for each in findings)
        unchecked = 0
        for at, ((move, run), (earlier_move, earlier)) in enumerate(pairwise(lineage)):
            if at and is_stale:  # good nights have followed, and tonight's export lacks them
                return
            if "checks" in run:
                if run["checks"] and run["checks"]["findings"]:
                    yield earlier_move
                    return
                continue
            if (unchecked := unchecked + 1) > MOST_FORMAT_2_RUNS_TRIED:
                return
            # An export that is merely cut short would agree with some earlier night's too.
            is_restored = not at and _hashes(earlier["inputs"]) == _hashes(self.rivals.run.identity.inputs)
            if not has_lost_rows or is_restored or self._broke_with(move, run, earlier_move, earlier):
                yield earlier_move

    def _broke_with(self, move: Move, run: Manifest, earlier_move: Move, earlier: Manifest) -> bool:
        """Whether a run of format 2 would have failed the checks, as far as its files show."""
        runs = self.rivals.run.term.runs
        now, before = (listed_answers(runs / each.run_id, each.model) for each in (move, earlier_move))
        if now is not None and before is not None and check_listed_past(before, now, self.rivals.run.config):
            return True
        return bool(_night_score_findings(run, earlier))


def check_data(rivals: Rivals, live: Live | None) -> Checks:
    checks = Checks(rivals, live)
    for finding in checks.against(live.champion.move).findings if live else []:
        say(f"Failed check: {finding.message}")
    return checks


def _without_accepted(champion: Rival, found: list[Finding]) -> CheckResult:
    """A champion with findings was promoted by a person. So were the changes, for as long as they go on."""
    recorded = champion.manifest.get("checks") or {"findings": [], "accepted": []}
    earlier = [(Finding(**each), ACCEPTED_FOR_RUNS) for each in recorded["findings"]]
    earlier += [(Finding(**each["finding"]), each["runs_left"]) for each in recorded["accepted"]]
    accepted = [
        (change, ACCEPTED_FOR_RUNS if any(each.continues(change) for each in found) else runs_left - 1)
        for change, runs_left in earlier
        if change.size and runs_left
    ]
    findings = [each for each in found if not any(each.continues(change) for change, _ in accepted)]
    return CheckResult(champion.move, findings, accepted)


def _scores(run: Manifest) -> list[dict[str, Any]]:
    return [
        score for score in (run["headline"][run["chosen"]], run.get("live"), run.get("backtest")) if score
    ]


def _night_score_findings(night: Manifest, champion: Manifest) -> list[Finding]:
    """By the same model where both have it. A carried champion has no score of its own."""
    model = champion["chosen"] if champion["chosen"] in night["headline"] else night["chosen"]
    same_settings = model == champion["chosen"] and night["config"]["train"] == champion["config"]["train"]
    share_new = max(0, 1 - champion["data"]["attempts"] / night["data"]["attempts"])
    now, before = night["headline"][model], champion["headline"][champion["chosen"]]
    if (
        _may_have_leaked(champion)
        and not _may_have_leaked(night)
        and (now["auc"] or 0) < (before["auc"] or 0)
    ):
        return []
    return check_night_score(now, before, share_new, same_settings)


def _may_have_leaked(run: Manifest) -> bool:
    """A format 2 model read each attempt's own gap, so an honest score may be far below its own."""
    return run["format"] == 2 and any("timestamp" in file["columns"] for file in run["data"]["files"])


def _hashes(inputs: dict[str, list[dict[str, Any]]]) -> dict[str, list[str]]:
    return {kind: [file["sha256"] for file in files] for kind, files in inputs.items()}
