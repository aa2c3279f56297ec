import pytest

from tests.support.roots import Tree


@pytest.fixture
def tree(peer_env, tmp_path):
    return Tree("madang", tmp_path / "tree", peer_env)
