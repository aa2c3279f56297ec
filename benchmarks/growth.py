"""How madang's time and memory grow with ten times the work: `python -m benchmarks.growth [ROW...]`."""

import sys
import tempfile
from pathlib import Path

from benchmarks import growth_workloads, workloads
from benchmarks.measuring import Bench

ROWS = {
    "plan": ("resources planned", workloads.planned, 1000),
    "plan-large": ("resources planned", workloads.planned, 10_000),
    "create": ("resources created", workloads.created, 1000),
    "module-instances": ("module instances", workloads.modules, 200),
    "module-blocks": ("module blocks", workloads.module_blocks, 200),
    "units": ("units", workloads.stack, 30),
    "set": ("set elements", workloads.set_elements, 2000),
    "file": ("blocks in a file", workloads.long_file, 5000),
    "moved": ("`moved` blocks", growth_workloads.moved, 500),
    "removed": ("`removed` blocks", growth_workloads.removed, 500),
    "triggers": ("objects with `replace_triggered_by` on as many", growth_workloads.triggered, 500),
    "targets": ("`-target` flags, with as many users left out", growth_workloads.targeted, 200),
    "module-targets": ("module instances named for a destroy", growth_workloads.destroyed_modules, 200),
    "outputs": ("outputs from the same blocks, destroyed", growth_workloads.outputs, 200),
    "secrets": ("secrets from another state", growth_workloads.borrowed_secrets, 500),
    "typos": ("misspelt references", growth_workloads.typos, 300),
    "chain": ("blocks in one chain, destroyed", growth_workloads.chain, 50),
}


def measure(workload):
    with tempfile.TemporaryDirectory() as scratch:
        return Bench("madang", workload, Path(scratch)).measure()


def growth(small, large, unit, digits=0):
    return f"{small:.{digits}f} to {large:.{digits}f} {unit} ({large / small:.1f}x)" if small else ""


def main(names):
    if unknown := set(names) - ROWS.keys():
        sys.exit(f"There is no row {min(unknown)}. The rows are {', '.join(ROWS)}.")
    print("| Row | From | Processor time | madang's memory | Providers' memory |\n|---|---|---|---|---|")
    for name in names or ROWS:
        what, make, size = ROWS[name]
        small, large = measure(make(size)), measure(make(size * 10))
        cells = [
            growth(small.processor_seconds, large.processor_seconds, "s", digits=1),
            growth(small.engine_megabytes, large.engine_megabytes, "MB"),
            growth(small.provider_megabytes, large.provider_megabytes, "MB"),
        ]
        print(f"| {name} | {size:,} {what} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
