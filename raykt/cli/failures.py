"""With `--json`, a command that fails prints its one object too."""

import json
from typing import Any

from typer import Exit
from typer.core import TyperGroup

from raykt.cli import options
from raykt.errors import RayktError


class Verbs(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        as_json = "--json" in ctx.args  # it is read here, as the verb's other options may be at fault
        options.answered.clear()
        try:
            return super().invoke(ctx)
        except Exit:  # `--help`, or a verb that has answered
            raise
        except BaseException as error:
            if as_json and not options.answered.is_set():
                message, exit_code = _message_and_exit_code(error)
                print(json.dumps({"status": "failed", "error": message, "exit_code": exit_code}), flush=True)
            raise


def missing_file_message(error: FileNotFoundError) -> str:
    return f"a file has gone missing ({error}). Check the store, and run again."


def _message_and_exit_code(error: BaseException) -> tuple[str, int]:
    match error:
        case RayktError():
            return str(error), error.exit_code
        case FileNotFoundError():
            return missing_file_message(error), 1
        case KeyboardInterrupt():
            return "It was interrupted.", 130
        case SystemExit(code=int(code)):
            return "It was stopped by a signal.", code
    if hasattr(error, "format_message"):  # a usage error: Typer keeps their class private
        return error.format_message(), getattr(error, "exit_code", 2)
    return f"An unexpected {type(error).__name__}. Standard error has the traceback.", 1
