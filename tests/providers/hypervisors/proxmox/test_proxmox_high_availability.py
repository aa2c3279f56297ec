"""hastate and hagroup, with version 8's groups and version 9's rules."""

import pytest


@pytest.mark.parametrize("pve", [8, 9], indirect=True)
def test_a_vm_joins_ha_changes_its_state_and_group_and_leaves(project, pve):
    pve.ha_groups |= {"fast", "slow"}
    for vmid, rule in ((300, "ha-group-fast"), (301, "slow")):
        pve.add_vm(vmid, f"other{vmid}").ha = {"state": "stopped"}
        pve.ha_rules[rule] = {f"vm:{vmid}"}

    def seen():
        vm, rules = (
            pve.vms[200],
            [name.removeprefix("ha-group-") for name, it in pve.ha_rules.items() if "vm:200" in it],
        )
        return (
            vm.running,
            vm.ha and vm.ha["state"],
            (vm.ha or {}).get("group") if pve.version == 8 else "".join(rules) or None,
        )

    project.vm(hastate='"started"', hagroup='"fast"').apply()
    assert seen() == (True, "started", "fast")
    project.vm(hastate='"enabled"', hagroup='"fast"').assert_settled()
    project.vm(hastate='"disabled"', hagroup='"slow"').apply()
    assert seen() == (False, "disabled", "slow")
    pve.vms[200].ha = None
    project.vm(hastate='"started"', hagroup='"slow"').apply()
    assert seen() == (True, "started", "slow")
    project.vm(hastate='"ignored"', cores=2).apply()
    assert seen() == (True, "ignored", None) and pve.vms[200].config["cores"] == "2"
    project.vm(cores=2).apply()
    assert seen() == (True, None, None)
    pve.vms[200].ha = {"state": "ignored"}
    project.apply("-destroy")
    assert 200 not in pve.vms and all(pve.ha_rules.values())


def test_a_rule_outlives_the_replacement_of_its_only_vm(project, pve):
    project.vm().apply()
    pve.vms[200].ha, pve.ha_rules["pinned"] = {"state": "started"}, {"vm:200"}
    project.vm(hastate='"started"', hagroup='"pinned"').apply()
    project.vm(hastate='"started"', hagroup='"pinned"', vmid=201).apply()
    assert pve.ha_rules == {"pinned": {"vm:201"}} and pve.vms[201].under_ha
    assert "the last of its HA rule" in project.vm(hastate='"started"', vmid=201).applied(status=1)
