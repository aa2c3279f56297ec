"""Wall time of finding and ordering a repository of plain roots: `python -m benchmarks.roots [ROOTS [RUNS]]`.

Each root has five files and an S3 backend, calls two local modules, and reads the states of up to three others. No two
roots have a file in common, so that no cache of parsed files helps. No state is read.
"""

import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MODULES = 20


def resources(tag: str, count: int) -> str:
    return "".join(
        f'resource "aws_instance" "node_{number}" {{\n  ami           = "ami-{tag}"\n  instance_type = var.size\n'
        f'  tags          = {{ Name = "${{var.name}}-{number}" }}\n}}\n\n'
        for number in range(count)
    )


def root_files(number: int, needed: list[int]) -> dict[str, str]:
    readers = "".join(
        f'data "terraform_remote_state" "r{other}" {{\n  backend = "s3"\n  config = {{\n    bucket = var.bucket\n'
        f'    key    = "${{local.prefix}}/r{other}.tfstate"\n    region = "eu-west-1"\n  }}\n}}\n\n'
        for other in needed
    )
    calls = "".join(
        f'module "m{offset}" {{\n  source = "../../../modules/m{(number + offset) % MODULES}"\n'
        f"  name   = var.name\n  size   = var.size\n}}\n\n"
        for offset in range(2)
    )
    defaults = {"name": f"r{number}", "size": "small", "bucket": "states"}
    return {
        "backend.tf": f'terraform {{\n  backend "s3" {{\n    bucket = "states"\n    key    = "live/r{number}.tfstate"\n'
        f'    region = "eu-west-1"\n  }}\n}}\n\nprovider "aws" {{\n  region = "eu-west-1"\n}}\n',
        "data.tf": f'locals {{\n  prefix = "live"\n}}\n\n{readers}',
        "main.tf": calls + resources(str(number), 10),
        "variables.tf": "".join(
            f'variable "{name}" {{\n  type    = string\n  default = "{value}"\n}}\n\n'
            for name, value in defaults.items()
        ),
        "outputs.tf": f'output "id_{number}" {{\n  value = aws_instance.node_0.id\n}}\n',
    }


def write_repository(top: Path, count: int) -> dict[str, list[str]]:
    """Write the files, and give what each root needs."""
    chance, order = random.Random(1), list(range(count))
    chance.shuffle(order)
    names = {number: f"live/team{number % 25}/r{number}" for number in order}
    needs = {number: chance.sample(order[:place], min(place, 3)) for place, number in enumerate(order)}
    folders = {names[number]: root_files(number, needs[number]) for number in order}
    for number in range(MODULES):
        folders[f"modules/m{number}"] = {"main.tf": f'variable "name" {{}}\nvariable "size" {{}}\n{resources("m", 20)}'}
    for folder, files in folders.items():
        (top / folder).mkdir(parents=True)
        for name, text in files.items():
            (top / folder / name).write_text(text)
    return {names[number]: [names[other] for other in needs[number]] for number in order}


def main(count: int, runs: int) -> None:
    with tempfile.TemporaryDirectory() as top:
        needs, times = write_repository(Path(top), count), []
        for _ in range(runs):
            command, start = [Path(sys.executable).with_name("madang"), "find", "--dag"], time.monotonic()
            listed = subprocess.run(command, cwd=top, env={"HOME": top}, check=True, capture_output=True, text=True)
            times.append(time.monotonic() - start)
            place = {name: at for at, name in enumerate(listed.stdout.split())}
            if place.keys() != needs.keys() or any(place[at] > place[name] for name in needs for at in needs[name]):
                sys.exit("The roots or their order are wrong.")
    print(f"{count} roots: median {statistics.median(times):.1f} s, from {min(times):.1f} to {max(times):.1f} s")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000, int(sys.argv[2]) if sys.argv[2:] else 5)
