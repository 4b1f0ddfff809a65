"""The deployment files, as Kubernetes would get them."""

import functools
import shutil
import subprocess

import pytest
import yaml

from tests.support.environment import ROOT

KUBERAY = ROOT / "cluster" / "kuberay"
OVERLAYS = sorted(file.parent.name for file in KUBERAY.glob("*/kustomization.yaml"))


def load(path):
    return yaml.safe_load((ROOT / path).read_text())


@functools.cache
def built(overlay):
    """What `kubectl apply -k` sends, by kind."""
    if not shutil.which("kustomize"):
        pytest.skip("kustomize is not installed")
    text = subprocess.run(["kustomize", "build", KUBERAY / overlay], capture_output=True, check=True).stdout
    return {each["kind"]: each for each in yaml.safe_load_all(text)}


def find(node, key):
    """Every value of `key`, at any depth."""
    if isinstance(node, dict):
        yield from [node[key]] if key in node else ()
        node = list(node.values())
    for inner in node if isinstance(node, list) else ():
        yield from find(inner, key)
