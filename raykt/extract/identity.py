"""The judge's part of a run's fingerprint, found without Ray, torch or transformers."""

import json
import os
from pathlib import Path

from raykt.config import Config
from raykt.config.extract import ExtractConfig
from raykt.errors import RayktError, StoreError
from raykt.extract import revision
from raykt.extract.engines import ENGINES
from raykt.extract.rubric import digest, rubric_digest
from raykt.store import Location


def judge_identity(config: Config) -> str:
    """Changes when the judge does: its engine and that engine's version, its weights, rubric or settings."""
    settings = config.extract
    names = _possible_engines(settings)
    models = {settings.model or ENGINES[name].default_model for name in names}
    # Of two default models, one is never used and may be gated, so neither is looked up.
    is_pinned = len(models) == 1 and ENGINES[names[0]].holds_weights
    facts = {
        "versions": {name: ENGINES[name].version for name in names},
        "models": sorted(models),
        "revision": _weights(min(models), config) if is_pinned else settings.revision,
        "rubric": rubric_digest(settings),
        "mode": settings.mode,
        "max_dialogue_bytes": settings.max_dialogue_bytes,
        "engine_args": {
            key: settings.engine_args.get(key) for name in names for key in ENGINES[name].scoring_args
        },
    }
    return digest(json.dumps(facts, sort_keys=True, default=str))


def _possible_engines(settings: ExtractConfig) -> list[str]:
    if settings.engine != "auto":
        return [settings.engine]
    if settings.endpoint:
        return ["openai"]
    if os.environ.get("RAY_ADDRESS", "local") != "local":  # only Ray can say whether a cluster has GPUs
        return ["encoder", "vllm"]
    return ["vllm" if _shows_a_gpu() else "encoder"]


def _shows_a_gpu() -> bool:
    return os.environ.get("CUDA_VISIBLE_DEVICES") not in ("", "-1") and any(Path("/dev").glob("nvidia[0-9]*"))


def _weights(model: str, config: Config) -> str | None:
    model = revision.full_name(model)
    try:
        return revision.resolve(model, config.extract.revision, Location.of(config.store), remember=True)
    except StoreError:
        raise
    except RayktError:  # the stage that needs the model says what is wrong with it
        return None
