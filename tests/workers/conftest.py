import pytest

from tests.state.backends.aws import BUCKET
from tests.state.backends.service import load
from tests.workers.cluster import Team, Temporal


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """S3 is slow to start, so with --dist loadgroup only one of pytest's workers does that."""
    for item in items:
        if "s3_team" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("s3"))


@pytest.fixture(scope="session")
def temporal(tmp_path_factory):
    with Temporal(tmp_path_factory.mktemp("temporal")) as server:
        yield server


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    with load("s3").start(tmp_path_factory.mktemp("s3")) as service:
        yield service


@pytest.fixture
def team(tmp_path, peer_env, temporal):
    """With states on a server in this process and artifacts in a folder, which is the quickest."""
    with load("http").start(tmp_path) as backend, Team(tmp_path, peer_env, temporal, backend) as made:
        yield made


@pytest.fixture
def s3_team(tmp_path, peer_env, temporal, s3):
    """With states and artifacts on S3."""
    with Team(tmp_path, peer_env, temporal, s3, f"s3://{BUCKET}/artifacts/{tmp_path.name}") as made:
        yield made
