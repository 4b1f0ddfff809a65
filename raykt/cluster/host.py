"""Leaving the calling process as it was: Ray changes its environment, logging and signal handlers."""

import logging
import os
import signal
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

SIGNALS_THAT_RAY_TAKES = signal.SIGINT, signal.SIGTERM, signal.SIGUSR1


@contextmanager
def environment_kept(defaults: Mapping[str, str]) -> Iterator[None]:
    """Inside, unset variables take these defaults. Afterwards, the environment is as it was."""
    before = dict(os.environ)
    os.environ.update({name: value for name, value in defaults.items() if name not in before})
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)


@contextmanager
def ray_logger_kept() -> Iterator[None]:
    logger = logging.getLogger("ray")
    level, formatters = logger.level, {handler: handler.formatter for handler in logger.handlers}
    try:
        yield
    finally:
        logger.setLevel(level)
        for handler, formatter in formatters.items():
            handler.setFormatter(formatter)


@contextmanager
def signal_handlers_kept() -> Iterator[None]:
    """Put back the handlers that Ray replaces. Its own for SIGTERM prints a C++ stack."""
    handlers = {number: signal.getsignal(number) for number in SIGNALS_THAT_RAY_TAKES}
    try:
        yield
    finally:
        if threading.current_thread() is threading.main_thread():  # Python lets no other set one
            for number, handler in handlers.items():
                if handler is not None:  # one that was not set from Python
                    signal.signal(number, handler)


@contextmanager
def tune_silenced() -> Iterator[None]:
    """Tune warns of result files that raykt does not have it write. Its failures reach us as exceptions."""

    def is_error(record: logging.LogRecord) -> bool:
        return record.levelno >= logging.ERROR

    loggers = [logging.getLogger(f"ray.tune.{name}") for name in ("tune", "analysis.experiment_analysis")]
    for logger in loggers:
        logger.addFilter(is_error)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeFilter(is_error)
