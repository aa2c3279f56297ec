"""Signing in with a password."""

import pytest

from madang._providers.proxmox import sign_in
from tests.support.proxmox.users import TICKET_SECONDS

PASSWORD = "pä ss&word=%41"


@pytest.fixture
def project(project, pve, tmp_path):
    pve.passwords["admin@pve"] = PASSWORD
    project.environment |= {"PM_API_TOKEN_ID": "", "PM_USER": "admin@pve", "PM_PASS": PASSWORD}
    project.environment |= {"TF_LOG": "trace", "TF_LOG_PATH": str(tmp_path / "log")}
    return project.vm(count=2, vmid=None, name='"web${count.index}"')


def passwords_sent(pve):
    return [form["password"] for request, form in pve.requests if request == "POST /access/ticket"]


def age_tickets(pve, monkeypatch, seconds):
    """With each request that makes a change."""
    fault_for = pve.fault_for

    def counting(request):
        pve.clock += seconds if request.startswith("POST /nodes") else 0
        return fault_for(request)

    monkeypatch.setattr(pve, "fault_for", counting)


def test_one_code_lasts_for_a_long_run_and_no_secret_is_shown(project, pve, tmp_path, monkeypatch):
    pve.one_time_codes["admin@pve"] = {"424242"}
    texts = [project.refused("plan"), project.refused("plan", env={"PM_OTP": "171717"})]
    assert all("Set pm_otp" in text for text in texts)

    pve.requests.clear()
    monkeypatch.setattr(sign_in, "RENEW_AFTER", 0)
    age_tickets(pve, monkeypatch, TICKET_SECONDS // 3)
    result = project.run("apply", "-auto-approve", "-no-color", env={"PM_OTP": "424242"})
    assert pve.clock > TICKET_SECONDS and sum(vm.running for vm in pve.vms.values()) == 2
    assert passwords_sent(pve).count(PASSWORD) == 1
    texts += [result.stdout, result.stderr, *(it.read_text("latin-1") for it in tmp_path.rglob("*") if it.is_file())]
    secrets = ["424242", "171717", "ss&word", "ss%26word", *(it[-20:-4] for it in pve.tickets), *pve.csrf_tokens]
    assert [secret for secret in secrets if secret in "".join(texts)] == []


def test_a_lost_ticket_is_replaced_and_a_wrong_password_is_tried_once(project, pve, monkeypatch):
    age_tickets(pve, monkeypatch, TICKET_SECONDS)
    project.apply("-parallelism=1")
    assert sum(vm.running for vm in pve.vms.values()) == 2
    pve.requests.clear()
    assert "Check pm_user and pm_password" in project.refused("plan", env={"PM_PASS": "wrong"})
    assert "must name its realm" in project.refused("plan", env={"PM_USER": "admin"})
    assert passwords_sent(pve) == ["wrong"]
