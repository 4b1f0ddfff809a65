"""The OpenTofu module. It is validated offline, and never applied."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.cluster.manifests import load
from tests.support.environment import ROOT

SOURCE = "".join(file.read_text() for file in sorted((ROOT / "infra").glob("*.tf")))


def test_tofu_accepts_the_module(tmp_path):
    tofu = shutil.which("tofu")
    providers = list(Path(tofu).parents[1].glob("plugins/*/hashicorp/aws/*/*")) if tofu else []
    if not providers:
        pytest.skip("opentofu and terraform-provider-aws are not installed")
    # The package files the provider under Terraform's registry, and OpenTofu looks under its own.
    mirror = tmp_path / "plugins"
    link = mirror.joinpath("registry.opentofu.org", *providers[0].parts[-4:])
    shutil.copytree(providers[0], link, copy_function=os.symlink)
    module = shutil.copytree(ROOT / "infra", tmp_path / "infra", ignore=shutil.ignore_patterns(".*"))

    for command in "fmt -check -diff", f"init -backend=false -plugin-dir={mirror}", "validate":
        result = subprocess.run(
            [tofu, *command.split(), "-no-color"], cwd=module, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stdout + result.stderr
    assert "The configuration is valid." in result.stdout  # with warnings, the sentence goes on


def test_the_module_matches_the_manifests():
    *_, group = load("cluster/kuberay/base/raycluster.yaml")["spec"]["workerGroupSpecs"]
    pod = group["template"]["spec"]
    ((label, value),) = pod["nodeSelector"].items()
    namespace = load("cluster/kuberay/base/kustomization.yaml")["namespace"]

    assert f'label = {{ key = "{label}", value = "{value}" }}' in SOURCE
    assert f'taint = {{ key = "{pod["tolerations"][0]["key"]}"' in SOURCE
    assert re.search(rf'namespace += "{namespace}"\s+service_account = "{pod["serviceAccountName"]}"', SOURCE)
    assert re.search(r'"max_gpu_nodes".*?default += (\d+)', SOURCE, re.DOTALL)[1] == str(group["maxReplicas"])


def test_the_autoscaler_sees_the_gpu_label_on_nodes_and_when_there_are_none():
    labels = re.search(r"node_labels = \{(.*?)\}", SOURCE, re.DOTALL)[1]

    assert '"k8s.amazonaws.com/accelerator" = "nvidia-tesla-a100"' in labels
    assert re.search(r"\blabels += local\.node_labels", SOURCE)
    assert 'for key, value in local.node_labels : "label/${key}" => value' in SOURCE
