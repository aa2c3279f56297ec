"""Running the HCL and shell samples under one heading of a page, in a folder of their own.

An HCL sample names its file in its first line, and that name decides how it is checked.
"""

import re
import shutil
import tomllib
from pathlib import Path

from tests.support.engines import Engine
from tests.support.manual import PAGES, SERVED_PAGES, commands, run_command, samples

_INDEX = "It installs from a package index."
NOT_RUN = {
    "pipx install .": _INDEX,
    'pip install ".[libvirt]"': _INDEX,
    "apt install libvirt-dev pkg-config gcc python3-dev": _INDEX,
    "make demo": f"{_INDEX} tests/cli/test_packaging.py takes the same steps.",
    "make test": "It runs these tests.",
    "madang watch -every=15m": "It never ends. The next sample runs it with -once.",
    "madang watch -service=web -service=api": "It needs Consul. tests/clouds/test_watch.py has one.",
    "virsh blockcommit trainer vda --active --pivot": "It needs libvirtd, and a running VM with a snapshot.",
}


def sections(pages=PAGES):
    """Each page and heading that has an HCL, TOML or shell sample."""
    wanted = ("hcl", "toml", "sh", "console")
    pages = [page for page in pages if page not in SERVED_PAGES]
    return list(dict.fromkeys((page, at.section) for page in pages for at in samples(page) if at.language in wanted))


def samples_under(page, heading):
    return [sample for sample in samples(page) if sample.section == heading]


def write_files(found, madang):
    for sample in found:
        if sample.file:
            madang.write(sample.text, sample.file)


def run_section(found, madang):
    """The files are checked in a copy of the folder, so that the commands start from what a reader would have."""
    write_files(found, madang)
    copy = shutil.copytree(madang.folder, madang.folder.with_name("checked"), symlinks=True)
    for sample in found:
        if sample.language == "hcl":
            _check_file(sample, copy, madang)
        elif sample.language == "toml":
            tomllib.loads(sample.text)
    for command in (command for sample in found for command in commands(sample)):
        if command.line not in NOT_RUN:
            run_command(command, madang.folder, madang.environment)


def _check_file(sample, copy, madang):
    assert sample.file, f"Name this sample's file in its first line:\n{sample.text}"
    path = Path(sample.file)
    here = type(madang)(madang.program, copy / path.parent, madang.environment)
    if path.name in ("terragrunt.hcl", "terragrunt.stack.hcl"):
        here.run("hcl", "validate")
    elif path.name.endswith(".tftest.hcl"):
        Engine(madang.program, copy, madang.environment).init().run("test", f"-filter={path}")
    elif path.name.endswith(".tfquery.hcl"):
        # The blocks are checked before the provider is configured, which then finds no credentials.
        aws = 'provider "aws" {\n region = "us-east-1"\n profile = "absent"\n}'
        assert "failed to get shared config profile" in here.write(aws).init().refused("query")
    elif path.name == "madang.roots.hcl":
        here.run("find", "--dag")
    elif path.name == ".tofurc":
        _without_warnings(here.write("").run("init", env={"TF_CLI_CONFIG_FILE": path.name}))
    else:
        assert path.suffix == ".tf", f"There is no check for a file such as {path}"
        _without_warnings(here.init("-backend=false").run("validate"))
        if re.search(r'\bbackend "', sample.text):
            _check_backend(sample.text, Engine(madang.program, copy.with_name("backend"), madang.environment))


def _check_backend(text, madang):
    """`init` checks the settings against the backend's schema, and then refuses to switch, before it connects."""
    madang.write('terraform {\n backend "local" { path = "earlier.tfstate" }\n}').init()
    said = madang.write(text).refused("init", "-input=false")
    assert "Backend configuration changed" in said, said


def _without_warnings(result):
    assert "Warning" not in result.stdout + result.stderr, result.stdout + result.stderr
