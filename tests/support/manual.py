"""The code samples in the README and the docs, and running them as a reader would."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from tests.support.engines import Engine

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", *(f"docs/{path.name}" for path in sorted(ROOT.glob("docs/*.md")))]
PYTHON_PAGES = ["docs/python.md", "docs/policies.md", "docs/providers.md"]
# Their samples need servers, so the suites that have those run them.
SERVED_PAGES = ["docs/server-runs.md", "docs/workers.md"]
_HEADING_OR_SAMPLE = re.compile(r"(?m)^#+ (.*)|^( *)```(.*)\n((?s:.*?))^\2```$")


class Sample(NamedTuple):
    language: str
    text: str
    file: str | None  # from a first line such as "# infra/main.tf"
    section: str  # the heading above it


class Command(NamedTuple):
    line: str  # without its comment
    status: int  # 0, unless the comment is such as "# exits with 2"
    shown: list[str]  # the lines of output that a `console` sample shows


def samples(page):
    found, section = [], ""
    for heading, _, language, text in _HEADING_OR_SAMPLE.findall((ROOT / page).read_text()):
        if heading:
            section = heading
        else:
            name = re.match(r"# ([\w/.-]*\.\w+)\n", text)
            found.append(Sample(language, text, name and name[1], section))
    return found


def commands(sample):
    """Each line of an `sh` sample, or each line of a `console` sample that starts with a prompt."""
    found = []
    for line in sample.text.splitlines() if sample.language in ("sh", "console") else ():
        if sample.language == "console" and not line.startswith("$ "):
            found[-1].shown.append(line)
        elif line:
            words, _, comment = line.removeprefix("$ ").partition(" # ")
            status = re.match(r"exits with (\d+)", comment)
            found.append(Command(words.strip(), int(status[1]) if status else 0, []))
    return found


def run_command(command, folder, environment):
    """Answers yes to a question. Checks the exit status, and that the shown lines are printed whole and in order."""
    shell = Engine("bash", folder, environment)
    script = f"exec 2>&1; {command.line}"
    printed = shell.run("-o", "pipefail", "-c", script, stdin="yes\n", status=command.status).stdout
    remaining = iter(printed.splitlines())
    for line in command.shown:
        assert line in remaining, f"`{command.line}` did not print {line!r}:\n{printed}"


def run_page(page, programs, folder, environment):
    """Writes the samples that name a file, and runs the Python and `console` ones with the programs in this folder."""
    environment = environment | {"PATH": f"{programs}{os.pathsep}{environment['PATH']}"}
    python = Engine(programs / "python", folder, environment)
    for sample in samples(page):
        if sample.file:
            python.write(sample.text, sample.file)
        if sample.language == "python" and os.path.basename(sample.file or "").startswith("test_"):
            python.run("-m", "pytest", "-q", f"--basetemp={folder}/.pytest", sample.file)
        elif sample.language == "python":
            python.run("-W", "error", *([sample.file] if sample.file else ["-c", sample.text]))
        elif sample.language == "console":
            for command in commands(sample):
                run_command(command, folder, environment)
