"""In CI, a test that skips for want of a real part fails."""

import os
import re
import subprocess
import sys

import pytest

from tests.support.environment import ROOT

TESTS = """
import pytest

@pytest.mark.skipif(True, reason="Chromium is not installed")
def test_marked(): ...

def test_called(): pytest.skip("kustomize is not installed")

@pytest.mark.skipif(True, reason="needs a GPU")
def test_cuda(): ...

def test_data(): pytest.skip("the public data sets are not beside the checkout")

@pytest.mark.xfail
def test_known(): assert False
"""


@pytest.mark.parametrize(
    ("ci", "expected"), [("true", "1 failed, 2 skipped, 1 xfailed, 2 errors"), ("", "5 skipped, 1 xfailed")]
)
def test_only_cuda_and_outside_data_excuse_a_skip_in_ci(tmp_path, ci, expected):
    (tmp_path / "test_parts.py").write_text(TESTS)
    (tmp_path / "test_library.py").write_text("import pytest; pytest.importorskip('a_missing_library')")
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "tests.conftest",
        "--continue-on-collection-errors",
    ]
    env = os.environ | {"CI": ci, "PYTHONPATH": str(ROOT)}
    result = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert re.search(rf"^{expected}\b", result.stdout, re.MULTILINE), result.stdout
    assert bool(result.returncode) == bool(ci)
