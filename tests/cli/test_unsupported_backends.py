"""A backend that madang does not have is refused by name."""

import pytest


@pytest.mark.parametrize("kind", ["cos", "oci", "oss"])
def test_a_backend_of_the_other_engines(kind, madang):
    madang.write(f'terraform {{\n backend "{kind}" {{}}\n}}')
    assert f'madang does not have the "{kind}" backend yet.' in madang.refused("init")


def test_a_misspelt_backend(madang):
    madang.write('terraform {\n backend "counsul" {}\n}')
    assert 'There is no backend "counsul". Did you mean "consul"?' in madang.refused("init")
