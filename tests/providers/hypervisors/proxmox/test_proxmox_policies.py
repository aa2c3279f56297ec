"""The example policies for VMs, on plans of this provider."""

from tests.support.manual import ROOT


def test_working_hours_and_the_memory_budget(project, pve):
    project.vm().apply()
    for name in ("working_hours.py", "memory_budget.py"):
        text = (ROOT / "examples/policies" / name).read_text()
        project.write(text.replace("datetime.now()", "datetime(2027, 1, 4, 12)"), f"policies/{name}")
    project.vm(tags='"new"').run("plan")
    project.vm(cores=2, automatic_reboot="false").run("plan")
    for arguments in ({"cores": 2}, {"vm_state": '"stopped"'}):
        assert "would interrupt web" in project.vm(**arguments).applied(status=1)
    assert "on pve would have 241 GiB" in project.vm(memory=241 << 10, automatic_reboot="false").applied(status=1)
    assert pve.vms[200].boots == 1 and not pve.vms[200].pending
