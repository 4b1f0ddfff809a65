import shutil
from contextlib import contextmanager

import pytest

from raykt.extract.engines import ENGINES
from tests.cluster.machines import Network
from tests.support.seaweed import Seaweed

pytest.register_assert_rewrite("tests.cluster.started")


@pytest.fixture(scope="package")
def network():
    with Network() as network:
        yield network


@pytest.fixture(scope="package")
def network_s3(network):
    """A SeaweedFS that the network's machines can reach."""
    if not shutil.which("weed"):
        pytest.skip("SeaweedFS (`weed`) is not installed")
    (network.folder / "s3").mkdir()
    server = Seaweed(network.folder / "s3", network.ip).start()
    yield server
    server.stop()


@pytest.fixture(scope="module")
def deployment(network_s3):
    """Every node's environment: a new store, and a small job whose engines each take a GPU."""
    from huggingface_hub import snapshot_download

    model = snapshot_download(
        ENGINES["encoder"].default_model, allow_patterns=["*.json", "vocab.txt", "model.safetensors"]
    )
    with pointed_at(network_s3):
        yield {
            "RAYKT_STORE": network_s3.new_prefix(),
            "RAYKT_EXTRACT__ENGINE": "encoder",
            "RAYKT_EXTRACT__MODEL": model,
            "RAYKT_EXTRACT__GPUS_PER_ACTOR": "1",
            "RAYKT_TRAIN__BACKBONES": "[dkt]",
            "RAYKT_TRAIN__VARIANTS": "[rl]",
            "RAYKT_TRAIN__SPLIT__CROSS_VALIDATE_BELOW_ATTEMPTS": "0",
            "HF_HUB_OFFLINE": "1",
        }


@contextmanager
def pointed_at(server):
    """fsspec keeps its clients, and so the address that each was made with."""
    from s3fs import S3FileSystem

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", server.endpoint)
        S3FileSystem.clear_instance_cache()
        yield
    S3FileSystem.clear_instance_cache()
