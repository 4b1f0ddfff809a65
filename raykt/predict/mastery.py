"""Mastery: the chance that a student's next attempt at a skill, on a typical item, is right."""

from collections.abc import Iterator
from itertools import starmap

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raykt.features import Histories, memberships, row_label_pairs, with_rows
from raykt.predict.answer import block_probabilities, inputs_of
from raykt.predict.saved import SavedModel
from raykt.schema import Ints, TaskMap, student_starts

QUESTIONS_AT_ONCE = 500_000


def mastery(
    model: SavedModel, histories: Histories, all_skills: bool = False, map_tasks: TaskMap = starmap
) -> Iterator[pa.Table]:
    """A row for each student and each skill that they have practised, or each skill of all; in blocks."""
    _, skills = memberships(histories.attempts, "skill_id")
    blocks = inputs_of(model, histories).blocks(
        most_students=max(1, QUESTIONS_AT_ONCE // len(skills)) if all_skills else None
    )
    return map_tasks(_block, ((model, block, skills, all_skills) for block in blocks))


def _block(model: SavedModel, histories: Histories, skills: pa.Array, all_skills: bool) -> pa.Table:
    attempts = histories.attempts
    starts = student_starts(attempts)
    weights, labels = memberships(attempts, "skill_id")
    row, label = row_label_pairs(weights)
    skill = pc.index_in(labels, skills).to_numpy()[label]
    keys = (np.searchsorted(starts, row, side="right") - 1) * len(skills) + skill
    practised, last, count = np.unique(keys[::-1], return_index=True, return_counts=True)
    asked = np.arange((len(starts) - 1) * len(skills)) if all_skills else practised
    counts, last_row = np.zeros(len(asked), np.int64), np.full(len(asked), -1)
    place = np.searchsorted(asked, practised)
    counts[place], last_row[place] = count, row[::-1][last]

    student, skill = np.divmod(asked, len(skills))
    questions = {
        "student_id": attempts["student_id"].take(starts[student]),
        "skill_id": pa.DictionaryArray.from_arrays(skill.astype(np.int32), skills),
    }
    if "unit" in attempts.column_names:  # the skill is asked in the unit where it was last practised
        questions["unit"] = attempts["unit"].take(pa.array(last_row, mask=last_row < 0))
    joined, question_rows = _with_questions(histories, pa.table(questions), starts[student + 1])
    return pa.table(
        {name: questions[name].cast(pa.string()) for name in ("student_id", "skill_id")}
        | {"p": block_probabilities(model, joined, questions_only=True)[question_rows], "attempts": counts}
    )


def _with_questions(histories: Histories, questions: pa.Table, before: Ints) -> tuple[Histories, Ints]:
    """Each question is put in before its row of `before`. Also returns the rows that the questions take."""
    count = len(histories.attempts)
    order = np.insert(np.arange(count), before, count + np.arange(len(questions)))
    new_row = np.argsort(order)
    joined = pa.concat_tables([histories.attempts, questions], promote_options="default").combine_chunks()
    scores = histories.scores
    if scores is not None:
        scores = with_rows(scores, new_row[scores["row"].to_numpy()])
    return Histories(joined.take(order), scores), new_row[count:]
