"""Wall time of madang beside OpenTofu and Terraform: `python -m benchmarks.peers [RUNS]`.

The engines take turns. Each has a folder and a cache of its own, and one run that is not counted.
"""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from tests.support import toolchain
from tests.support.engines import Engine

FLEET = """
resource "null_resource" "disk" {
  count    = 500
  triggers = { name = format("node-%05d", count.index) }
}
resource "null_resource" "vm" {
  count    = 500
  triggers = { disk = null_resource.disk[count.index].id }
}
"""
AWS = """
provider "aws" {
  region                      = "us-east-1"
  access_key                  = "test"
  secret_key                  = "test"
  skip_credentials_validation = true
  skip_requesting_account_id  = true
  skip_metadata_api_check     = true
}
resource "aws_vpc" "main" { cidr_block = "10.0.0.0/16" }
resource "aws_subnet" "zone" {
  count      = 19
  vpc_id     = aws_vpc.main.id
  cidr_block = cidrsubnet(aws_vpc.main.cidr_block, 8, count.index)
}
"""
PROGRAMS = ("madang", "tofu", "terraform")


def seconds(engine, words, summary):
    if words[0] == "apply":
        for path in engine.folder.glob("terraform.tfstate*"):
            path.unlink()
    started = time.perf_counter()
    output = engine.run(*words, "-input=false", "-no-color").stdout
    elapsed = time.perf_counter() - started
    assert summary in output, output
    return elapsed


def print_row(title, engines, runs, words, summary):
    turns = [[seconds(engine, words, summary) for engine in engines] for _ in range(runs + 1)]
    medians = (statistics.median(column) for column in zip(*turns[1:], strict=True))
    print(f"| {title} | {' | '.join(f'{median:.1f} s' for median in medians)} |", flush=True)


def main(runs):
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)

        def engines(name, text):
            for program in PROGRAMS:
                environment = toolchain.offline_environment(home, home / program / "cache")
                yield Engine(program, home / program / name, environment).write(text).init()

        print(f"Median of {runs} on {os.cpu_count()} cores\n\n| Work | {' | '.join(PROGRAMS)} |\n|---|---|---|---|")
        fleet, aws = list(engines("fleet", FLEET)), list(engines("aws", AWS))
        print_row("Create 1,000 null resources", fleet, runs, ["apply", "-auto-approve"], "1000 added")
        print_row("Plan them again, with no changes", fleet, runs, ["plan"], "No changes.")
        print_row("Plan 20 new AWS resources", aws, runs, ["plan"], "20 to add")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 3)
