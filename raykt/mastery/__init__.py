"""What each student knows of each skill, and what the answers show of the items and skills themselves."""

from raykt.mastery.content import Content, describe_content
from raykt.mastery.difficulty import fit_difficulty
from raykt.mastery.fit import fit_mastery
from raykt.mastery.model import MasteryModel, mastery_before_each_attempt
from raykt.mastery.saved import load_mastery, save_mastery
from raykt.mastery.table import RunModels, marked_if, mastery_table

__all__ = [
    "Content",
    "MasteryModel",
    "RunModels",
    "describe_content",
    "fit_difficulty",
    "fit_mastery",
    "load_mastery",
    "marked_if",
    "mastery_before_each_attempt",
    "mastery_table",
    "save_mastery",
]
