"""Recording a night and passing it on. Nothing that goes wrong here changes how the night ends."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace

from raykt.config import Config, load_config
from raykt.console import quiet, say
from raykt.errors import RayktError
from raykt.notify.outcome import finished
from raykt.notify.redaction import describe_failure
from raykt.notify.tracking import update_mlflow
from raykt.notify.webhook import post_night
from raykt.publish.result import PipelineResult
from raykt.store import Location, Night, Term, add_night, now, read_nights


def told(config: Config, run: Callable[[], PipelineResult]) -> PipelineResult:
    """Call `run`, and tell of its end. The record is begun first, so that even a killed night leaves one."""
    term, night, file = _term_of(config), Night(now(), mlflow=_mlflow_settings(config)), None
    try:
        if term:
            with _never_failing("record the night"):
                file = add_night(term, night)
        result = run()
        assert term is not None  # or `run` would have said what is wrong with it
        night = finished(night, term, config, result)
    except BaseException as error:
        _tell(config, term, file, _failed(night, error))
        raise
    _tell(config, term, file, night)
    with _never_failing("log to MLflow"):
        update_mlflow(config.notify, term, night.run_id)
    return replace(result, night=night)


def tell_of_bad_config(error: RayktError, file: str | None, term_name: str | None, store: str | None) -> None:
    """As far as the sound part of the config shows where to."""
    flags = {"term": term_name, "store": store}
    config = Config.model_validate({key: value for key, value in flags.items() if value is not None})
    for readable in None, file:
        with suppress(RayktError):
            config = load_config(readable, flags=flags)
    term = _term_of(config)
    with _never_failing("record the night"):
        if term and not (term.folder.exists() or term.input.exists()):
            term = None  # the faulty file may have named another store
    _tell(config, term, None, _failed(Night(now()), error))


def tell_of_move(config: Config, term: Term) -> None:
    """After `promote` or `rollback`, which are often typed with no config: the nights' MLflow is told."""
    with _never_failing("log to MLflow"):
        settings = config.notify
        if settings.mlflow_uri is None:
            ended = [night for night in read_nights(term, last=30) if night.run_id]
            remembered = dict(ended[-1].mlflow) if ended else {}
            if remembered.pop("store", None) == term.store.uri:  # a copy of the store must not move the mark
                settings = settings.model_copy(update=remembered)
        update_mlflow(settings, term, None)


def _tell(config: Config, term: Term | None, file: Location | None, night: Night) -> None:
    with _never_failing("record the night"):
        if file is None and term:
            add_night(term, night)
        elif file and file.exists():  # a folder that was unmounted must not come back
            file.write_json(asdict(night))
    with _never_failing("post to the webhook"):
        post_night(config.notify, config.term, night)


def _failed(night: Night, error: BaseException) -> Night:
    reason = "The job's log has the cause."
    with _never_failing("describe the failure"):
        reason = describe_failure(error)
    return replace(night, status="failed", ended_at=now(), reason=reason)


def _term_of(config: Config) -> Term | None:
    """None if it has no name or no usable store. The run itself says which."""
    with suppress(RayktError), quiet():
        return Term.of(config.store, config.term)
    return None


def _mlflow_settings(config: Config) -> dict[str, str | None]:
    if config.notify.mlflow_uri is None or (term := _term_of(config)) is None:
        return {}
    return config.notify.model_dump(include={"mlflow_uri", "mlflow_experiment"}) | {"store": term.store.uri}


@contextmanager
def _never_failing(doing: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        say(f"Could not {doing}. {error if isinstance(error, RayktError) else type(error).__name__}")
