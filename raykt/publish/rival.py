"""An earlier run's model, made ready to be scored on tonight's attempts."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raykt.console import say
from raykt.errors import DamagedError, RayktError, StoreError
from raykt.evaluate import Forecast, ForwardScore, score_forecast
from raykt.extract import Judge, extract
from raykt.features import Histories
from raykt.features.families.history import History
from raykt.predict import ALWAYS_TRAINED, SavedModel, forecast, held_out_by, load_model
from raykt.publish.lifecycle import PipelineRun
from raykt.schema import TaskMap, student_index
from raykt.store import Location, Manifest, Move, champion_damage, manifest_of, read_history, read_pointer


class RivalJudgeError(RayktError):
    """The rival's dialogue engine cannot run, so it cannot be scored."""


@dataclass(frozen=True)
class Rival:
    move: Move
    manifest: Manifest
    model: SavedModel
    kept: Histories  # what it learned from
    term: Histories  # tonight's attempts, with its own judge's scores


@dataclass(frozen=True)
class Rivals:
    """Opens each rival once, as that may mean scoring the dialogues again."""

    run: PipelineRun
    term: Histories  # tonight's, with no carried rows
    judge: Judge | None
    _opened: dict[Move, Rival | RayktError] = field(default_factory=dict)

    def open(self, move: Move) -> Rival:
        if move not in self._opened:
            try:
                self._opened[move] = self._open(move)
            except RivalJudgeError as error:
                self._opened[move] = error
        if isinstance(opened := self._opened[move], RayktError):
            raise opened
        return opened

    def _open(self, move: Move) -> Rival:
        folder, term = self.run.term.runs / move.run_id, self.term
        manifest, model = manifest_of(self.run.term, move.run_id), load_model(folder / "models", move.model)
        history = read_history(folder)
        if model.judge is not None and model.judge != self.judge:
            try:  # a model is fed only the kind of scores that it trained on
                extraction = extract(
                    self.run.inputs.dialogues, term.attempts, self.run.config, judge=model.judge
                )
            except StoreError:
                raise
            except RayktError as error:
                raise RivalJudgeError(str(error)) from None
            term = Histories(term.attempts, extraction.scores)
        kept = Histories(*history) if history else _rows_of_format_2(folder, model, term)
        return Rival(move, manifest, model, kept, term)


def _rows_of_format_2(folder: Location, model: SavedModel, term: Histories) -> Histories:
    """It kept no history. It lists its scored students' attempts, and may have had any of the others'."""
    try:
        listed = (folder / "predictions.parquet").read_table(["attempt_id"])["attempt_id"]
    except (FileNotFoundError, ValueError):
        return term
    trained = held_out_by(model, term.attempts)[student_index(term.attempts)] == ALWAYS_TRAINED
    return term.take(np.flatnonzero(trained | pc.is_in(term.attempts["attempt_id"], listed).to_numpy()))


def listed_answers(folder: Location, model: str) -> pa.Table | None:
    """The attempts that a run scored, with their students and answers. None if the file is lost."""
    try:
        table = (folder / "predictions.parquet").read_table(["model", "student_id", "attempt_id", "correct"])
    except (FileNotFoundError, ValueError):
        return None
    table = table.filter(pc.equal(table["model"], model)).drop_columns("model").combine_chunks()
    return table.set_column(0, "student_id", table["student_id"].dictionary_encode()) if table else None


def columns_of_format_2(rival: Rival) -> list[str]:
    """The optional columns that the model is known to have read."""
    featurizer = rival.model.serving[0].featurizer
    history = featurizer.families.get("history")
    had = {
        "item_id": bool(rival.manifest["data"]["items"]),
        "timestamp": isinstance(history, History) and history.clock is not None,
        "response_time_s": featurizer.response_time is not None,
    }
    aux = [] if rival.move.model.endswith("/baseline") else rival.manifest["profile"]["aux"]
    return [name for name in had if had[name]] + aux


@dataclass(frozen=True)
class Live:
    """The champion, on the attempts that came after its data ended."""

    champion: Rival
    forecast: Forecast
    score: ForwardScore | None  # None where there are no such attempts


def score_champion(rivals: Rivals, map_tasks: TaskMap) -> Live | None:
    """None where there is no champion that can answer. The comparison will say what is wrong with one."""
    run = rivals.run
    pointer = read_pointer(run.term)
    if pointer.champion is None or champion_damage(run.term, pointer):
        return None
    try:
        champion = rivals.open(pointer.champion)
    except (DamagedError, RivalJudgeError):
        return None
    predicted = forecast(champion.model, champion.kept, champion.term, map_tasks)
    if not len(predicted.rows):
        say("No attempt has come since the champion's data ended.")
        return Live(champion, predicted, None)
    score = score_forecast("live", predicted, run.config.evaluate, run.config.seed)
    named = {"run_id": champion.move.run_id, "model": champion.move.model}
    return Live(champion, predicted, ForwardScore(score.metrics, score.summary | named))
