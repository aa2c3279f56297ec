"""madang beside OpenTofu and Terraform, under Terragrunt for stacks: `python -m benchmarks.peers [RUNS [NAME...]]`."""

import os
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks import workloads
from benchmarks.measuring import Bench

WORKLOADS = {
    "plan-10": workloads.planned(10),
    "plan-1k": workloads.planned(1000),
    "modules-1k": workloads.modules(200),
    "apply-1k": workloads.created(1000),
    "aws-20": workloads.aws(),
    "stack-30": workloads.stack(30),
    "stack-aws-6": workloads.aws_stack(6),
}
COLUMNS = {
    "madang": ("madang", {}),
    "madang, cold cache": ("madang", {"cold": True}),
    "OpenTofu": ("tofu", {}),
    "OpenTofu, logs off": ("tofu", {"TF_LOG_SDK": "off"}),
    "Terraform": ("terraform", {}),
    "Terraform, logs off": ("terraform", {"TF_LOG_SDK": "off"}),
}


def row(workload, runs):
    with tempfile.TemporaryDirectory() as scratch:
        benches = {name: Bench(name, workload, Path(scratch, name)) for name in ("madang", "tofu", "terraform")}
        benches["madang"].measure()  # to fill its cache; the peers have none
        turns = [[benches[name].measure(**how) for name, how in COLUMNS.values()] for _ in range(runs)]
    medians = [map(statistics.median, zip(*column, strict=True)) for column in zip(*turns, strict=True)]
    return " | ".join(
        f"{seconds:.{2 if seconds < 10 else 1}f} s, {megabytes:.0f} MB" for seconds, megabytes, *_ in medians
    )


def main(runs, names):
    print(
        f"Median of {runs} on {os.cpu_count()} cores\n\n| Work | {' | '.join(COLUMNS)} |\n|---{'|---' * len(COLUMNS)}|"
    )
    for name in names or WORKLOADS:
        print(f"| {name} | {row(WORKLOADS[name], runs)} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 3, sys.argv[2:])
