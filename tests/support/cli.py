"""Running the real command."""

import json
import os
import subprocess
import sys


def command(*args):
    return [sys.executable, "-m", "raykt", *map(str, args)]


def raykt(*args, env=None, cwd=None, expect=0):
    result = subprocess.run(
        command(*args), env=os.environ | (env or {}), cwd=cwd, capture_output=True, text=True
    )
    assert result.returncode == expect, result.stderr[-4000:]
    assert "Traceback" not in result.stderr, result.stderr[-4000:]
    return result


def raykt_json(*args, **options):
    return json.loads(raykt(*args, "--json", **options).stdout)
