"""The real command, stopped at a chosen moment so that a test can do something to it.

`python -m tests.support.pausing PATTERN ARGS…` waits for a line of input the first time that it is about to
say, or to write to, something that matches the pattern.
"""

import os
import re
import signal
import subprocess
import sys
import tempfile
import uuid
from contextlib import suppress

import psutil

from tests.support.environment import ROOT

MARK = "TEST_RUN_MARK"


class Paused:
    def __init__(self, pattern, *args):
        self.mark, self._log = uuid.uuid4().hex, tempfile.TemporaryFile("w+")  # noqa: SIM115
        self.process = subprocess.Popen(
            [sys.executable, "-m", __name__, pattern, *map(str, args)],
            cwd=ROOT,
            env=os.environ | {MARK: self.mark},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            text=True,
            start_new_session=True,
        )

    def __enter__(self):
        assert self.process.stdout.readline() == "paused\n", self.log
        return self

    def __exit__(self, *_):
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()

    @property
    def log(self):
        self._log.seek(0)
        return self._log.read()

    def resume(self):
        print(file=self.process.stdin, flush=True)

    def finish(self):
        """Its exit code and its output."""
        output = self.process.communicate("\n", timeout=300)[0]
        assert "Traceback" not in self.log, self.log
        return self.process.returncode, output

    def processes(self):
        """The command's own, and all that it started, however far they have strayed."""
        running = psutil.process_iter(["environ", "status"])
        return [each for each in running if (each.info["environ"] or {}).get(MARK) == self.mark]


def main():
    from raykt import cli, console
    from raykt.store import Location

    patterns, output = [sys.argv.pop(1)], os.dup(1)

    def pausing(function):
        def wrapper(subject, *args, **options):
            if patterns and re.search(patterns[0], str(subject)):
                patterns.clear()
                os.write(output, b"paused\n")
                sys.stdin.readline()
            return function(subject, *args, **options)

        return wrapper

    console.say, Location._put = pausing(console.say), pausing(Location._put)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs ignore it
    cli.main()


if __name__ == "__main__":
    main()
