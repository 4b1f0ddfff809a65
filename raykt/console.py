"""What a run says, on standard error: progress bars on a terminal, plain lines in a job's log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

LOG_EVERY_S = 15

# Ids and file names come from users, so nothing printed is read as markup.
_console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
_quiet = False


def say(message: str) -> None:
    if not _quiet:
        _console.print(message)


@contextmanager
def quiet() -> Iterator[None]:
    """Say nothing, for callers of the Python API."""
    global _quiet
    before, _quiet = _quiet, True
    try:
        yield
    finally:
        _quiet = before


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """Show work towards `total`. Yields a function that takes the number of units just finished."""
    if sys.stderr.isatty() and not _quiet:
        columns = TextColumn(label, markup=False), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
        with Progress(*columns, console=_console, redirect_stdout=False) as bar:
            task = bar.add_task(label, total=total)
            yield lambda units: bar.advance(task, units)
        return

    done, said_at = 0, time.monotonic()

    def advance(units: int) -> None:
        nonlocal done, said_at
        done += units
        if done >= total or time.monotonic() - said_at >= LOG_EVERY_S:
            said_at = time.monotonic()
            say(f"{label}: {done:,} of {total:,}")

    yield advance


class Stopwatch:
    """`with stopwatch("train"):` names a stage in the log, and keeps its time."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}

    @contextmanager
    def __call__(self, stage: str) -> Iterator[None]:
        say(f"Stage: {stage}")
        start = time.monotonic()
        yield
        self.seconds[stage] = round(time.monotonic() - start, 2)
