import os
import re
import shutil

import pytest
from hypothesis import settings

from raykt import cluster
from raykt.store import Location
from tests.support.environment import PUBLIC_DATA, keep_local
from tests.support.seaweed import Seaweed

keep_local()
settings.register_profile("raykt", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("raykt")

# CI has every real part but a GPU. Data beside the checkout is no part of the project.
EXCUSED_SKIPS = re.compile(r"GPU|CUDA|beside the checkout|\.\./shared")


def _fail_skip_in_ci(report):
    if (
        os.environ.get("CI", "").lower() in ("true", "1")
        and report.skipped
        and not hasattr(report, "wasxfail")
    ):
        *_, reason = report.longrepr
        if not EXCUSED_SKIPS.search(reason):
            report.outcome, report.longrepr = "failed", f"In CI, no real part may be missing. {reason}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _fail_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return _fail_skip_in_ci((yield))


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    """One SeaweedFS for all tests. Ray workers find it only if their Ray starts after it."""
    if not shutil.which("weed"):
        pytest.skip("SeaweedFS (`weed`) is not installed")
    server = Seaweed(tmp_path_factory.mktemp("seaweed")).start()
    os.environ["AWS_ENDPOINT_URL"] = server.endpoint
    yield server
    server.stop()


@pytest.fixture(params=["folder", "s3"])
def store(request, tmp_path):
    """An empty store of each kind."""
    if request.param == "s3":
        return Location.of(request.getfixturevalue("s3").new_prefix())
    return Location.of(tmp_path / "store")


@pytest.fixture(scope="module")
def ray_session():
    """Lets a module's tests share the private Ray that the first of them starts."""
    with cluster.session():
        yield


@pytest.fixture
def public_data():
    if not PUBLIC_DATA.is_dir():
        pytest.skip("the public data sets are not beside the checkout")
    return PUBLIC_DATA
