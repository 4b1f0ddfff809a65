"""Scoring dialogues against a rubric: engines, the cache, and the Ray Data pool that feeds them."""

from raykt.extract.choose import check_engine
from raykt.extract.features import attempt_features
from raykt.extract.judge import Judge
from raykt.extract.rubric import rubric_digest
from raykt.extract.stage import Extraction, extract, forget

__all__ = [
    "Extraction",
    "Judge",
    "attempt_features",
    "check_engine",
    "extract",
    "forget",
    "rubric_digest",
]
