"""`p`: the served model's chance that a student's next attempt at a skill, on a typical item, is right."""

import numpy as np
import pyarrow as pa

from raykt.features import Histories, with_rows
from raykt.mastery.student_skills import StudentSkills
from raykt.predict import SavedModel, block_probabilities, inputs_of
from raykt.schema import Floats, Ints, student_starts


def next_answer_chances(model: SavedModel, histories: Histories, pairs: StudentSkills) -> Floats:
    histories = inputs_of(model, histories)
    attempts, starts = histories.attempts, student_starts(histories.attempts)
    questions = {
        "student_id": attempts["student_id"].take(starts[pairs.student]),
        "skill_id": pa.DictionaryArray.from_arrays(pairs.skill.astype(np.int32), pairs.skills),
    }
    if "unit" in attempts.column_names:  # the skill is asked in the unit where it was last practised
        questions["unit"] = attempts["unit"].take(pa.array(pairs.last_row, mask=pairs.last_row < 0))
    joined, question_rows = _with_questions(histories, pa.table(questions), starts[pairs.student + 1])
    return block_probabilities(model, joined, questions_only=True)[question_rows]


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
