"""CPU time of work on data, beside OpenTofu: `python -m benchmarks.data [RUNS [WORK...]]`.

Each engine must print the same digest of what it has worked out.
"""

import random
import re
import resource
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.measuring import Bench
from benchmarks.workloads import APPLY, INIT, PLAN, SERVICE, Workload, numbers

ENGINES = {"madang": "madang", "OpenTofu": "tofu"}
HOSTS = """
locals {
  hosts = merge([for name in fileset("hosts", "**/*.{yml,yaml,json}") : yamldecode(file("hosts/${name}"))]...)
  seeds = { for name, host in local.hosts : name => base64gzip(jsonencode(host)) if try(host.retired, false) == false }
}
"""
DISKS = "".join(f"    - name: disk{n}\n      size: {n * 20}\n      tags: [fast, 서울]\n" for n in range(8))
RECORDS = (
    f'locals {{ all = [for i in {numbers(2000)} : {{ name = "n${{i}}", port = i, tags = {{ a = "b", c = [i] }} }}] }}\n'
)


def host(index, kinds=64):
    return f"h{index}:\n  cores: {index % kinds}\n  disks:\n{DISKS}"


def inventory(kinds):
    """Hosts of one kind have the same text to pack, which madang packs only once."""
    files = {f"hosts/rack{i % 40}/h{i}.yaml": host(i, kinds) for i in range(2000)}
    return digest_of("local.seeds", HOSTS, files)


def packed(count, size):
    files = {f"scripts/{i}": script(size, i) for i in range(count)}
    return digest_of(f'[for i in range({count}) : base64gzip(file("scripts/${{i}}"))]', files=files)


def script(size, seed):
    """Text that packs about as well as a shell script does."""
    chance = random.Random(seed)
    words = re.findall(r"\S+", SERVICE + HOSTS) + [f"{chance.getrandbits(24):x}" for _ in range(200)]
    return "".join(" ".join(chance.choices(words, k=6)) + "\n" for _ in range(size // 20))[:size]


def digest_of(expression, blocks="", files=None):
    text = f'{blocks}\noutput "digest" {{ value = sha1(jsonencode({expression})) }}\n'
    return Workload({"main.tf": text} | (files or {}), INIT, f"{PLAN} | grep 'digest = ' | tee ../result", "digest")


def formatted(count):
    files = {f"m{i}/main.tf": (SERVICE + HOSTS).replace(" = ", "=") * 5 for i in range(count)}
    return Workload(files, "true", "$TF fmt -recursive -write=false | sort | tee ../result", "main.tf", count)


def shown(count):
    text = f"""
    resource "terraform_data" "host" {{
      count = {count}
      input = {{ name = "h${{count.index}}", disks = [for n in range(8) : {{ size = n * 20, tags = ["fast"] }}] }}
    }}
    """
    command = "$TF show -json saved | grep -o '\"size\":20' | wc -l | tee ../result"
    prepare = f"{INIT} && {APPLY} && {PLAN} -out=saved"
    return Workload({"main.tf": text}, prepare, command, str(count * 8))


def workloads():
    tree = {f"tree/a{i % 20}/b{i % 400}/f{i}.{('yaml', 'txt')[i % 2]}": "" for i in range(10_000)}
    return {
        "data-2k": inventory(64),
        "data-2k, no two alike": inventory(2000),
        "fileset": digest_of('fileset("tree", "**/*.{yml,yaml,json}")', files=tree),
        "base64gzip, small": packed(1000, 500),
        "base64gzip, large": packed(100, 8000),
        "yamldecode": digest_of(
            '[for host in yamldecode(file("hosts.yaml")) : host.cores]',
            files={"hosts.yaml": "".join(map(host, range(2000)))},
        ),
        "jsonencode": digest_of("[for i in range(5) : sha1(jsonencode(local.all))]", RECORDS),
        "merge": digest_of(
            "[for i in range(10) : length(merge([for one in local.all : { (one.name) = one }]...))]", RECORDS
        ),
        "try": digest_of(
            "[for i in range(10) : [for one in local.all : try(one.retired, one.tags.d, can(one.tags.c[3]))]]", RECORDS
        ),
        "non-ASCII": digest_of(
            f'[for i in {numbers(10_000)} : [length("${{local.text}}${{i}}"), upper(substr(local.text, i % 40, 9)),'
            ' format("%-70s|", local.text), title(local.text)]]',
            'locals { text = "서울 데이터 센터의 두 번째 랙, Zürich café número três, 東京リージョン" }',
        ),
        "fractions": digest_of(
            f'[for i in {numbers(5000)} : [i / 7, ceil(i * 1.15), tonumber("${{i}}.25") + 0.1, format("%.2f", i / 3)]]'
        ),
        "fmt": formatted(200),
        "show -json": shown(1000),
    }


def cpu_seconds(bench):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    bench.measure()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def row(name, workload, runs):
    with tempfile.TemporaryDirectory() as scratch:
        homes = {program: Path(scratch, program) for program in ENGINES.values()}
        benches = [Bench(program, workload, home) for program, home in homes.items()]
        turns = [[cpu_seconds(bench) for bench in benches] for _ in range(runs)]
        results = {(home / "result").read_text() for home in homes.values()}
    assert len(results) == 1, results
    ours, theirs = map(statistics.median, zip(*turns, strict=True))
    print(f"| {name} | {ours:.2f} s | {theirs:.2f} s | {theirs / ours:.1f}x |", flush=True)


def main(runs, names):
    print(f"CPU time, median of {runs}\n\n| Work | {' | '.join(ENGINES)} | Times as fast |\n|---|---|---|---|")
    for name, workload in workloads().items():
        if name in names or not names:
            row(name, workload, runs)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 3, sys.argv[2:])
