"""A state that a release wrote, with every resource type, opens and can be used."""

import pytest

from tests.providers.hypervisors.libvirt import released
from tests.providers.hypervisors.libvirt.projects import MIB


@pytest.fixture
def vm(real, daemon):
    released.restore_project(real)
    return released.restore_host(daemon)


def kept(old, new):
    """Whether every value is still there. An object may have more attributes, and no block may be an empty list."""
    if isinstance(old, dict):
        return all(kept(value, new[name]) for name, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(kept, old, new))
    return old == new or (old, new) == (None, [])


def test_it_plans_no_change_and_keeps_every_value(real, vm):
    before, run, text = real.objects(), vm.ID(), vm.XMLDesc()
    for flags in (["-refresh=false"], []):
        said = real.said("plan", "-detailed-exitcode", *flags)
        assert "No changes." in said and "Warning" not in said
    real.apply()
    real.assert_settled()
    assert [at for at, item in before.items() if not kept(item["attributes"], real.attributes(at))] == []
    assert len(before) == 8 and (vm.connect().lookupByName("kept").ID(), vm.XMLDesc()) == (run, text)


@pytest.mark.parametrize("flags", [[], ["-refresh=false"]])
def test_it_is_updated(real, daemon, vm, flags):
    run = vm.ID()
    assert "0 added, 1 changed, 0 destroyed" in real.set(size=16 * MIB).applied(*flags)
    assert (daemon.api.lookupByName("kept").ID(), vm.blockInfo("vda")[0]) == (run, 16 * MIB)
    assert "0 added, 1 changed, 0 destroyed" in real.set(memory=96).applied(*flags)
    assert vm.isActive() and vm.maxMemory() == 96 << 10
    real.assert_settled()


@pytest.mark.parametrize("flags", [[], ["-refresh=false"]])
def test_it_is_destroyed(real, daemon, vm, flags):
    assert "8 destroyed" in real.applied("-destroy", *flags)
    assert daemon.contents() == [] and not daemon.file(released.POOL).exists()
