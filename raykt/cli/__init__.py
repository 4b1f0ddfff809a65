"""The `raykt` command. Each verb imports its stages when it runs, which keeps `--help` quick."""

import atexit
import gc
import logging
import os
import signal
import sys

import typer

from raykt.cli import backtest, doctor, extract, forget, mastery, pipeline, predict, runs, simulate, validate
from raykt.cli.failures import Verbs, missing_file_message
from raykt.environment import LIBRARY_DEFAULTS
from raykt.errors import RayktError

app = typer.Typer(
    cls=Verbs,
    help="Knowledge tracing on Ray, with evidence from tutoring dialogues and reports by cohort.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # they print local variables, which may hold dialogue
)
for verb in (
    pipeline.demo,
    simulate.simulate,
    validate.validate,
    extract.extract,
    pipeline.pipeline,
    backtest.backtest,
    predict.predict,
    mastery.mastery,
    runs.runs,
    runs.promote,
    runs.rollback,
    runs.prune,
    forget.forget,
    doctor.doctor,
):
    app.command()(verb)


def main() -> None:
    _set_up_process()
    try:
        app(prog_name="raykt")
    except RayktError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
    except FileNotFoundError as error:
        sys.exit(f"Error: {missing_file_message(error)}")


def _set_up_process() -> None:
    """Settings for the whole process. The command line owns its process, and the Python API does not."""
    for name, value in LIBRARY_DEFAULTS.items():
        os.environ.setdefault(name, value)
    # Each Ray library resets its own logger's level on import. Their failures reach us as exceptions.
    logging.disable(logging.CRITICAL)
    signal.signal(signal.SIGTERM, _exit_on_signal)
    # Collecting among torch's and Ray's many objects would slow both the imports and the exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def _exit_on_signal(number: int, frame: object) -> None:
    """Unwind, so that every clean-up runs. A second signal, as `timeout` sends, must not cut that short."""
    signal.signal(number, lambda *_: None)
    sys.exit(128 + number)
