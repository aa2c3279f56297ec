"""Starts `madang serve` with a sample repository and a catalogue: python demo.py [PORT]

All of it lives in a temporary folder, and ends with Ctrl-C.
"""

import re
import secrets
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

HERE = Path(__file__).resolve().parent
SANDBOX = HERE.parent / "self-service" / "module"
WORKSPACES = {
    "network": {"description": "Applies each run with no approval.", "needs_approval": False, "drift_minutes": 60},
    "web": {"description": "Its first plan waits for you."},
    "platform": {"description": "A stack of two Terragrunt units.", "is_stack": True},
    "database": {"description": "Too large for the policy. Set the variable cpus to 8, and run it again."},
}


def make_repository(path: Path) -> None:
    shutil.copytree(HERE / "repository", path)
    shutil.copytree(SANDBOX, path / "sandbox", ignore=shutil.ignore_patterns(".*", "*.tfstate*", "policies"))
    git = [
        "git",
        "-C",
        str(path),
        "-c",
        "user.name=demo",
        "-c",
        "user.email=demo@example.com",
        "-c",
        "commit.gpgsign=0",
    ]
    for words in (["init", "--initial-branch=main"], ["add", "."], ["commit", "--message=Add the samples"]):
        subprocess.run([*git, *words], check=True, stdout=subprocess.DEVNULL)


def fill(api: httpx.Client, repository: Path) -> None:
    def call(method: str, path: str, **body: object) -> None:
        api.request(method, f"/api/v1{path}", json=body).raise_for_status()

    for name, settings in WORKSPACES.items():
        call("POST", "/workspaces", name=name, repository=str(repository), folder=name, **settings)
    call("PUT", "/policies/sizes", source=(HERE / "sizes.py").read_text(), workspaces=list(WORKSPACES))
    for name in WORKSPACES:
        call("POST", f"/workspaces/{name}/runs")
    about = {
        "title": "A team's sandbox",
        "description": "A few small machines, for a week.",
        "days": 7,
        "most_days": 30,
    }
    call("POST", "/offers", name="sandbox", repository=str(repository), folder="sandbox", needs_approval=False, **about)
    call("PUT", "/policies/quota", source=(SANDBOX / "policies/quota.py").read_text(), workspaces=["sandbox-template"])


def main(stack: ExitStack, port: str = "8420") -> None:
    home = Path(stack.enter_context(TemporaryDirectory()))
    make_repository(home / "infra")
    command = [
        sys.executable,
        "-m",
        "madang",
        "serve",
        "--listen",
        f"127.0.0.1:{port}",
        "--data-dir",
        str(home / "data"),
    ]
    server = stack.enter_context(subprocess.Popen([*command, "--database="], stderr=subprocess.PIPE, text=True))
    stack.callback(server.terminate)
    said = ""
    while "Serving at" not in said:
        said += (line := server.stderr.readline())
        if not line:
            sys.exit(said)
    url, invitation = re.search(r"(http://\S+)(/welcome/\w+)", said).groups()
    password = secrets.token_urlsafe(12)
    with httpx.Client(base_url=url, trust_env=False, timeout=60) as api:
        api.post(invitation, data={"password": password})
        api.headers["X-CSRF-Token"] = re.search(r'name="csrf_token" value="(\w+)"', api.get("/account").text)[1]
        fill(api, home / "infra")
    print(f"Open {url} and sign in as admin, with the password {password}")
    print(
        f"The workspaces run the git repository {home / 'infra'}. Commit a change there, and start a run.", flush=True
    )
    sys.stderr.writelines(server.stderr)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it stops what it has started
    with suppress(KeyboardInterrupt), ExitStack() as resources:
        main(resources, *sys.argv[1:2])
