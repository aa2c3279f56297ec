"""Every sample in the README and the docs is run, or is listed in `sections.NOT_RUN` with the reason.

tests/cli/test_packaging.py runs the Python ones, from the wheel. The libvirt page needs libvirt's binding, so
tests/providers/hypervisors/libvirt/test_manual.py runs it.
"""

from contextlib import ExitStack

import pytest

from tests.docs.folders import FOLDERS
from tests.docs.sections import NOT_RUN, run_section, samples_under, sections
from tests.support.manual import PAGES, PYTHON_PAGES, SERVED_PAGES, Sample, commands, samples

QUICK_PAGES = ("README.md", "docs/first-hour.md")
SECTIONS = [
    pytest.param(page, heading, id=f"{page}: {heading}", marks=() if page in QUICK_PAGES else pytest.mark.wide)
    for page, heading in sections()
    if not page.startswith("docs/libvirt")
]


@pytest.mark.parametrize(("page", "heading"), SECTIONS)
def test_the_samples_of_a_section(page, heading, madang):
    del madang.environment["TG_NON_INTERACTIVE"]
    with ExitStack() as stack:
        if prepare := FOLDERS.get((page, heading)):
            prepare(madang, stack)
        run_section(samples_under(page, heading), madang)


@pytest.mark.parametrize("page", PAGES)
def test_each_sample_is_of_a_kind_that_is_run(page):
    """`text` is for output and diagrams."""
    kinds = {"text", "hcl", "toml", "sh", "console", *(["python"] if page in (*PYTHON_PAGES, *SERVED_PAGES) else [])}
    kinds |= {"yaml"} if page == "docs/roots.md" else set()  # test_workflow.py runs it
    assert {sample.language for sample in samples(page)} <= kinds


def test_the_lists_name_only_what_the_pages_have():
    lines = {command.line for page in PAGES for sample in samples(page) for command in commands(sample)}
    assert NOT_RUN.keys() <= lines
    assert FOLDERS.keys() <= set(sections())


@pytest.mark.wide
@pytest.mark.parametrize(
    ("language", "file", "text", "message"),
    [
        ("hcl", None, "", "Name this sample's file"),
        ("hcl", "a.tfvars", "", "no check"),
        ("hcl", "main.tf", 'resource "random_pet" "a" { lenght = 1 }', "lenght"),
        ("hcl", "main.tf", 'terraform {\n backend "s3" { buckit = "a" }\n}', "buckit"),
        ("hcl", "a/terragrunt.hcl", "input = {}", "input"),
        ("hcl", "a.tftest.hcl", 'run "a" { comand = plan }', "comand"),
        ("hcl", ".tofurc", "provider_installation {\n network_miror {}\n}", "network_miror"),
        ("sh", None, "madang version\nmadang plann\n", "exited 1"),
        ("sh", None, "madang version  # exits with 2\n", "exited 0"),
        ("console", None, "$ madang workspace show\nprod\n", "did not print 'prod'"),
    ],
)
def test_a_wrong_sample_fails(language, file, text, message, madang):
    with pytest.raises(AssertionError, match=message):
        run_section([Sample(language, text, file, "")], madang)
