"""Programs that a provider runs see the user's TMPDIR and can ask on the terminal, but do not hear Ctrl-C."""

import json
import os
import select
import signal
import subprocess
import termios
from pathlib import Path

import pytest

from tests.support import toolchain
from tests.support.terminal import Session
from tests.support.waiting import is_running, wait_until

pytestmark = pytest.mark.wide

ASK = "printf 'Code? ' > /dev/tty; read code < /dev/tty"
# Waits for the file "go". The provider kills its own child when it is told to stop, so this is that child's child.
LISTEN = """sh -c 'trap "touch heard" INT TERM; echo $$ > pid; until [ -e go ]; do sleep 0.05; done; touch ended'"""


def program(script, name="a", more=""):
    """A data source that runs the script, and an output of its variable `code`."""
    words = json.dumps(["sh", "-c", script + """; printf '{"code": "%s"}' "$code" """]).replace("${", "$${")
    return (
        f'data "external" "{name}" {{\n program = {words}\n{more}\n}}\n'
        f'output "{name}" {{ value = data.external.{name}.result.code }}\n'
    )


@pytest.mark.parametrize("folder", [None, "/tmp/", "x" * 120])
def test_a_program_sees_the_users_tmpdir(madang, folder):
    madang.write(program("code=${TMPDIR-unset}")).init()
    madang.run("apply", "-auto-approve", env={"TMPDIR": folder} if folder else {})
    assert madang.outputs() == {"a": folder or "unset"}


def test_a_program_asks_and_then_madang_does(madang):
    with Session(madang.write(program(ASK)).init(), "madang", "apply") as session:
        session.expect("Code? ").type("1234\n").expect("Enter a value: ").type("yes\n")
        assert session.status() == 0
    assert madang.outputs() == {"a": "1234"}


def test_two_providers_take_turns(madang):
    second = 'provider "external" { alias = "b" }\n' + program(ASK, "b", "provider = external.b")
    with Session(madang.write(program(ASK) + second).init(), "madang", "apply", "-auto-approve") as session:
        session.expect("Code? ").expect("Code? ").type("first\nsecond\n")
        assert session.status() == 0
    assert sorted(madang.outputs().values()) == ["first", "second"]


def test_openssh_asks_for_a_passphrase_without_echo(madang):
    keygen = toolchain.ROOT / "openssh/bin/ssh-keygen"
    subprocess.run([keygen, "-q", "-t", "ed25519", "-N", "quince-4410", "-f", madang.folder / "key"], check=True)
    madang.write(program(f"code=$({keygen} -y -f key)")).init()
    with Session(madang, "madang", "apply", "-auto-approve") as session:
        session.expect("Enter passphrase").expect(": ").type("quince-4410\n")
        assert session.status() == 0 and "quince" not in session.text
    assert madang.outputs() == {"a": madang.read("key.pub").strip()}


def test_the_live_view_does_not_erase_a_question(madang):
    late = 'resource "terraform_data" "first" {}\n' + program(ASK, more="depends_on = [terraform_data.first]")
    with Session(madang.write(late).init(), "madang", "apply", "-auto-approve") as session:
        session.expect("Code? ").wait_for_the_terminal(lent=True)
        while select.select([session.terminal], [], [], 1)[0]:  # The view is drawn four times a second, or never.
            assert session.expect("\n").text.count("done,") < 100
        assert session.type("1234\n").status() == 0
    assert madang.outputs() == {"a": "1234"}


@pytest.mark.parametrize("asks", [False, True])
def test_ctrl_c_reaches_only_madang(madang, asks):
    madang.write(program(f"{ASK}; {LISTEN}" if asks else LISTEN)).init()
    with Session(madang, "madang", "plan") as session:
        if asks:
            session.expect("Code? ").wait_for_the_terminal(lent=True).type("1234\n")
        wait_until((madang.folder / "pid").exists)
        session.wait_for_the_terminal(lent=False).type("\x03").expect("Stopping.")
        madang.write("", "go")
        assert session.status() == 1
    wait_until((madang.folder / "ended").exists)
    assert not (madang.folder / "heard").exists()


def test_ctrl_c_at_a_question_stops_madang_and_leaves_the_terminal_as_it_was(madang):
    with Session(madang.write(program(f"stty -echo < /dev/tty; {ASK}")).init(), "madang", "plan") as session:
        session.expect("Code? ").wait_for_the_terminal(lent=True).type("\x03")
        assert session.status() == 1
        # The program gets the signal first, and its failure may end the plan before there is anything to stop.
        assert "Stopping." in session.text or "Interrupted" in session.text
        assert termios.tcgetattr(session.terminal)[3] & termios.ECHO


def test_ctrl_z_at_a_question_suspends_the_job_and_fg_goes_on(madang):
    with Session(madang.write(program(f"echo $$ > asking; {ASK}")).init(), "bash", "--norc", "-i") as session:
        session.expect("shell> ").type("sh -c 'echo $$ > job; exec madang apply -auto-approve'\n").expect("Code? ")
        wait_until(lambda: os.tcgetpgrp(session.terminal) != int(madang.read("job")))
        session.type("\x1a").expect("Stopped").expect("shell> ")
        # Until it has stopped too, the program could read what is typed for the shell.
        wait_until(lambda: ") T " in Path(f"/proc/{int(madang.read('asking'))}/stat").read_text())
        session.type("fg\n").expect("exec madang")
        session.type("1234\n").expect("Apply complete").expect("shell> ")
    assert madang.outputs() == {"a": "1234"}


def test_a_question_fails_where_nobody_can_answer(madang):
    with madang.write(program(f"set -e; {ASK}")).init().start("plan", start_new_session=True) as run:
        assert "/dev/tty" in run.communicate(timeout=60)[1] and run.returncode == 1


def test_on_a_terminal_too_a_provider_and_its_programs_die_with_madang(madang):
    with Session(
        madang.write(program(f"trap '' HUP; echo $PPID > provider; {LISTEN}")).init(), "madang", "plan"
    ) as run:
        wait_until(lambda: (madang.folder / "pid").exists() and madang.read("pid"))
        run.process.send_signal(signal.SIGKILL)
        wait_until(lambda: not any(is_running(int(madang.read(name))) for name in ("provider", "pid")))
