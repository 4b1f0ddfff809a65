"""Fitting the chosen families, and turning histories into a network's inputs with them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from raykt.features.block import Block, TrainingBlock
from raykt.features.columns import Scale, numbers, row_label_pairs
from raykt.features.cross_fitting import INNER_FOLDS, inner_folds
from raykt.features.families import FAMILIES
from raykt.features.families.difficulty import Difficulty
from raykt.features.family import Columns, Family
from raykt.features.histories import Histories
from raykt.features.model_inputs import EMBEDDED_SKILLS, ModelInputs
from raykt.features.resuming import Summing
from raykt.features.vocabulary import LEVELS, Vocabulary
from raykt.schema import Flags, Floats, Ints, is_carried

ALWAYS_READ = "student_id", "correct", "carried", "response_time_s", *LEVELS


@dataclass(frozen=True)
class FeatureNames:
    """What a network reads. A feature's name is its family's, a dot, and its column's."""

    behaviour: list[str]
    evidence: list[str]
    gate: list[str]  # among both
    by_input: dict[str, list[str]]  # the evidence that each rubric item and aux_ column feeds
    usual_weights: dict[str, float]  # what a regression gives a feature when it has no data
    skill_embeddings: int
    item_embeddings: int


@dataclass(frozen=True)
class Featurizer:
    vocabulary: Vocabulary
    families: dict[str, Family]  # with `difficulty`, whether or not its columns are among the names
    response_time: Scale | None
    names: FeatureNames

    @staticmethod
    def inputs_read(families: Sequence[str]) -> list[str]:
        """The attempts' columns that these families need. No other reaches a model."""
        return [*ALWAYS_READ, *(column for name in families for column in FAMILIES[name].reads)]

    @classmethod
    def fit(cls, histories: Histories, chosen: Sequence[str]) -> Self:
        histories = histories.with_columns(cls.inputs_read(chosen))
        vocabulary, fit = Vocabulary.fit(histories.attempts), inner_folds(histories.attempts)
        training = TrainingBlock(histories, vocabulary, fit, fit[:, None] != np.arange(INNER_FOLDS + 1))
        training.difficulty = Difficulty.fit(training)
        families: dict[str, Family] = {"difficulty": training.difficulty}
        families |= {name: FAMILIES[name].fit(training) for name in chosen if name not in families}

        one_row = Block(histories.take(np.arange(1)), vocabulary, fit[:1])
        one_row.difficulty = training.difficulty
        names = _names({name: families[name] for name in chosen}, one_row)
        return cls(vocabulary, families, Scale.fit(numbers(histories.attempts, "response_time_s")), names)

    def transform(
        self, histories: Histories, learned_from: Flags | bool = False, summing: Summing | None = None
    ) -> ModelInputs:
        """One block, of at least one row. `learned_from` marks the rows of the students that `fit` saw."""
        histories = histories.with_columns(self.inputs_read(list(self.families)))
        inner_fold = inner_folds(histories.attempts)
        block = Block(histories, self.vocabulary, np.where(learned_from, inner_fold, INNER_FOLDS), summing)
        difficulty = self.families["difficulty"]
        assert isinstance(difficulty, Difficulty)
        block.difficulty = difficulty

        features: Columns = {}
        for name, family in self.families.items():
            features |= {f"{name}.{column}": values for column, values in family.columns(block).items()}
        response_time = np.zeros_like(block.correct)
        if self.response_time:
            response_time = self.response_time.standardise(numbers(block.attempts, "response_time_s"))
        # Without `difficulty` a model knows nothing of items, as in the published method.
        knows_items = "difficulty.logit" in self.names.behaviour
        return ModelInputs(
            starts=block.starts,
            correct=np.where(block.answered, block.correct, -1).astype(np.int8),
            inner_fold=inner_fold,
            carried=is_carried(block.attempts),
            caution=difficulty.caution(block).astype(np.float32),
            difficulty_logit=block.estimate.logit,
            behaviour=_matrix(features, self.names.behaviour, len(block.rows)),
            evidence=_matrix(features, self.names.evidence, len(block.rows)),
            skills=_skill_embeddings(block),
            item=block.item_embedding * knows_items,
            residual=(block.residual * knows_items).astype(np.float16),
            response_time=np.nan_to_num(response_time).astype(np.float16),
        )


def _names(families: dict[str, Family], block: Block) -> FeatureNames:
    streams: dict[str, list[str]] = {"behaviour": [], "evidence": []}
    gate, by_input = [], {}
    usual_weights: dict[str, float] = {}
    for name, family in families.items():
        streams[family.stream] += [f"{name}.{column}" for column in family.columns(block)]
        gate += [f"{name}.{column}" for column in family.gate_columns()]
        usual_weights |= {f"{name}.{column}": weight for column, weight in family.usual_weights().items()}
        for source, columns in family.columns_by_input().items():
            by_input[source] = [f"{name}.{column}" for column in columns]
    skills, items = (block.vocabulary.embeddings(level) for level in ("skill_id", "item_id"))
    return FeatureNames(
        streams["behaviour"], streams["evidence"], gate, by_input, usual_weights, skills, items
    )


def _matrix(features: Columns, names: list[str], rows: int) -> Floats:
    by_feature = np.empty((len(names), rows), np.float16)
    for at, name in enumerate(names):
        by_feature[at] = features[name]
    return np.ascontiguousarray(by_feature.T)


def _skill_embeddings(block: Block) -> Ints:
    """[rows, up to EMBEDDED_SKILLS], padded with zeros."""
    skills = block.labels["skill_id"]
    row, label = row_label_pairs(skills.weights)
    embedding = block.vocabulary.embedding["skill_id"][skills.position[label]]
    row, embedding = row[embedding > 0], embedding[embedding > 0]
    column = np.arange(len(row)) - np.searchsorted(row, row)
    kept = column < EMBEDDED_SKILLS
    embeddings = np.zeros((len(block.rows), column[kept].max(initial=0) + 1), np.int16)
    embeddings[row[kept], column[kept]] = embedding[kept]
    return embeddings
