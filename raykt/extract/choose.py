"""From the config to a judge, and whether it can run here."""

from pathlib import Path

from raykt import cluster
from raykt.config import Config
from raykt.errors import InputError
from raykt.extract import revision
from raykt.extract.engines import ENGINES
from raykt.extract.judge import Judge
from raykt.extract.pool import pool_size
from raykt.extract.rubric import load_rubric
from raykt.extract.scorer import load_engine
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
    model, version = settings.model or engine.default_model, settings.revision or ""
    if engine.holds_weights:
        if (folder := Path(model).expanduser()).is_dir():
            model = str(folder.absolute())
        version = revision.resolve(model, settings.revision, store, remember)
    return Judge(
        engine=name,
        model=model,
        revision=version,
        mode=settings.mode,
        rubric=rubric,
        max_dialogue_bytes=settings.max_dialogue_bytes,
        engine_args={key: value for key, value in settings.engine_args.items() if key in engine.scoring_args},
        version=engine.version,
    )


def verify(judge: Judge, store: Location) -> None:
    """Refuse a model's stored judge if it would no longer score as it did."""
    if judge.engine not in ENGINES or judge.version != ENGINES[judge.engine].version:
        change = "another release of raykt, whose scores differ from this one's"
    elif (
        ENGINES[judge.engine].holds_weights
        and Path(judge.model).is_absolute()
        and not (
            Path(judge.model).is_dir() and revision.folder_digest(judge.model, store, False) == judge.revision
        )
    ):
        change = f"the folder {judge.model}, which has since changed or gone"
    else:
        return
    raise InputError(
        f"The model was trained on dialogue scores from {change}. Restore it, or run `raykt pipeline` again."
    )


def check_engine(config: Config) -> str:
    """One sentence on the engine that a run would use. Downloads no weights, and sends no user's dialogue."""
    judge = choose_judge(config, on_ray=True, remember=False)
    engine = ENGINES[judge.engine]
    engine.check(judge, config.extract)
    if not engine.holds_weights:
        load_engine(judge, config.extract.model_copy(update={"retries": 0})).close()
        return f"{config.extract.endpoint} answers as {judge.model}."
    if not Path(judge.model).is_dir():
        revision.hub_commit(judge.model, config.extract.revision)
    actors = pool_size(judge, config, dialogues=10**9)
    return f"The {judge.engine} engine can run {judge.model} on up to {actors} actor{'s' * (actors > 1)}."


def _has_gpu(store: Location, on_ray: bool) -> bool:
    return (cluster.connect(store).total("GPU") if on_ray else cluster.local_gpus()) > 0
