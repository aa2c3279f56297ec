"""Two root modules, for `state mv -to`: `old` has applied a module, and its block has since gone to `new`."""

import json
import signal
import sys
from pathlib import Path

from tests.support.engines import Engine

MODULE = """
resource "terraform_data" "net" { input = "10.0.0.0/16" }
resource "terraform_data" "vm" {
  count = 2
  input = terraform_data.net.id
}
"""
CALL = 'module "app" { source = "../app" }\n'
STAYS = 'resource "terraform_data" "stays" {}\n'
OWN = 'resource "terraform_data" "own" {}\n'
MOVED = {f"module.app.terraform_data.{name}" for name in ("net", "vm[0]", "vm[1]")}
MOVE = ("state", "mv", "-no-color", "-to=../new", "module.app")


def two_roots(folder, environment, backends=("", ""), *, is_new_applied=True):
    old, new = (Engine("madang", folder / name, dict(environment)) for name in ("old", "new"))
    old.write(MODULE, "../app/main.tf").write(backends[0], "backend.tf").write(CALL + STAYS).init().apply()
    new.write(backends[1], "backend.tf").write(CALL + OWN).init()
    if is_new_applied:
        new.apply("-target=terraform_data.own")
    return old.write(STAYS), new


def beside(engine, program):
    return Engine(program, engine.folder, engine.environment)


def dies(engine, kind, number, *words):
    """Whether the command got as far as its death. See dying.py."""
    result = beside(engine, sys.executable).attempt(
        "-P", Path(__file__).with_name("dying.py"), kind, str(number), *words
    )
    assert result.returncode in (0, -signal.SIGKILL), result.stderr
    return bool(result.returncode)


def ids_in(state):
    """Each object's id by its address, from a state's JSON data."""
    return {
        ".".join(filter(None, (block.get("module"), block["type"], block["name"])))
        + (f"[{json.dumps(item['index_key'])}]" if "index_key" in item else ""): item["attributes"]["id"]
        for block in (state or {}).get("resources", ())
        for item in block["instances"]
    }


def record_in(state):
    return (state or {}).get("madang", {}).get("transfer")


def read_by_tofu(engine):
    return ids_in(json.loads(beside(engine, "tofu").run("state", "pull").stdout or "{}"))
