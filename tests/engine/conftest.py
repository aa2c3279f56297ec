import pytest

from tests.support.shelf import Shelf


@pytest.fixture
def shelf(tmp_path):
    return Shelf("madang", tmp_path / "shelf", {"HOME": str(tmp_path)})
