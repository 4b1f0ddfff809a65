"""The options that commands share, and how a command answers."""

import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event
from typing import Annotated, Any

from typer import Option

Term = Annotated[str | None, Option("--term", help="The term's name, such as 2024F.")]
Store = Annotated[
    str | None,
    Option("--store", metavar="URI", help="A folder or s3://… ($RAYKT_STORE, else ./raykt-store)."),
]
Attempts = Annotated[
    str | None,
    Option("--attempts", metavar="URI", help="A file, folder or prefix (STORE/input/TERM/attempts/)."),
]
Dialogues = Annotated[
    str | None,
    Option("--dialogues", metavar="URI", help="A file, folder or prefix (STORE/input/TERM/dialogues/)."),
]
Model = Annotated[str | None, Option("--model", help="Such as dkt/rl. Default: the run's own choice.")]
After = Annotated[
    str | None,
    Option("--after", metavar="TERM", help="The term before, whose model and histories carry over."),
]
Backbones = Annotated[
    list[str] | None,
    Option("--backbone", metavar="NAME", help="Such as dkt or sakt. Repeatable; default all."),
]
Variants = Annotated[
    list[str] | None, Option("--variant", metavar="baseline|features|rl", help="Repeatable; default all.")
]
Seed = Annotated[int | None, Option("--seed", help="Seeds training and the intervals.")]
ConfigFile = Annotated[str | None, Option("--config", metavar="FILE", help="A YAML file of settings.")]
Sets = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Any setting. Repeatable.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object, and nothing else, on standard output.")]

answered = Event()  # set once the command has printed its answer


@contextmanager
def answering(as_json: bool) -> Iterator[Callable[[dict[str, Any], str], None]]:
    """Yields `answer(value, text)`, the only way to standard output while the command works.

    Whatever Ray, vLLM or a child process prints meanwhile goes to standard error.
    """
    sys.stdout.flush()
    with os.fdopen(os.dup(1), "w") as output:

        def answer(value: dict[str, Any], text: str) -> None:
            print(json.dumps(value) if as_json else text, file=output, flush=True)
            answered.set()

        os.dup2(2, 1)
        try:
            yield answer
        finally:
            sys.stdout.flush()
            os.dup2(output.fileno(), 1)


def figure(value: float | None) -> str:
    return "–" if value is None else f"{value:.3f}"


def printable(text: str) -> str:
    """Names come from users, and must not steer the terminal."""
    return "".join(char if char.isprintable() or char == "\n" else "?" for char in text)


def columns(rows: list[list[str]]) -> list[str]:
    """Plain aligned lines, which read the same in a terminal and in a job's log."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
