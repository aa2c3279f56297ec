"""Run with `pytest` in this folder. The plans are made by hand, so no provider is needed."""

import runpy
from datetime import datetime
from pathlib import Path
from unittest.mock import patch

from madang.policy import UNKNOWN, Change, ChangeWarning, Plan, ProviderConfig, Resource


def check(file, name, *changes, **more):
    """The status, and the addresses of the violations."""
    result = runpy.run_path(Path(__file__).with_name(file))[name].check(Plan(changes, **more))
    return result.status, [violation.address for violation in result.violations]


def machine(name, action="create", before=None, **after):
    return Change(f"aws_instance.{name}", action, before, after or None)


def test_required_tags():
    tagged = machine("tagged", tags={"owner": "web", "cost-center": UNKNOWN})
    others = [machine("old", "delete", {"tags": None}), Change("random_pet.name", "create", after={"length": 2})]
    lacking = [machine("half", tags={"owner": "web"}), machine("bare", tags=None)]
    assert check("required_tags.py", "required_tags", tagged, *others) == ("passed", [])
    assert check("required_tags.py", "required_tags", *lacking) == ("failed", [item.address for item in lacking])
    assert check("required_tags.py", "required_tags", machine("a", tags=UNKNOWN)) == ("undecided", ["aws_instance.a"])


def test_allowed_sizes():
    small, large = machine("small", instance_type="t3.micro"), machine("large", instance_type="m5.4xlarge")
    kept = machine("kept", "update", {"instance_type": "m5.4xlarge"}, instance_type="m5.4xlarge")
    assert check("machine_sizes.py", "allowed_sizes", small, large, kept) == ("failed", [large.address])
    assert check("machine_sizes.py", "allowed_sizes", machine("a", instance_type=UNKNOWN))[0] == "undecided"


def test_no_deletes_in_production():
    changes = [machine("a", "delete"), machine("b", "replace"), machine("c", "update")]
    failed = ("failed", ["aws_instance.a", "aws_instance.b"])
    rule = ("production.py", "no_deletes_in_production")
    assert check(*rule, *changes, workspace="production") == failed
    assert check(*rule, *changes, variables={"environment": "production"}) == failed
    assert check(*rule, *changes, workspace="staging") == ("passed", [])


def test_monthly_cost():
    databases = [Resource(f"aws_db_instance.main[{index}]", {"instance_class": "db.m5.large"}) for index in range(3)]
    machines = [machine(f"web[{index}]", instance_type="t3.medium") for index in range(4)]
    gone = machine("gone", "delete", {"instance_type": "m5.4xlarge"})
    rule = ("monthly_cost.py", "monthly_cost")
    assert check(*rule, *machines[:3], gone, unchanged=databases) == ("passed", [])
    assert check(*rule, *machines, unchanged=databases) == ("failed", [None])
    assert check(*rule, machine("odd", instance_type="z9.huge")) == ("failed", ["aws_instance.odd"])


def vm(name, action="update", warned=False, **after):
    before = {"name": name, "running": True, "restart_on_change": True}
    warnings = [ChangeWarning("Restart needed")] if warned else []
    return Change(f"libvirt_domain.{name}", action, before, before | after, warnings=warnings)


def test_no_restart_in_working_hours():
    harmless = [vm("described"), vm("put_off", warned=True, restart_on_change=False)]
    harmful = [vm("grown", warned=True), vm("stopped", running=False), vm("replaced", "replace")]
    rule = ("working_hours.py", "no_restart_in_working_hours")
    monday_noon, monday_night, sunday_noon = (datetime(2027, 1, *when) for when in ((4, 12), (4, 22), (3, 12)))
    with patch("datetime.datetime") as clock:
        clock.now.return_value = monday_noon
        assert check(*rule, *harmless, *harmful) == ("failed", [item.address for item in harmful])
        for clock.now.return_value in (monday_night, sunday_noon):
            assert check(*rule, *harmful) == ("passed", [])


def test_memory_budget():
    def on(host, *sizes):
        provider = ProviderConfig(host, {"uri": f"qemu+ssh://admin@{host}.example.com/system"})
        return [Resource(f"libvirt_domain.{host}[{gib}]", {"memory": gib << 10}, provider=provider) for gib in sizes]

    rule = ("memory_budget.py", "memory_budget")
    assert check(*rule, unchanged=[*on("gpu1", 256, 128), *on("gpu2", 64, 32)]) == ("passed", [])
    assert check(*rule, unchanged=on("gpu2", 64, 128)) == ("failed", [None])
