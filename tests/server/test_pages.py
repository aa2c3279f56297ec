"""The pages in Chromium. With MADANG_SCREENSHOTS=FOLDER, pictures of them go there."""

import os
import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.server.forges import Clone
from tests.server.served import PASSWORD, unique
from tests.support.manual import ROOT

HOSTILE = "<img src=x onerror=alert(1)>"
SITE = f"""
resource "terraform_data" "vm" {{
  for_each = toset(["web", "{HOSTILE}"])
  input    = {{ name = each.key, cpus = 2 }}
}}
output "hosts" {{ value = keys(terraform_data.vm) }}
output "password" {{
  value     = "marked-secret"
  sensitive = true
}}
"""
POLICY = "from madang import policy\n\n\n@policy.advisory\ndef named(plan):\n    yield 'Give each machine an owner.'\n"
LOOKS = {
    "desktop": {"viewport": {"width": 1200, "height": 800}},
    "phone-dark": {"viewport": {"width": 375, "height": 700}, "color_scheme": "dark"},
}
# Controls with no name, and text whose contrast with its background is under 4.5.
FAULTS = """() => {
  const context = document.createElement("canvas").getContext("2d", {willReadFrequently: true});
  const rgba = colour => {
    context.clearRect(0, 0, 1, 1); context.fillStyle = colour; context.fillRect(0, 0, 1, 1);
    return [...context.getImageData(0, 0, 1, 1).data];
  };
  const light = colour => [0.2126, 0.7152, 0.0722].reduce((sum, weight, at) => {
    const part = colour[at] / 255;
    return sum + weight * (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4);
  }, 0.05);
  const own = item => rgba(getComputedStyle(item).backgroundColor);
  const ground = item => own(item)[3] ? own(item) : ground(item.parentElement);
  const faint = [...document.querySelectorAll("body *")].filter(item => {
    if (![...item.childNodes].some(node => node.nodeType === 3 && node.data.trim()) || !item.offsetParent) return false;
    const [low, high] = [light(rgba(getComputedStyle(item).color)), light(ground(item))].sort((a, b) => a - b);
    return high / low < 4.5;
  });
  const unnamed = [...document.querySelectorAll("input:not([type=hidden]), select, textarea, button")]
    .filter(item => !item.labels.length && !item.ariaLabel && !(item.tagName === "BUTTON" && item.textContent.trim()));
  const wide = document.documentElement.scrollWidth > innerWidth ? ["it scrolls sideways"] : [];
  return [...wide, ...[...faint, ...unnamed].map(item => item.outerHTML.slice(0, 120))];
}"""


@pytest.fixture
def browse(server):
    """Opens a browser. Afterwards it checks that no script has failed or was injected, and nothing was blocked."""
    program, troubles = shutil.which("chromium"), []
    assert program, "Chromium is not on PATH. `make test-server` installs Debian's."
    with sync_playwright() as playwright:
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(executable_path=program, args=[only_loopback])

        def opened(**options):
            page = browser.new_page(base_url=server.url, ignore_https_errors=True, **options)
            page.set_default_timeout(30_000)
            page.on("dialog", lambda dialog: troubles.append(dialog.message))
            page.on("pageerror", lambda error: troubles.append(error))
            page.on("console", lambda said: troubles.append(said.text) if "Security Policy" in said.text else None)
            return page

        yield opened
    assert not troubles


def look(page, name):
    if folder := os.environ.get("MADANG_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"server-{name}-{page.viewport_size['width']}.png"), full_page=True)
    assert page.evaluate(FAULTS) == [], name
    assert "marked-secret" not in page.content()


def press(page, name):
    """Reach a control with the Tab key, and press Enter."""
    for _ in range(40):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.textContent").strip().startswith(name):
            with page.expect_navigation():
                return page.keyboard.press("Enter")
    raise AssertionError(f"Tab does not reach {name}")


def sign_in(page, name):
    page.goto("/")
    look(page, "sign-in")
    expect(page.get_by_label("Name")).to_be_focused()
    for text, key in ((name, "Tab"), (PASSWORD, "Enter")):
        page.keyboard.type(text)
        page.keyboard.press(key)
    expect(page.locator("h1")).to_have_text("Overview")


def test_a_day_of_a_team_by_keyboard_and_on_a_phone(server, browse, tmp_path):
    (clone := Clone(tmp_path / "infra")).commit(
        {"site/main.tf": SITE, "sandbox/main.tf": (ROOT / "examples/self-service/module/main.tf").read_text()}
    )
    admin, member, name, offer = (
        server.person(is_administrator=True),
        server.person(),
        unique("site"),
        unique("sandbox"),
    )
    page = browse(**LOOKS["desktop"])
    sign_in(page, admin.name)
    page.goto("/new-workspace")
    for label, text in {
        "Name": name,
        "Description": HOSTILE,
        "Git repository": str(clone.folder),
        "Folder": "site",
    }.items():
        page.get_by_label(re.compile(f"^{label}")).fill(text)
    look(page, "new-workspace")
    press(page, "Make the workspace")
    look(page, "no-runs")
    admin.call("PUT", f"/policies/{name}", {"source": POLICY, "workspaces": [name]})
    admin.call("PUT", f"/workspaces/{name}/roles/{member.name}", {"role": "approve"})
    admin.call("PUT", f"/workspaces/{name}/variables/environment/TOKEN", {"value": "marked-secret", "is_secret": True})
    press(page, "Start a run")
    expect(page.get_by_role("button", name="Approve and apply")).to_be_visible(timeout=60_000)
    expect(page.frame_locator("iframe").locator("h1")).to_contain_text("2 to create")
    look(page, "run")

    phone = browse(**LOOKS["phone-dark"])
    sign_in(phone, member.name)
    look(phone, "overview")
    press(phone, name)
    phone.locator("iframe").scroll_into_view_if_needed()
    expect(phone.frame_locator("iframe").locator("h1")).to_contain_text("2 to create")
    look(phone, "run")
    press(phone, "Approve and apply")
    expect(phone.locator("#log")).to_contain_text("Apply complete", timeout=60_000)
    expect(phone.locator(".heading .status")).to_have_text("applied", timeout=60_000)

    about = {"title": "A team's sandbox", "description": "A few small machines.", "needs_approval": False, "days": 7}
    admin.call("POST", "/offers", {"name": offer, "repository": str(clone.folder), "folder": "sandbox", **about})
    phone.goto(f"/catalogue/{offer}")
    phone.get_by_label(re.compile("^team")).fill("No Team")
    press(phone, "Request")
    expect(phone.locator(".problem")).to_contain_text("small letters")
    look(phone, "request-form")
    phone.get_by_label(re.compile("^team")).fill("search")
    press(phone, "Request")
    expect(phone.locator(".rows")).to_contain_text("main.search.example.com", timeout=60_000)
    look(phone, "request")

    tabs = [
        f"/workspaces/{name}{tab}" for tab in ("", "/resources", "/outputs", "/history", "/pull-requests", "/variables")
    ]
    common = [
        "/",
        "/workspaces",
        "/search?q=terraform_data",
        "/catalogue",
        f"/catalogue/{offer}",
        "/account",
        "/api-reference",
        "/absent",
    ]
    own = [f"/workspaces/{name}/{tab}" for tab in ("members", "settings")] + [f"/catalogue/{offer}/settings"]
    own += [f"/settings/{tab}" for tab in ("users", "policies", "forges", "audit")]
    for path in (*tabs, *common, *own):
        label = re.sub(r"-[0-9a-f]{8}|\?.*", "", path).strip("/").replace("/", "-") or "overview"
        assert page.goto(path).status == (404 if path == "/absent" else 200), path
        for options in LOOKS.values():
            page.set_viewport_size(options["viewport"])
            page.emulate_media(color_scheme=options.get("color_scheme", "light"))
            look(page, f"all-{label}")
