"""Seeded random module trees, edited and applied again and again, beside OpenTofu.

Set MADANG_SEEDS to try more than the few that run by default.
"""

import os
import random

import pytest

MODULES = {"": ["m", "n"], "m": ["k"], "n": [], "m/k": []}
NAMES = "abcd"


class Author:
    """Each block has a seed of its own, so that an edit changes some blocks and leaves the others."""

    def __init__(self, seed):
        self.generator = random.Random(seed)
        self.seeds = {}

    def edit(self):
        for key in self.seeds:
            if self.generator.random() < 0.25:
                self.seeds[key] = self.generator.random()

    def dice(self, *key):
        return random.Random(self.seeds.setdefault(key, self.generator.random()))

    def module(self, folder):
        usable, waitable = ["var.v"], []
        text = 'variable "v" { default = "root" }\n'
        for name in sorted([*NAMES, *MODULES[folder]], key=lambda name: "ambkcnd".index(name)):
            dice = self.dice(folder, name)
            if dice.random() < 0.15:
                continue
            repeat, keys = dice.choice(
                [
                    ("", ""),
                    ("", ""),
                    (f"count = {dice.randint(0, 2)}", "count.index"),
                    (f'for_each = toset(["p", "{dice.choice("pq")}"])', "each.key"),
                ]
            )
            value = f"jsonencode([{dice.randint(0, 1)}, {keys or 0}, {', '.join(dice.sample(usable, dice.randint(0, min(2, len(usable)))))}])"
            waits = f"depends_on = [{dice.choice(waitable)}]" if waitable and dice.random() < 0.3 else ""
            if name in NAMES:
                address, field = f"terraform_data.{name}", "output"
                lifecycle = "lifecycle { create_before_destroy = true }" if dice.random() < 0.15 else ""
                forcing = f"triggers_replace = {value}" if dice.random() < 0.4 else ""
                text += f'resource "terraform_data" "{name}" {{\n{repeat}\ninput = md5({value})\n{forcing}\n{waits}\n{lifecycle}\n}}\n'
            else:
                address, field = f"module.{name}", "out"
                text += f'module "{name}" {{\nsource = "./{name}"\n{repeat}\nv = md5({value})\n{waits}\n}}\n'
            usable.append(f"[for item in {address} : item.{field}]" if repeat else f"{address}.{field}")
            waitable.append(address)
        dice = self.dice(folder, "out")
        return text + f'output "out" {{ value = md5(jsonencode({dice.choice(usable)})) }}\n'


@pytest.mark.wide
@pytest.mark.parametrize("seed", range(int(os.environ.get("MADANG_SEEDS", "4"))))
def test_edited_module_trees(twins, seed):
    author = Author(seed)
    for _ in range(3):
        for folder in MODULES:
            twins.write(author.module(folder), f"./{folder}/main.tf")
        twins.init()
        # The peer cannot order some of these changes, and then there is nothing to compare with.
        if "Cycle" in twins.theirs.attempt("plan").stderr:
            twins.ours.apply()
            return
        twins.apply()
        author.edit()
    twins.apply("-destroy")
