"""Patterns in -target and -exclude."""

import pytest

from madang._language.eval.address_syntax import AddressError, parse_instance, parse_target
from madang._language.eval.target_patterns import parse_selector
from tests.engine.test_likely_moves import T, data, each, module
from tests.support.library import ProjectFolder


@pytest.mark.parametrize(
    ("pattern", "inside", "outside"),
    [
        ("a_b.web_*", "a_b.web_ a_b.web_1[2]", "a_b.web a_c.web_1 data.a_b.web_1 module.m.a_b.web_1"),
        ("*.*", "a.b", "data.a.b module.m.a.b"),
        ("data.aws_*.x", "data.aws_a.x", "aws_a.x"),
        ("module.*", "module.m[0].a.b module.m.module.n.data.a.b", "a.b"),
        ("module.app[*].s3.*", 'module.app.s3.b module.app["k"].s3.b[0]', "module.app.module.n.s3.b module.ap.s3.b"),
        ("module.a*.t.n", "module.ab[1].t.n", "module.b.t.n"),
        ("module.a*[1]", "module.ab[1].t.n", 'module.ab[0].t.n module.ab["1"].t.n module.ab.t.n'),
        ('t.n[~"gpu-*"]', 't.n["gpu-"] t.n["gpu-a.b"]', 't.n["GPU-1"] t.n["a-gpu-1"] t.n[0] t.n'),
        ('t.n[~"[a]?*"]', 't.n["[a]?x"]', 't.n["a?x"] t.n["[a]xx"]'),
        ('t.n["*.x"]', 't.n["*.x"]', 't.n["a.x"]'),
        ('t.*["*.x"]', 't.n["*.x"]', 't.n["a.x"]'),
        (r't.*["a\"].b"]', r't.n["a\"].b"]', 't.n["a"]'),
    ],
)
def test_what_a_pattern_covers(pattern, inside, outside):
    selector = parse_selector(pattern)
    assert str(selector) == pattern
    for address in map(parse_instance, inside.split()):
        assert selector.contains(address) and selector.overlaps(address.block)
    assert not any(selector.contains(parse_instance(text)) for text in outside.split())


def test_an_address_is_never_a_pattern():
    for text in ('t.n["*"]', 'module.m["a*"].t.n', 't.n["[~"]'):
        assert parse_selector(text) == parse_target(text)


@pytest.mark.parametrize(
    "text", ["*", "t.n[*.example.com]", "t.n[gpu-*]", "module.m.*", "t.*.x", "t[*].n", "t.*[~1]", "t.*.", 't.*["${x}"]']
)
def test_what_is_no_pattern(text):
    with pytest.raises(AddressError):
        parse_selector(text)


@pytest.fixture
def site(tmp_path):
    folder = ProjectFolder.under(tmp_path).write(data("x") + data("y"), "m/main.tf")
    certificates = data("cert", None, each("*.example.com", "a.example.com", "b.org"))
    blocks = data("base") + data("web_a", f"{T}base.id") + data("web_b", None, "count = 2") + certificates
    return folder.write(blocks + module("app", "m", None, "count = 2")).init()


def changed(site, **options):
    return " ".join(change.address.replace(T, "") for change in site.project().plan(**options).changes)


def test_a_target_takes_what_it_needs_and_an_exclude_what_needs_it(site):
    assert changed(site, targets=[f"{T}web_*"]) == "base web_a web_b[0] web_b[1]"
    assert changed(site, targets=["module.*[*].*.x"]) == "module.app[0].x module.app[1].x"
    assert changed(site, excludes=["module.*", "*.b*", f'{T}c*[~"*.com"]']) == 'cert["b.org"] web_b[0] web_b[1]'


def test_a_destroy_of_a_key_with_a_star_takes_only_that_key(site):
    site.apply()
    assert changed(site, destroy=True, targets=[f'{T}cert["*.example.com"]']) == 'cert["*.example.com"]'
    both = 'cert["*.example.com"] cert["a.example.com"]'
    assert changed(site, destroy=True, targets=[f'{T}cert[~"*.example.com"]']) == both
    assert "A shell removes the quotes" in site.refused("destroy", f"-target={T}cert[*.example.com]")
    site.write(data("cert", None, each("*", "a"))).apply()
    assert "Ambiguous pattern" in site.refused("destroy", "-auto-approve", f"-target={T}cert[*]")


def test_orphans_match_and_a_saved_plan_keeps_its_patterns(site):
    site.apply()
    site.write(data("base") + data("other", 1)).write(f"# old ones\n{T}web_*\nmodule.*\n", "list")
    site.run("plan", "-target-file=list", "-out=p.plan")
    assert "applied as it is" in site.refused("apply", "-target=*.*", "p.plan")
    assert "0 added, 0 changed, 7 destroyed" in site.apply("-target-file=list", "p.plan").stdout
    assert len(site.objects()) == 4


def test_a_pattern_that_matches_nothing_is_told(site):
    site.apply()
    site.assert_says("warning", "-target matches nothing", f"{T}db_*", "plan", f"-target={T}db_*")
    site.assert_says("warning", "-target matches nothing", 'write [~"a.*"]', "plan", f'-target={T}cert["a.*"]')
    site.assert_says("warning", "-exclude matches nothing", '[~"z*"]', "plan", f'-exclude={T}cert[~"z*"]')
    for pattern in (f"{T}db_*", f'{T}cert[~"z*"]', f'{T}cert["a.*"]'):
        assert "-exclude matches nothing" in site.refused("destroy", "-auto-approve", f"-exclude={pattern}")


def test_a_key_pattern_names_only_the_blocks_that_can_have_its_keys(site):
    machines = data("vm", f"{T}base.id", each("gpu-1", "cpu-1"))
    site.write(data("base") + machines + data("disk") + data("lone", f"{T}disk.id"))
    site.apply('-target=*.*[~"gpu-*"]')
    assert sorted(site.objects()) == [f"{T}base", f'{T}vm["gpu-1"]']
    assert changed(site, excludes=['*.*[~"cpu-*"]']) == "disk lone"
    site.write(data("base") + data("vm")).apply('-target=*.*[~"gpu-*"]')
    assert list(site.objects()) == [f"{T}base"]
