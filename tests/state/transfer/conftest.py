import shutil

import pytest

from tests.support import toolchain
from tests.support.engines import Engine
from tests.support.two_roots import two_roots


@pytest.fixture(scope="session")
def applied_roots(run_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("roots")
    two_roots(folder, toolchain.offline_environment(tmp_path_factory.mktemp("home"), run_folder / "cache"))
    return folder


@pytest.fixture
def copy_roots(applied_roots, peer_env, tmp_path_factory):
    def copy():
        folder = shutil.copytree(applied_roots, tmp_path_factory.mktemp("copy") / "tree")
        return [Engine("madang", folder / name, dict(peer_env)) for name in ("old", "new")]

    return copy


@pytest.fixture
def roots(copy_roots):
    """`old` and `new` of two_roots.py, on the local backend."""
    return copy_roots()
