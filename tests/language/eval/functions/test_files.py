import os

import pytest

from madang._base.diagnostics import DiagnosticError
from madang._language.eval.functions.definition import Function
from madang._language.eval.functions.globs import find_paths
from madang._language.values.types import STRING
from tests.support.calls import run


@pytest.fixture
def folder(tmp_path):
    base = tmp_path / "odd [name]"
    (base / "sub").mkdir(parents=True)
    for name in ("a.txt", "b.md", ".c.txt", "sub/d.txt"):
        (base / name).write_text(name)
    return base


@pytest.mark.parametrize(
    ("pattern", "names"),
    [
        ("*.txt", ".c.txt a.txt"),
        ("**/?.txt", "a.txt sub/d.txt"),
        ("{sub/*,[!a].md}", "b.md sub/d.txt"),
        ("sub/**", "sub/d.txt"),
        ("a.txt/**", ""),
        ("{,sub}/*.txt", "sub/d.txt"),
        ("{,sub/}*.txt", ".c.txt a.txt sub/d.txt"),
        ("{.,sub}/?.txt", "a.txt sub/d.txt"),
        ("*/{,d.txt}", "sub/d.txt"),
        ("sub/{..,}/*", ""),
    ],
)
def test_fileset(folder, pattern, names):
    assert list(run(f'fileset(".", "{pattern}")', folder).items) == names.split()


def test_fileset_ends_in_a_loop_of_links(folder):
    (folder / "sub/up").symlink_to("..")
    assert run('fileset(".", "**/d.txt")', folder).items == ("sub/d.txt",)


def test_alternatives_share_one_listing_and_give_each_path_once(folder, monkeypatch):
    listed, scandir = [], os.scandir
    with monkeypatch.context() as patched:
        patched.setattr(os, "scandir", lambda path: listed.append(os.path.relpath(path, folder)) or scandir(path))
        found = find_paths(folder, "{**/*.{txt,md},sub/*,./a.*}")
    assert sorted(found) == [".c.txt", "a.txt", "b.md", "sub/d.txt"]
    assert sorted(listed) == [".", "sub"]


def test_an_empty_alternative_does_not_start_at_the_root_of_the_disk(folder):
    assert find_paths(folder, "{,sub}/*") == ["sub/d.txt"]


def test_paths_come_from_the_context(folder):
    assert run('file("~/d.txt")', folder, {"HOME": str(folder / "sub")}) == "sub/d.txt"
    assert run('abspath("sub/..")', folder) == str(folder)


def test_a_template_loses_its_byte_order_mark_but_a_file_does_not(folder):
    (folder / "t").write_bytes(b"\xef\xbb\xbf${n}\r\n")
    assert run('[templatefile("t", { n = 1 }), file("t")]', folder) == ("1\r\n", "\ufeff${n}\r\n")
    (folder / "t").write_text("${n}", encoding="utf-16")
    with pytest.raises(DiagnosticError, match="not UTF-8"):
        run('templatefile("t", { n = 1 })', folder)


@pytest.mark.parametrize("environment", [{}, {"TF_TEMPLATE_RECURSION_DEPTH": "3"}])
def test_endless_templates_give_one_short_error(folder, environment):
    (folder / "t").write_text('a${templatefile("t", {})}')
    with pytest.raises(DiagnosticError, match="levels deep") as refusal:
        run('templatefile("t", {})', folder, environment)
    assert len(str(refusal.value)) < 500


def test_a_failing_template_keeps_secret_variables_out_of_the_error(folder):
    (folder / "t").write_text("${file(name)}")
    with pytest.raises(DiagnosticError, match="hunter2"):
        run('templatefile("t", { name = "hunter2" })', folder)
    with pytest.raises(DiagnosticError, match="t line 1") as refusal:
        run('templatefile("t", { name = sensitive("hunter2") })', folder)
    assert "hunter2" not in str(refusal.value)


def test_templates_reach_provider_functions():
    extra = {"provider::p::f": Function([], STRING, lambda: "called")}.get
    assert run('templatestring("$${provider::p::f()}", {})', extra=extra) == "called"
