"""Each folder under scenarios/ is played by madang and by a peer, one line of its steps.sh at a time.

$TF is the engine under test, $TG its Terragrunt and $PEER the peer. Exit statuses must agree, and so must
standard output where the line starts with "= ". "# reference: terraform" picks that peer; with
"# reference: none" madang plays alone.

A line fails if and only if "# error: TEXT" stands above it, and then madang must say that text.
"""

import json
import re
import shutil
import subprocess
from itertools import pairwise
from pathlib import Path

import pytest

from tests.support.engines import assert_fails_with, is_failure

ERROR = "# error: "
SCENARIOS = sorted(path.parent for path in Path(__file__).parent.glob("scenarios/*/steps.sh"))


def steps_of(scenario):
    """Each line to run, with the error that is expected of it."""
    lines = (scenario / "steps.sh").read_text().splitlines()
    for above, line in pairwise(["", *lines]):
        if line.strip() and not line.startswith("#"):
            yield line, above.removeprefix(ERROR) if above.startswith(ERROR) else None


def player(scenario, folder, environment):
    folder = shutil.copytree(scenario, folder / scenario.name)

    def play(line):
        command = ["bash", "-o", "pipefail", "-c", line.removeprefix("= ")]
        return subprocess.run(
            command, cwd=folder, env=environment, input="", capture_output=True, errors="replace", timeout=180
        )

    return play


def canonical(text):
    try:
        return json.loads(text)
    except ValueError:
        return text


QUICK = ("core-handover", "core-saved-and-stale-plans", "core-sensitive-flow")


@pytest.mark.parametrize(
    "scenario",
    [pytest.param(path, id=path.name, marks=() if path.name in QUICK else pytest.mark.wide) for path in SCENARIOS],
)
def test_scenario(scenario, peer_env, tmp_path):
    named = re.search(r"^# reference: (\w+)", (scenario / "steps.sh").read_text(), re.MULTILINE)
    peer = named[1] if named else "tofu"
    environment = peer_env | {"PEER": "tofu" if peer == "none" else peer}
    ours = player(scenario, tmp_path / "madang", environment | {"TF": "madang", "TG": "madang"})
    theirs = player(scenario, tmp_path / "peer", environment | {"TF": peer, "TG": "terragrunt", "TG_TF_PATH": peer})
    for line, error in steps_of(scenario):
        got, want = ours(line), None if peer == "none" else theirs(line)
        told = f"{line}\n{got.stderr}"
        assert not re.search(r"Traceback \(most|Internal error", got.stdout + got.stderr), told
        assert got.returncode == (want.returncode if want else 1 if error else 0), told
        if is_failure(got.returncode, line):
            assert_fails_with(error, got, want)
        else:
            assert not error, f"This was meant to fail: {line}"
        if want and line.startswith("= "):
            assert canonical(got.stdout) == canonical(want.stdout), line
