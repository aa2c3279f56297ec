"""show -html in Chromium. With MADANG_SCREENSHOTS=FOLDER, pictures of the pages go there."""

import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from madang._base.version import VERSION

HOSTILE = "</pre></script><img src=x onerror=alert(1)>'&amp;"
SITE = f"""
variable "release" {{ default = 1 }}
variable "word" {{ sensitive = true }}
resource "terraform_data" "network" {{ input = "10.0.0.0/16" }}
resource "null_resource" "disk" {{
  count    = 2
  triggers = {{ image = "debian-${{var.release}}", network = terraform_data.network.id }}
}}
resource "terraform_data" "vm" {{
  for_each = toset(["서울", "{HOSTILE}"])
  input    = {{ disk = null_resource.disk[0].id, password = var.word, note = "{HOSTILE}" }}
}}
resource "terraform_data" "dns" {{ input = terraform_data.vm["서울"].id }}
resource "null_resource" "keyed" {{ triggers = sensitive({{ "plum-key-${{var.release}}" = 1 }}) }}
resource "terraform_data" "old" {{ count = var.release == 1 ? 1 : 0 }}
resource "terraform_data" "new" {{ count = var.release - 1 }}
output "release" {{ value = var.release }}
output "word" {{
  value     = var.word
  sensitive = true
}}
"""
POLICY = """
from madang import policy

@policy.advisory
def nothing_deleted(plan):
    yield from ((change, "<b>Mind</b> this.") for change in plan.changes if change.action == "delete")
"""
# As in published modules, most blocks are switched off.
NETWORK = """
variable "release" { type = number }
variable "peer" { default = "" }
resource "terraform_data" "vpc" {}
resource "terraform_data" "a_subnet_whose_name_goes_on_for_far_longer_than_any_box_is_wide" {
  count            = 3
  input            = terraform_data.vpc.id
  triggers_replace = count.index == 0 ? var.release : 0
}
resource "terraform_data" "off" {
  count = 0
  input = terraform_data.a_subnet_whose_name_goes_on_for_far_longer_than_any_box_is_wide[0].id
}
resource "terraform_data" "route" { input = [terraform_data.off[*].id, var.peer] }
resource "terraform_data" "unrelated" {}
output "route" { value = terraform_data.route.id }
output "vpc" { value = terraform_data.vpc.id }
"""
# The two modules feed each other.
PEERS = """
variable "release" { default = 1 }
module "east" {
  source  = "./network"
  release = var.release
  peer    = module.west.vpc
}
module "west" {
  source  = "./network"
  release = 1
  peer    = module.east.vpc
}
resource "null_resource" "app" { triggers = { route = module.east.route } }
"""
LONG = "terraform_data.a_subnet_whose_name_goes_on_for_far_longer_than_any_box_is_wide"
UNTIDY = """() => {
  const faults = [], rect = (it) => it.getBoundingClientRect(), frame = document.querySelector(".window");
  const holds = (a, b) => a.left < b.left + 1 && b.right < a.right + 1 && a.top < b.top + 1 && b.bottom < a.bottom + 1;
  const apart = (a, b) => a.right <= b.left || b.right <= a.left || a.bottom <= b.top || b.bottom <= a.top;
  if (document.documentElement.scrollWidth > innerWidth) faults.push("the page is too wide");
  if (frame.scrollWidth > frame.clientWidth) faults.push("the graph is too wide");
  const boxes = [...document.querySelectorAll(".box")].filter((it) => it.offsetParent).map((it) => [it, rect(it)]);
  for (const [box, place] of boxes) {
    const name = box.dataset.name, outer = box.parentNode.closest(".box, .sizer");
    if (!holds(place, rect(box.querySelector(".pick")))) faults.push(`the text of ${name} is cut`);
    if (!holds(rect(outer), place)) faults.push(`${name} sticks out`);
    for (const [other, its] of boxes) {
      if (other !== box && other.parentNode === box.parentNode && !apart(place, its)) faults.push(`${name} overlaps`);
    }
  }
  return faults;
}"""


@pytest.fixture(scope="session")
def browser():
    program = shutil.which("chromium")
    assert program, "Chromium is not on PATH. `make test-browser` installs Debian's."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--host-resolver-rules=MAP * ~NOTFOUND"])


@pytest.fixture
def show(browser, tmp_path, request):
    """Opens a page, and afterwards checks that it loaded nothing and that no script failed or was injected."""
    page, troubles, file = browser.new_page(viewport={"width": 1280, "height": 1100}), [], tmp_path / "plan.html"
    page.on("request", lambda request: request.url == file.as_uri() or troubles.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, troubles.append)

    def open_page(html):
        file.write_text(html)
        page.goto(file.as_uri())
        if folder := os.environ.get("MADANG_SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{request.node.name}.png")
        return page

    yield open_page
    page.close()
    assert troubles == []


def listed(page):
    return page.locator(".change:not([hidden]) > summary code").all_text_contents()


def box(name, part):
    return f'.box[data-name="{name}"] > .head {part}'


def drawn(page, condition=""):
    return set(page.locator(f".box{condition}:visible").evaluate_all("all => all.map((it) => it.dataset.name)"))


def facts(page):
    return dict(zip(*(page.locator(f"header {tag}").all_text_contents() for tag in ("dt", "dd")), strict=True))


def assert_tidy(page):
    assert page.evaluate(UNTIDY) == []


def test_one_plan(madang, show):
    madang.write(SITE).write(POLICY, "policies/care.py").init().apply("-var=word=plum-one")
    madang.run("plan", "-var=word=plum-two", "-var=release=2", "-out=p.plan")
    html = madang.run("show", "-html", "p.plan").stdout
    assert "plum" not in html
    page = show(html)
    expect(page.locator("h1")).to_have_text("1 to delete, 3 to replace, 2 to update, 1 to create")
    assert page.locator("h2").first.text_content() == "Deletions and replacements"
    assert page.locator("#destructive summary").all_text_contents()[:2] == [
        "delete terraform_data.old[0] because index [0] is out of range for count",
        "replace null_resource.disk[0] forced by triggers",
    ]
    expect(page.locator("#policies li")).to_contain_text("<b>Mind</b> this.")
    assert f'terraform_data.vm["{HOSTILE}"]' in listed(page)
    assert page.locator("img, b").count() == 0

    diff = page.locator(".change pre").nth(1)
    expect(diff).to_be_hidden()
    page.locator(".change summary").nth(1).click()
    expect(diff).to_contain_text('"debian-1" -> "debian-2"')
    expect(diff).to_be_visible()

    page.fill("#search", "DEBIAN-2 disk[1]")
    assert listed(page) == ["null_resource.disk[1]"]
    page.fill("#search", "")
    page.uncheck("input[value=replace]"), page.uncheck("input[value=update]")
    assert listed(page) == ["terraform_data.old[0]", "terraform_data.new[0]"]
    page.check("input[value=replace]"), page.check("input[value=update]")

    page.click(box("null_resource.disk", ".pick"))
    touched = drawn(page, ":not(.aside)")
    assert (touched, len(listed(page))) == ({"null_resource.disk", "terraform_data.vm", "terraform_data.dns"}, 4)
    page.click("#picked")
    assert len(listed(page)) == 7


def test_modules_fold_and_only_what_exists_is_drawn(madang, show):
    madang.write(NETWORK, "network/main.tf").write(PEERS).init().run("plan", "-out=p.plan")
    page = show(madang.run("show", "-html", "p.plan").stdout)
    page.click("[name=open]")
    assert len(drawn(page)) == 11 and not any(name.endswith(".off") for name in drawn(page))
    expect(page.locator(box(f"module.east.{LONG}", ".label"))).to_have_text(LONG)
    for width in (1280, 700, 360):
        page.set_viewport_size({"width": width, "height": 800})
        page.wait_for_timeout(100)
        assert_tidy(page)
    page.click("[name=close]")
    assert drawn(page) == {"module.east", "module.west", "null_resource.app"}
    assert page.locator("path").count() == 3
    assert page.locator(".module > summary").all_text_contents() == [
        "root module 1 create",
        "module.east 6 create",
        "module.west 6 create",
    ]
    page.click(box("module.west", ".pick"))
    assert len(listed(page)) == 8 and "module.east.terraform_data.route" in listed(page)

    madang.apply()
    madang.run("plan", "-var=release=2", "-out=p.plan")
    page = show(madang.run("show", "-html", "p.plan").stdout)
    # What depends on the subnet only by way of a block with no instance is still joined to it.
    assert drawn(page, ".dependent") == {"module.east.terraform_data.route", "null_resource.app"}
    assert drawn(page, ".idle") == {"module.east.terraform_data.vpc"}
    assert page.locator(box(f"module.east.{LONG}", ".said span")).all_text_contents() == ["1 replace", "2 unchanged"]


def test_the_name_and_the_facts_of_the_run(madang, show):
    (madang.folder / ".git").mkdir()
    name, target = "envs/<b>&amp;", f'terraform_data.vm["{HOSTILE}"]'
    madang.write(SITE + 'terraform {\n backend "local" { workspace_dir = "plum-place" }\n}', f"{name}/main.tf")
    madang.folder /= name
    madang.init().run("workspace", "new", "prod")
    madang.run("plan", "-var=word=plum-one", "-refresh=false", f"-target={target}", "-out=p.plan")
    html = madang.run("show", "-html", "p.plan").stdout
    page = show(html)
    assert "plum" not in html and page.locator("img, b").count() == 0
    expect(page.locator("#name")).to_have_text(f"Plan of madang/{name}")
    assert page.title().startswith(f"Plan of madang/{name}: ")
    found = facts(page)
    assert re.fullmatch(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d UTC", found.pop("Planned"))
    assert re.fullmatch(r"hashicorp/null \d+\.\d+\.\d+", found.pop("Providers"))
    assert found == {
        "Workspace": "prod",
        "Backend": "local",
        "State": "none yet",
        "Mode": "normal, without a refresh",
        "Targets": target,
        "Shown by": f"madang {VERSION}",
    }


def test_a_stack_that_was_never_applied(madang, show):
    module = 'variable "up" { default = 1 }\nresource "terraform_data" "a" { input = var.up }\n'
    module += 'output "out" { value = terraform_data.a.output }\n'
    needs = 'dependency "up" { config_path = "../%s" }\ninputs = { up = dependency.up.outputs.out }'
    for name, unit in {"network": "", "cluster": needs % "network", "apps": needs % "cluster", "dns": ""}.items():
        madang.write(module, f"{name}/main.tf").write(unit, f"{name}/terragrunt.hcl")
    madang.write(module + 'resource "terraform_data" "pods" { count = var.up }', "apps/main.tf")
    madang.run("run", "--all", "--out-dir", "plans", "plan")
    page = show(madang.run("show", "-html", "plans").stdout)
    expect(page.locator("h1")).to_have_text("4 to create")
    expect(page.locator("#deferred")).to_contain_text("apps terraform_data.pods: its count")
    expect(page.locator("#name")).to_have_text("Plan of the stack madang")
    assert facts(page)["Units"] == "4, of which 4 with changes" and page.locator("#units tr").count() == 4
    assert drawn(page) == {"network", "cluster", "apps", "dns"}
    page.click(box("apps", ".fold"))
    assert "terraform_data.a" in drawn(page)
    page.click(box("cluster", ".pick"))
    assert page.locator(".module:not([hidden]) .unit").all_text_contents() == ["apps", "cluster"]
    page.select_option("#unit", "apps")
    assert len(listed(page)) == 1
    madang.write(None, "plans/network/tfplan.tfplan")
    summary = madang.run("run", "--all", "--out-dir=plans", "--", "show", "-markdown", status=1).stdout
    assert ("3 to create" in summary, "`network` `It has no plan" in summary) == (True, True)
    page = show(madang.run("show", "-html", "plans", status=1).stdout)
    expect(page.locator(box("network", ".said"))).to_have_text("no plan")


def test_five_thousand_resources(madang, show):
    block = 'resource "terraform_data" "r{0}" {{\n count = 5\n input = {1}\n}}\n'
    text = "".join(block.format(i, f"terraform_data.r{i // 3}[0].id" if i else 0) for i in range(1000))
    madang.write(text).init().run("plan", "-out=p.plan")
    page = show(madang.run("show", "-html", "p.plan").stdout)
    assert (page.locator(".change").count(), page.locator(".box").count()) == (5000, 600)
    expect(page.locator("#graph")).to_contain_text("400 more blocks are not drawn")
    assert_tidy(page)
    window = page.locator(".window")
    page.click("[name=fit]")
    assert window.evaluate("it => it.scrollHeight <= it.clientHeight")
    page.click("[name=in]")
    assert window.evaluate("it => it.scrollHeight > it.clientHeight")
    page.fill("#search", "r499[4]")
    expect(page.locator("#shown")).to_have_text("1 of 5000 shown")
    page.click("#unfold")
    expect(page.locator(".change:not([hidden]) pre")).to_be_visible()
    assert len(madang.run("show", "-markdown", "p.plan").stdout) < 65_536
