"""Everything that decides a score."""

import json
from typing import Any

from raykt.config.extract import Mode
from raykt.extract.rubric import Frozen, Rubric, digest


class Judge(Frozen):
    """Scores are comparable only under one judge. It keys the cache, and a trained model carries it."""

    engine: str
    model: str
    revision: str
    mode: Mode
    rubric: Rubric
    max_dialogue_bytes: int
    engine_args: dict[str, Any]  # only those that change scores, such as quantization
    version: int  # of the engine's prompts and arithmetic

    @property
    def key(self) -> str:
        return digest(json.dumps(self.model_dump(mode="json"), sort_keys=True))

    @property
    def items(self) -> list[str]:
        return self.rubric.names
