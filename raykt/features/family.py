"""What every family of features is."""

from abc import ABC, abstractmethod
from typing import ClassVar, Literal, Self

from raykt.features.block import Block, TrainingBlock
from raykt.schema import Floats

Columns = dict[str, Floats]  # by name: a value for each row, from what was known when its attempt began


class Family(ABC):
    """A frozen dataclass, whose fields are its parameters and what it has learned.

    They are saved with a model: arrays, dicts of arrays, and whatever else JSON can hold. So a model keeps
    its parameters when the defaults change, and keeps to its own columns when a family gains one.
    """

    about: ClassVar[str]  # for the report
    reads: ClassVar[tuple[str, ...]] = ()  # of the attempts, besides the student, the answer and the labels
    stream: ClassVar[Literal["behaviour", "evidence"]] = "behaviour"

    @classmethod
    def fit(cls, training: TrainingBlock) -> Self:
        return cls()

    @abstractmethod
    def columns(self, block: Block) -> Columns: ...

    def usual_weights(self) -> dict[str, float]:
        """The weights, in logits, that sense gives to some columns before any data is seen."""
        return {}

    def gate_columns(self) -> list[str]:
        """Those by which the gate judges how far to trust the evidence."""
        return []

    def columns_by_input(self) -> dict[str, list[str]]:
        """Where the user's own inputs each feed a few columns: those, by the input's name."""
        return {}
