"""The `raykt` command. Each verb imports its stages when it runs, which keeps `--help` quick."""

import atexit
import gc
import signal
import sys

import typer

from raykt.cli import doctor, extract, pipeline, predict, runs, simulate, validate
from raykt.errors import RayktError

app = typer.Typer(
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
    predict.predict,
    runs.runs,
    runs.promote,
    runs.rollback,
    runs.prune,
    doctor.doctor,
):
    app.command()(verb)


def main() -> None:
    # Collecting among torch's and Ray's many objects would slow both the imports and the exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(prog_name="raykt")
    except RayktError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
    except FileNotFoundError as error:
        sys.exit(f"Error: a file has gone missing ({error}). Check the store, and run again.")
