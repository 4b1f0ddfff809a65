"""From the config to a judge, and whether a stored judge can still score."""

import json
from functools import partial
from pathlib import Path

from raykt import cluster
from raykt.config import Config
from raykt.errors import InputError
from raykt.extract import revision
from raykt.extract.engines import ENGINES
from raykt.extract.judge import Judge
from raykt.extract.rubric import load_rubric
from raykt.store import Location


def choose_judge(config: Config, on_ray: bool, remember: bool) -> Judge:
    settings, store = config.extract, Location.of(config.store)
    rubric = load_rubric(settings)
    name: str = settings.engine
    if name == "auto":
        name = "openai" if settings.endpoint else "vllm" if _has_gpu(store, on_ray) else "encoder"
    engine = ENGINES[name]
    if settings.mode not in engine.modes:
        raise InputError(
            f"The {name} engine has no mode `{settings.mode}`. Unset `extract.mode`, "
            "or set `extract.engine` to vllm or openai."
        )
    model, pinned, version = settings.model or engine.default_model, settings.revision or "", engine.version
    args = {key: value for key, value in settings.engine_args.items() if key in engine.scoring_args}
    if engine.holds_weights:
        model = revision.full_name(model)
        pinned = revision.resolve(model, settings.revision, store, remember)
    if engine.earlier_versions:
        about = {"engine": name, "latest": engine.version, "model": model, "revision": pinned}
        subject = json.dumps([about, args], sort_keys=True, default=str)
        find = partial(engine.version_for, model, pinned, args)
        version = revision.recall(store, subject, "version", find, remember, about)
    return Judge(
        engine=name,
        model=model,
        revision=pinned,
        mode=settings.mode,
        rubric=rubric,
        max_dialogue_bytes=settings.max_dialogue_bytes,
        engine_args=args,
        version=version,
    )


def verify(judge: Judge, store: Location) -> None:
    """Refuse a model's stored judge if it would no longer score as it did."""
    engine = ENGINES.get(judge.engine)
    if engine is None or judge.version not in (engine.version, *engine.earlier_versions):
        change = "another release of raykt, whose scores differ from this one's"
    elif engine.holds_weights and _folder_has_changed(judge, store):
        change = f"the folder {judge.model}, which has since changed or gone"
    else:
        return
    raise InputError(
        f"The model was trained on dialogue scores from {change}. Restore it, or run `raykt pipeline` again."
    )


def _folder_has_changed(judge: Judge, store: Location) -> bool:
    folder = Path(judge.model)
    if not folder.is_absolute():  # a name on the hub
        return False
    return not folder.is_dir() or revision.folder_digest(judge.model, store, remember=False) != judge.revision


def _has_gpu(store: Location, on_ray: bool) -> bool:
    return (cluster.connect(store).total("GPU") if on_ray else cluster.local_gpus()) > 0
