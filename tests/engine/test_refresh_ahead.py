"""Objects are read before their turn, and that changes neither the plan nor what is read."""

import json
import os
import random
from itertools import accumulate

import pytest

from madang._engine.plan.refresh_ahead import RefreshAhead
from tests.support.python_providers import requiring
from tests.support.shelf import item

CHAIN = item("a") + item("b", "shelf_item.a.text") + item("c", "shelf_item.b.text")


def most_at_once(calls):
    return max(accumulate(1 if call.startswith("read") else -1 for call in calls))


def test_a_chain_is_read_at_once_within_the_parallelism(shelf):
    shelf.set_up(CHAIN).apply()
    assert [most_at_once(shelf.calls("plan", f"-parallelism={limit}")) for limit in (1, 2, 10)] == [1, 2, 3]


def test_what_most_others_wait_for_is_read_first(shelf):
    shelf.set_up(item("aa_alone") + CHAIN).apply()
    assert shelf.reads("plan", "-parallelism=1")[:2] == ["a", "b"]


def test_what_lies_behind_a_failure_is_not_reported(shelf):
    shelf.set_up(CHAIN).apply()
    shelf.write("broken", "a.item").write("broken", "c.item").calls("plan", status=1)
    assert "a is broken" in shelf.said and "shelf_item.c" not in shelf.said
    assert "c" not in shelf.reads("plan", "-parallelism=1", status=1)


def test_a_read_waits_for_a_data_source_in_depends_on(shelf, tmp_path):
    (tmp_path / "other.tfstate").write_text('{"version": 4, "lineage": "a", "serial": 1}')
    gate = 'data "terraform_remote_state" "gate" {\n backend = "local"\n config = { path = "../other.tfstate" }\n'
    behind = item("b", more="depends_on = [data.terraform_remote_state.gate]")
    shelf.set_up(item("a") + gate + "depends_on = [shelf_item.a]\n}\n" + behind).apply()
    assert shelf.calls("plan") == ["read a", "answer a", "read b", "answer b"]


def test_a_read_waits_for_the_data_sources_of_a_module_in_depends_on(shelf):
    tunnel = 'data "shelf_tunnel" "t" { after = var.after }\nvariable "after" {}\n' + requiring("shelf")
    call = 'module "gate" {\n source = "./gate"\n after = shelf_item.a.text\n}\n'
    shelf.write(tunnel, "gate/main.tf").set_up(item("a") + call + item("b", more="depends_on = [module.gate]")).apply()
    assert shelf.calls("plan") == ["read a", "answer a", "tunnel", "read b", "answer b"]


def configuration(chance, names):
    blocks = []
    for place, name in enumerate(names):
        needed = chance.sample(names[:place], min(place, chance.randint(0, 2)))
        text = 'join("", flatten([{}]))'.format(
            ", ".join([f'"{name}"', *(f"shelf_item.{at}[*].text" for at in needed)])
        )
        count = f"count = {chance.randint(0, 3)}"
        if needed and chance.random() < 0.1:
            count = f"count = length(terraform_data.{name}.id) % 2 + 1"
            blocks.append(f'resource "terraform_data" "{name}" {{ triggers_replace = {chance.random()} }}\n')
        blocks.append(item(name, f"substr(md5({text}), 0, 4)", count, own_name=f'"{name}${{count.index}}"'))
    return "".join(blocks)


@pytest.mark.wide
@pytest.mark.parametrize("seed", range(int(os.environ.get("MADANG_SEEDS", "12"))))
def test_random_configurations_with_drift(shelf, monkeypatch, seed):
    chance, names = random.Random(seed), [f"n{number}" for number in range(9)]
    shelf.set_up(configuration(chance, names)).apply("-converge")
    for file in sorted(shelf.folder.glob("*.item")):
        chance.choice([file.unlink, lambda file=file: file.write_text("drift"), str, str])()
    gone, renamed, *kept = chance.sample(names, len(names))
    edits = (
        f"removed {{\n from = shelf_item.{gone}\n lifecycle {{ destroy = {chance.choice(['true', 'false'])} }}\n}}\n"
    )
    edits += f"moved {{\n from = shelf_item.{renamed}\n to = shelf_item.new\n}}\n"
    edits += 'import {\n to = shelf_item.found\n id = "found"\n}\n' + item(
        "found", f'"${{length(shelf_item.{kept[0]})}}"'
    )
    shelf.write("", "found.item").write(configuration(chance, [*kept, "new"]) + edits)
    one, other = (f"shelf_item.{name}" for name in chance.sample(kept, 2))
    moves = ["-target=shelf_item.new", f"-target=shelf_item.{renamed}"]
    choices = [[], ["-converge"], ["-destroy"], ["-refresh-only"], [f"-exclude={one}"], [f"-exclude={one}[0]"]]
    choices += [[f"-target={one}", *moves], [f"-target={other}[1]", *moves]]

    def planned(flags):
        shelf.write("", "calls")
        done = shelf.attempt("plan", "-out=p", "-no-color", f"-parallelism={seed % 4 + 1}", *flags)
        if done.returncode:
            return sorted(line for line in done.stderr.splitlines() if line.startswith("Error"))
        reads = sorted(call for call in shelf.read("calls").splitlines() if call.startswith("read"))
        return reads, json.loads(shelf.run("show", "-json", "p").stdout) | {"timestamp": None}

    ahead = list(map(planned, choices))
    monkeypatch.setattr(RefreshAhead, "vertices", lambda _: {})
    assert ahead == list(map(planned, choices))
    assert any(isinstance(result, tuple) for result in ahead)
