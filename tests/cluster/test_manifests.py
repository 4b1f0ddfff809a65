"""The image, the KubeRay manifests and the launcher file. Nothing here deploys them."""

import copy
import functools
import re
import tomllib

import jsonschema
import pytest
import yaml
from packaging.requirements import Requirement

from raykt.config import load_config
from tests.cluster.manifests import OVERLAYS, built, find, load
from tests.support.environment import PUBLIC_DATA, ROOT

CRDS = PUBLIC_DATA.parent / "kuberay-crds"
PINS = dict(re.findall(r"^([\w.-]+)==(\S+)", (ROOT / "cluster/requirements.txt").read_text(), re.MULTILINE))


def tightened(schema):
    """Kubernetes drops an unknown key without a word. This schema refuses it."""
    if "properties" in schema:
        properties = {name: tightened(inner) for name, inner in schema["properties"].items()}
        schema = {"additionalProperties": False} | schema | {"properties": properties}
    return schema | {
        key: tightened(schema[key]) for key in ("items", "additionalProperties") if schema.get(key)
    }


@functools.cache
def schema_of(kind):
    if not CRDS.is_dir():
        pytest.skip("KubeRay's schemas are not beside the checkout")
    crd = yaml.load((CRDS / f"ray.io_{kind.lower()}s.yaml").read_text(), yaml.CSafeLoader)
    (version,) = [each for each in crd["spec"]["versions"] if each["name"] == "v1"]
    return tightened(version["schema"]["openAPIV3Schema"])


def validate(manifest, schema):
    jsonschema.Draft4Validator(schema).validate(manifest)


def ray_object(overlay):
    (manifest,) = [each for each in built(overlay).values() if each["apiVersion"] == "ray.io/v1"]
    return manifest


def cluster_spec(overlay):
    return next(find(ray_object(overlay), "rayClusterSpec"), ray_object(overlay)["spec"])


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_manifest_fits_kuberays_schema(overlay):
    manifest = ray_object(overlay)
    validate(manifest, schema_of(manifest["kind"]))


@pytest.mark.parametrize("key", ["authOptions", "maxReplicas", "nodeSelector", "envFrom", "entrypoint"])
def test_a_misspelt_key_is_refused(key):
    misspelt = yaml.safe_load(yaml.safe_dump(ray_object("job")).replace(f"{key}:", f"{key}x:"))
    with pytest.raises(jsonschema.ValidationError, match=f"{key}x"):
        validate(misspelt, schema_of("RayJob"))


def test_the_nightly_schedule_submits_to_the_standing_cluster():
    objects = built("nightly")
    name, schedule = objects["RayCluster"]["metadata"]["name"], objects["CronJob"]["spec"]
    pod = schedule["jobTemplate"]["spec"]["template"]
    env = {each["name"]: each for each in pod["spec"]["containers"][0]["env"]}

    assert schedule["concurrencyPolicy"] == "Forbid"
    assert env["RAY_API_SERVER_ADDRESS"]["value"] == f"http://{name}-head-svc:8265"
    assert env["RAY_AUTH_TOKEN"]["valueFrom"] == {"secretKeyRef": {"name": name, "key": "auth_token"}}
    validate(pod, schema_of("RayJob")["properties"]["spec"]["properties"]["submitterPodTemplate"])


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_every_cluster_is_private_and_idles_cheaply(overlay):
    spec, objects = cluster_spec(overlay), built(overlay)

    assert spec["authOptions"] == {"mode": "token"}
    assert spec["rayVersion"] == PINS["ray"]
    assert spec["headGroupSpec"]["serviceType"] == "ClusterIP"
    assert spec["headGroupSpec"]["rayStartParams"]["num-cpus"] == "0"
    assert spec["enableInTreeAutoscaling"]
    assert {(group["replicas"], group["minReplicas"]) for group in spec["workerGroupSpecs"]} == {(0, 0)}
    assert "NetworkPolicy" in objects and not objects.keys() & {"Secret", "Service", "Ingress"}
    assert {each["metadata"]["namespace"] for each in objects.values()} == {"raykt"}
    assert len(set(find(objects, "image"))) == 1
    assert list(find(objects, "runAsNonRoot")) == [True] * len(list(find(objects, "containers")))
    assert set(find(spec, "serviceAccountName")) == {objects["ServiceAccount"]["metadata"]["name"]}


@pytest.mark.parametrize("schedule", ["nightly", "raycronjob", "launcher"])
def test_every_schedule_fails_on_a_refused_night_and_a_stopped_export(schedule):
    if schedule == "launcher":
        text = (ROOT / "cluster/launcher.yaml").read_text()
    else:
        text = yaml.safe_dump(built(schedule), width=1000)
    (arguments,) = map(str.split, re.findall(r"raykt pipeline (.*)", text))
    config = load_config(str(ROOT / arguments[arguments.index("--config") + 1]))
    assert "--require-promotion" in arguments and config.notify.max_export_age_days


def test_both_deployments_name_the_store_and_engine(monkeypatch):
    launcher = re.findall(
        r"--env (\w+)=(\S+)", "\n".join(load("cluster/launcher.yaml")["docker"]["run_options"])
    )
    (generator,) = load("cluster/kuberay/base/kustomization.yaml")["configMapGenerator"]
    for settings in launcher, [line.split("=") for line in generator["literals"]]:
        with monkeypatch.context() as patch:
            for name, value in settings:
                assert not re.search(r"(TOKEN|SECRET|KEY)(_ID)?$", name)
                patch.setenv(name, value)
            config = load_config()
        assert (config.store[:5], config.extract.engine) == ("s3://", "vllm")


def test_launcher_file_fits_rays_schema():
    from ray.autoscaler._private.util import prepare_config, validate_config

    config = prepare_config(load("cluster/launcher.yaml"))
    validate_config(copy.deepcopy(config))
    kinds = config["available_node_types"]

    assert config["auth_mode"] == "token"
    assert kinds[config["head_node_type"]]["resources"] == {"CPU": 0}
    assert kinds["a100"]["min_workers"] == 0
    assert config["head_setup_commands"] == config["worker_setup_commands"] == []
    assert "--dashboard-host=127.0.0.1" in config["head_start_ray_commands"][-1]
    with pytest.raises(jsonschema.ValidationError, match="idle_timeout_mins"):
        validate_config(config | {"idle_timeout_mins": 1})


def test_the_image_pins_all_that_raykt_needs():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for need in map(Requirement, project["dependencies"] + project["optional-dependencies"]["vllm"]):
        pinned = PINS.get(need.name.lower())
        assert pinned and pinned in need.specifier, f"{need}: run the command atop cluster/requirements.txt"


def test_the_image_copies_only_what_is_let_in_and_drops_root():
    dockerfile = (ROOT / "cluster/Dockerfile").read_text()
    copied = {
        path for line in re.findall(r"^COPY (.*) \S+$", dockerfile, re.MULTILINE) for path in line.split()
    }
    let_in = re.findall(r"^!(.*)", (ROOT / "cluster/Dockerfile.dockerignore").read_text(), re.MULTILINE)

    assert copied == set(let_in) and all((ROOT / path).exists() for path in copied)
    assert re.findall(r"^USER (.*)", dockerfile, re.MULTILINE) == ["1000"]  # runAsNonRoot needs a number
