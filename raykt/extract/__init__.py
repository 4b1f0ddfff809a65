"""Scoring dialogues against a rubric: engines, the cache, and the Ray Data pool that feeds them."""

from raykt.extract.agreement import agreement, read_labels
from raykt.extract.check import check_engine
from raykt.extract.features import attempt_features
from raykt.extract.forgetting import dialogue_keys, erase_cached
from raykt.extract.identity import judge_identity
from raykt.extract.judge import Judge
from raykt.extract.rubric import load_rubric, rubric_digest
from raykt.extract.stage import Extraction, extract, forget

__all__ = [
    "Extraction",
    "Judge",
    "agreement",
    "attempt_features",
    "check_engine",
    "dialogue_keys",
    "erase_cached",
    "extract",
    "forget",
    "judge_identity",
    "load_rubric",
    "read_labels",
    "rubric_digest",
]
