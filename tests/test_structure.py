import ast
import subprocess
import sys
from collections import Counter

from tests.support.environment import ROOT

LAYERS = [
    *[
        "errors",
        "environment",
        "console",
        "schema",
        "spreadsheet",
        "store",
        "config",
        "cluster",
        "ingest",
        "simulate",
    ],
    *[
        "evaluate",
        "report",
        "extract",
        "features",
        "models",
        "train",
        "predict",
        "backtest",
        "mastery",
        "checks",
        "publish",
        "notify",
        "forget",
        "pipeline",
        "doctor",
        "api",
    ],
    *["cli", "__init__", "__main__"],
]


def imported(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_imports_run_one_way():
    for file in (ROOT / "raykt").rglob("*.py"):
        own = file.relative_to(ROOT / "raykt").parts[0].removesuffix(".py")
        used = {name.split(".")[1] for name in imported(file) if name.startswith("raykt.")}
        assert used <= set(LAYERS[: LAYERS.index(own) + 1]), file


def test_a_name_means_one_type():
    nodes = (node for file in (ROOT / "raykt").rglob("*.py") for node in ast.parse(file.read_text()).body)
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef) and node.name[0] != "_")
    assert [name for name, count in names.items() if count > 1] == []


def test_help_and_a_run_with_nothing_to_do_import_nothing_heavy():
    def loaded(module):
        code = f"import sys, {module}; print(*sys.modules)"
        return set(subprocess.check_output([sys.executable, "-c", code], text=True).split())

    assert not loaded("raykt.cli") & {"numpy", "pydantic", "pyarrow"}
    assert not loaded("raykt.pipeline") & {"torch", "ray", "transformers", "matplotlib"}
