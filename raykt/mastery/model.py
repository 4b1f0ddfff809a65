"""All that mastery learns from a term."""

from dataclasses import dataclass

import numpy as np

from raykt.features import Histories, numbers
from raykt.mastery.answers import Answers
from raykt.mastery.dialogues import DialogueReading, without_late_dialogues
from raykt.mastery.difficulty import TermDifficulty
from raykt.mastery.formula import Parameters, interval, mastery_of
from raykt.mastery.record import Asked, SkillRecord, record_of
from raykt.schema import Floats, Ints


@dataclass(frozen=True)
class MasteryModel:
    difficulty: TermDifficulty
    parameters: Parameters  # for the term
    by_skill: dict[str, Floats]  # [skills + 1]: some of them again, for each skill
    item_power: float
    dialogues: DialogueReading | None  # None where they did not help
    data_ended_at: float | None  # the term's last timestamp, in epoch seconds

    def parameters_of(self, skill: Ints) -> Parameters:
        return self.parameters | {name: each.take(skill, mode="clip") for name, each in self.by_skill.items()}

    def answers(self, histories: Histories) -> Answers:
        return Answers.of(histories.attempts, self.difficulty.skills, self.difficulty.items)

    def record(self, histories: Histories, answers: Answers, asked: Asked) -> SkillRecord:
        """An attempt with no time is taken to be as fresh as the term's data."""
        times = numbers(histories.attempts, "timestamp")
        times = np.where(np.isnan(times), self.data_ended_at or np.inf, times)
        signal = self.dialogues.signal(histories) if self.dialogues else np.zeros(len(times))
        return record_of(answers, times, signal, self.difficulty, self.item_power, asked)

    def estimates(self, histories: Histories, asked: Asked) -> dict[str, Floats]:
        """`mastery`, `low` and `high`."""
        record, parameters = (
            self.record(histories, self.answers(histories), asked),
            self.parameters_of(asked.skill),
        )
        mastery = mastery_of(record, parameters)
        low, high = interval(record, parameters, mastery)
        return {"mastery": mastery, "low": low, "high": high}


def before_each_attempt(histories: Histories, answers: Answers) -> Asked:
    """Each tag of each attempt, as it began."""
    began = numbers(histories.attempts, "timestamp")[answers.tag_row]
    return Asked(answers.tag_student, answers.tag_skill, answers.tag_row, began)


def mastery_before_each_attempt(model: MasteryModel, histories: Histories) -> Floats:
    """For each skill of each attempt, from what had ended when it began."""
    histories = without_late_dialogues(histories)
    return model.estimates(histories, before_each_attempt(histories, model.answers(histories)))["mastery"]
