"""What every engine offers."""

from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import dataclass
from typing import Any, ClassVar

from raykt.config.extract import ExtractConfig
from raykt.extract.case import Case
from raykt.extract.judge import Judge


@dataclass(frozen=True)
class Verdict:
    scores: list[float] | None = None  # one for each item
    failure: str = ""  # why there are none, in our own words: another program's may quote the dialogue
    shortened: bool = False  # beyond the byte limit, to fit the model's token limit
    refused: bool = False  # the failure is a content filter's, and would come again on every try


@dataclass(frozen=True)
class Needs:
    cpus: float
    gpus: float
    batch_dialogues: int  # about ten seconds of work, so that a kill loses little
    dialogues_per_start: int  # how many it could score in the time that it takes to start
    few_dialogues: int = 0  # up to this many, one process is done about as soon as a pool would be


class Engine(ABC):
    """Building one loads its model. A RayktError from an engine ends the run."""

    default_model: ClassVar[str]
    # A change that moves scores needs a new version. Trained models keep their judges, so the engine must
    # go on scoring under each earlier one as it did, by looking at `judge.version`.
    version: ClassVar[int]
    earlier_versions: ClassVar[tuple[int, ...]] = ()
    modes: ClassVar[tuple[str, ...]] = ("labels",)
    holds_weights: ClassVar[bool] = True  # if not, it only waits on a server, and needs no actor
    scoring_args: ClassVar[tuple[str, ...]] = ()  # the `engine_args` that change scores

    def __init__(self, judge: Judge, settings: ExtractConfig) -> None:
        self.judge, self.settings = judge, settings
        self.tokens: Counter[str] = Counter()

    @staticmethod
    @abstractmethod
    def needs(settings: ExtractConfig) -> Needs: ...

    @classmethod
    def version_for(cls, model: str, revision: str, engine_args: dict[str, Any]) -> int:
        """A new judge's version. An earlier one that scores this model alike keeps its cache in use."""
        return cls.version

    @classmethod  # noqa: B027
    def check(cls, judge: Judge, settings: ExtractConfig) -> None:
        """Raise a RayktError if the engine cannot run. Loads no weights."""

    @abstractmethod
    def score(self, cases: list[Case]) -> list[Verdict]: ...

    def count(self, prompt: int, cached: int, generated: int) -> None:
        self.tokens.update(prompt_tokens=prompt, computed_tokens=prompt - cached, generated_tokens=generated)

    def close(self) -> None:  # noqa: B027
        """Give back what the engine holds."""
