"""The same configuration under madang and OpenTofu, on the same sshd."""

import json
import os
import re
import signal

import pytest

from tests.support.ports import free_port
from tests.support.waiting import is_running, wait_until

pytestmark = pytest.mark.wide


def resource(*parts, name="a"):
    return f'resource "terraform_data" "{name}" {{\n' + "\n".join(parts) + "\n}\n"


def provisioner(kind, *lines):
    return f'provisioner "{kind}" {{\n' + "\n".join(lines) + "\n}"


def progress(result):
    return re.findall(r"(?m)^terraform_data\.a(?: \(|: Provisioning).*", result.stdout)


def tree(folder):
    return {
        str(path.relative_to(folder)): (path.stat().st_mode, path.is_file() and path.read_bytes())
        for path in folder.rglob("*")
    }


def test_uploads_scripts_and_their_progress(twins, ssh_host, connection):
    found = []
    for engine in twins.both:
        remote = ssh_host.workspace()
        engine.write("one\r\n", "tree/a b").write(b"\0\xff", "tree/deep/er/.b").write("", "tree/empty")
        (engine.folder / "tree/link").symlink_to("deep")
        engine.write("echo first", "1.sh").write("#!/bin/sh\necho second", "2.sh")
        uploads = {"": "tree", "/in": "tree/", "/renamed": "tree", "/c d": "tree/a b"}
        route = connection(bastion_host="127.0.0.1", bastion_host_key=ssh_host.key("host.pub"))
        engine.write(
            resource(
                connection(host_key=ssh_host.key("host.pub")),
                provisioner("remote-exec", f'inline = ["mkdir {remote}/in", "false", "echo $TERM; stty size >&2"]'),
                *(provisioner("file", f'source = "{s}"', f'destination = "{remote}{d}"') for d, s in uploads.items()),
                provisioner("file", 'content = "é"', f'destination = "{remote}/text"'),
                provisioner("remote-exec", 'scripts = ["1.sh", "2.sh"]', route),
                provisioner("remote-exec", 'script = "1.sh"', "when = destroy"),
                provisioner("remote-exec", 'inline = ["exit 3"]'),
            )
        )
        result = engine.apply(status=1)
        assert "status 3" in " ".join(result.stderr.split()) and "DeprecationWarning" not in result.stderr
        assert engine.objects()["terraform_data.a"]["status"] == "tainted"
        found.append((progress(result), tree(remote)))
    for ours, theirs in zip(*found, strict=True):
        assert ours == theirs
    assert "terraform_data.a (remote-exec): second" in found[0][0] and "in/link/er/.b" in found[0][1]


def test_local_exec(twins):
    twins.write("#!/bin/sh\necho got $1", "sub/run")
    for engine in twins.both:
        (engine.folder / "sub/run").chmod(0o755)
    blocks = [
        ['command = "echo shown"', "quiet = true"],
        ["command = " + json.dumps("true 'é\t\x01\x7f\xa0\u200b\a\\\"'")],
        ['command = "x"', 'interpreter = ["./run"]', 'working_dir = "sub"'],
        ['command = "echo $PATH$N"', 'interpreter = ["sh", "-c"]', 'environment = { PATH = "/none", N = 1, Z = null }'],
        ['command = "(sleep 0.2; echo late) & exit 3"', "on_failure = continue"],
        ['command = "echo ${var.e}"'],
        ['command = "echo ${sensitive("hunter")}2; exit 1"'],
    ]
    variable = 'variable "e" {\nephemeral = true\ndefault = "hunter2"\n}\n'
    twins.write(variable + resource(*(provisioner("local-exec", *lines) for lines in blocks)))
    ours, theirs = twins.refuse("apply", "-auto-approve", "-no-color", error="exited with status 1")
    assert progress(ours) == progress(theirs) != []
    assert "hunter2" not in ours.stdout + ours.stderr
    twins.same_state()


def test_the_same_argument_mistakes_show_at_validate(twins):
    blocks = [
        ["remote-exec"],
        ["remote-exec", 'inline = ["a"]', 'script = "b"'],
        ["remote-exec", "inline = null", 'script = "b"'],
        ["file", 'destination = "a"'],
        ["file", 'destination = "a"', 'source = "b"', "content = self.id"],
        ["file", 'destination = "a"', "content = self.id"],
    ]
    twins.write("".join(resource(provisioner(*lines), name=f"r{index}") for index, lines in enumerate(blocks)))
    ours, theirs = (json.loads(done.stdout) for done in twins.refuse("validate", "-json", error="Set exactly one of"))
    assert {item["snippet"]["context"][-3:-1] for item in ours["diagnostics"]} == {"r0", "r1", "r3", "r4"}
    assert ours["error_count"] == theirs["error_count"] == 4


def test_a_missing_connection_fails_at_apply(twins):
    twins.write(resource(provisioner("remote-exec", 'inline = ["true"]')))
    twins.refuse("apply", "-auto-approve", "-no-color", error="needs a connection block")
    twins.same_state()


def test_validate_warns_of_winrm_and_of_a_timeout_without_a_unit(madang, connection):
    madang.write(resource(connection(type="winrm", timeout=60), provisioner("remote-exec", 'inline = ["true"]')))
    found = json.loads(madang.run("validate", "-json").stdout)["diagnostics"]
    assert {item["summary"] for item in found} == {"This provisioner cannot run", "Connection timeout is ignored"}


def test_sensitive_settings_are_not_shown(madang):
    settings = f'host = sensitive("127.0.0.1")\nuser = sensitive("hunter2")\nport = {free_port()}\ntimeout = "1s"'
    madang.write(resource(provisioner("remote-exec", 'inline = ["true"]', f"connection {{\n{settings}\n}}")))
    result = madang.apply(status=1)
    assert "connection refused" in " ".join(result.stderr.split())
    assert not re.search(r"hunter2|127\.0\.0\.1", result.stdout + result.stderr)


def interrupt(engine, ready):
    with engine.start("apply", "-auto-approve", "-no-color") as process:
        try:
            wait_until(ready)
            process.send_signal(signal.SIGINT)
            _, errors = process.communicate(timeout=30)
        finally:
            process.kill()
    assert process.returncode == 1 and "Traceback" not in errors, errors
    assert {item["status"] for item in engine.objects().values()} == {"tainted"}


def test_an_interrupt_ends_a_script_and_a_wait_for_a_machine(madang, connection, remote):
    script = f'inline = ["trap \'touch {remote}/ended; exit\' HUP", "touch {remote}/began", "sleep 90 & wait"]'
    waiting = resource(connection(port=free_port(), timeout="90s"), provisioner("remote-exec", script), name="b")
    madang.write(resource(connection(), provisioner("remote-exec", script)) + waiting)
    interrupt(madang, (remote / "began").exists)
    wait_until((remote / "ended").exists)


@pytest.mark.parametrize("side", ["ours", "theirs"])
def test_an_interrupt_ends_a_local_command_but_not_its_children(twins, side):
    engine = getattr(twins, side)
    engine.write(resource(provisioner("local-exec", 'command = "sleep 90 & echo $$ $! > new; mv new pids; wait"')))
    interrupt(engine, (engine.folder / "pids").exists)
    shell, child = map(int, engine.read("pids").split())
    os.kill(child, signal.SIGKILL)
    wait_until(lambda: not is_running(shell), seconds=5)
