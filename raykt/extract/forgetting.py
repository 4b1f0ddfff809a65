"""Erasing from the cache, whose keys are hashes of the dialogues and name no student."""

import numpy as np
import pyarrow as pa

from raykt import ingest
from raykt.config.ingest import IngestConfig
from raykt.extract import cache
from raykt.extract.case import KEY
from raykt.extract.index import index_dialogues
from raykt.schema import Flags
from raykt.store import File, Location


def dialogue_keys(
    files: list[File], attempts: pa.Table, config: IngestConfig, rows: Flags
) -> tuple[np.ndarray, np.ndarray]:
    """The keys of these attempts' dialogues, and those of all other attempts. A key may be in both."""
    index = index_dialogues(files, attempts, config, ingest.DialogueTally())
    keys, is_chosen = index.keys[index.slot], rows[index.row]
    return np.unique(keys[is_chosen]), np.unique(keys[~is_chosen])


def erase_cached(store: Location, keys: list[np.ndarray], *, all_but: bool = False) -> int:
    """Erase the scores and refusals with these keys, or with any other. Returns how many went."""
    return cache.erase(cache.scores_root(store), np.concatenate([np.empty(0, KEY), *keys]), all_but)
