"""Feeds damaged files to a reader: `python -m tests.fuzz.fuzzer hcl|state|plan|journal CPU_SECONDS [SEED]`.

What a reader accepts goes on to the commands that use it. Only a hang or an error that is not a diagnostic counts.
"""

import hashlib
import io
import json
import shutil
import signal
import sys
import tempfile
import time
import zipfile
import zlib
from contextlib import suppress
from itertools import count
from pathlib import Path
from random import Random

from madang._base.diagnostics import DiagnosticError, diagnostics_of
from madang._base.limits import RECURSION_LIMIT
from madang._cli.dispatch import run_command
from madang._language.eval.evaluator import evaluate
from madang._language.hcl.files import decode_source, parse_file
from madang._language.hcl.formatting import format_source
from madang._operations.context import OperationContext
from madang._operations.requests import OperationSettings
from madang._plans.plan_file import decode_plan
from madang._render.style import Style
from madang._render.text.diagnostics import format_diagnostics
from madang._state.journal.file import JournalFile
from tests.fuzz.mutations import damage_bytes, damage_data

_HANG_SECONDS = 20
_STATE, _JOURNAL, _PLAN_MEMBER = "terraform.tfstate", "terraform.tfstate.journal", "madang-plan.json"
CONFIGURATION = """
variable "size" { default = 2 }
resource "terraform_data" "a" {
  count            = var.size
  input            = { secret = sensitive("s"), list = [1.5, true], set = toset(["x"]) }
  triggers_replace = var.size
  lifecycle {
    create_before_destroy = true
    postcondition {
      condition     = self.id != ""
      error_message = "No id."
    }
  }
}
resource "terraform_data" "b" {
  for_each = { k = terraform_data.a[0].id }
  input    = each.value
}
output "o" { value = terraform_data.b }
"""


class Hang(BaseException):
    pass


class Silence:
    def __getattr__(self, name):
        return lambda *arguments, **named: None


class Folder:
    """A project whose commands run in this process, with only the built-in provider."""

    def __init__(self, path):
        self.path = path
        self.holding({"main.tf": CONFIGURATION.encode()})

    def holding(self, files):
        for path in self.path.glob("*tfstate*"):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        for name, data in files.items():
            (self.path / name).write_bytes(data)
        return self

    def run(self, name, *words):
        context = OperationContext(OperationSettings(folder=self.path, launch_folder=self.path, environment={}))
        status = run_command(name, words, context, Silence())
        for diagnostic in context.diagnostics:
            assert diagnostic.summary != "Internal error", diagnostic.detail
        return status

    def made(self, file, *words):
        assert self.run(*words) == 0
        return (self.path / file).read_bytes()


def as_json(data):
    return json.dumps(data).encode()


def hcl(folder):
    root = Path(__file__).parents[2]
    paths = sorted(path for part in ("examples", "tests/peers") for path in (root / part).rglob("*.*"))
    kinds = (".tf", ".hcl", ".tfvars", ".tf.json")
    samples = [(path.name, path.read_bytes()) for path in paths if path.name.endswith(kinds) and "/.t" not in str(path)]
    samples += [("a.tf.json", as_json({"a": '${[for x in ["é"] : "%{if true}${x}%{endif}"]}', "b": [{"c": 1e3}]}))] * 20

    def attempt(random):
        name, data = random.choice(samples)
        try:
            source = decode_source(name, damage_bytes(random, data))
            bodies = [parse_file(source)]
            if not name.endswith(".json"):
                format_source(source)
            for body in bodies:
                bodies += [block.body for block in getattr(body, "own_blocks", ())]
                for attribute in (body.attributes() if name.endswith(".json") else body.own_attributes).values():
                    with suppress(DiagnosticError):
                        evaluate(attribute.expression, None)
        except DiagnosticError as problem:
            list(format_diagnostics(problem.diagnostics, Style()))

    return attempt


def state(folder):
    good = folder.made(_STATE, "apply", "-auto-approve")
    commands = [("show",), ("show", "-json"), ("output",), ("state pull",), ("apply", "-auto-approve", "-var=size=1")]

    def attempt(random):
        data = damage_bytes(random, good) if random.random() < 0.3 else as_json(damage_data(random, json.loads(good)))
        folder.holding({_STATE: data}).run(*random.choice(commands))

    return attempt


def plan(folder):
    stored = folder.made(_STATE, "apply", "-auto-approve")
    good = folder.made("p", "plan", "-out=p", "-var=size=3")
    document = json.loads(zipfile.ZipFile(io.BytesIO(good)).read(_PLAN_MEMBER))

    def attempt(random):
        repacked = io.BytesIO()
        with zipfile.ZipFile(repacked, "w") as archive:
            archive.writestr(_PLAN_MEMBER, text := as_json(damage_data(random, document)))
            archive.comment = hashlib.sha256(text).hexdigest().encode()
        # With a digest to match, it is a forgery, which only the reader has to survive.
        with suppress(DiagnosticError):
            decode_plan(repacked.getvalue(), "p")
        data = damage_bytes(random, good) if random.random() < 0.7 else repacked.getvalue()[:-1] + b"?"
        folder.holding({_STATE: stored, "p": data}).run(*random.choice([("show",), ("show", "-json"), ("apply",)]), "p")

    return attempt


def journal(folder):
    stored, kept, close = folder.made(_STATE, "apply", "-auto-approve"), [], JournalFile.close
    JournalFile.close = lambda self: (close(self), self.path.exists() and kept.append(self.path.read_bytes()))
    try:
        folder.made(_STATE, "apply", "-auto-approve", "-var=size=3")
    finally:
        JournalFile.close = close
    header, *lines = max(kept, key=len).splitlines(keepends=True)
    records = [json.loads(line.partition(b" ")[2]) for line in lines]

    def attempt(random):
        some = [
            damage_data(random, item) if random.random() < 0.15 else item for item in records if random.random() < 0.9
        ]
        data = header + b"".join(b"%08x %s\n" % (zlib.crc32(text), text) for text in map(as_json, some))
        data = damage_bytes(random, data) if random.random() < 0.3 else data
        folder.holding({_STATE: stored, _JOURNAL: data}).run(random.choice(["state list", "plan"]))

    return attempt


TARGETS = {target.__name__: target for target in (hcl, state, plan, journal)}


def failures(attempt, seeds):
    def give_up(*_):
        raise Hang

    earlier = signal.signal(signal.SIGVTALRM, give_up)
    try:
        for seed in seeds:
            signal.setitimer(signal.ITIMER_VIRTUAL, _HANG_SECONDS)
            try:
                attempt(Random(seed))
            except Hang:
                yield seed, "hang"
            except Exception as problem:
                yield seed, str(problem) if isinstance(problem, AssertionError) else diagnostics_of(problem)[0].detail
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, earlier)


def main(target, seconds, first="0"):
    sys.setrecursionlimit(RECURSION_LIMIT)
    numbers, seen = count(int(first)), set()
    seeds = iter(lambda: next(numbers) if time.process_time() < float(seconds) else None, None)
    with tempfile.TemporaryDirectory() as scratch:
        for seed, what in failures(TARGETS[target](Folder(Path(scratch))), seeds):
            if what not in seen:
                print(f"{target} {seed}: {what}", flush=True)
            seen.add(what)
    print(f"{target}: {next(numbers) - int(first):,} files, {len(seen)} kinds of failure")
    return bool(seen)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
