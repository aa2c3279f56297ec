"""Reading a workspace's repository through a mirror in the data folder. Nothing of it is checked out or run here."""

from __future__ import annotations

import base64
import fcntl
import os
import posixpath
import re
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Final, NamedTuple
from urllib.parse import urlsplit

from sqlalchemy import Row

from madang._base.diagnostics import DiagnosticError, failure
from madang._server.core.server import Server
from madang._server.workspaces.settings import secret_of
from madang._workers.bundle import MAX_BYTES

COMMIT: Final = r"[0-9a-f]{7,64}"
_SECONDS: Final = 600
_UNUSED_SECONDS: Final = 30 * 86400
_SUBMODULE_DEPTH: Final = 5
_KINDS: Final = {"100755": "program", "120000": "link"}
_SUBMODULE: Final = "160000"
_CONFIG: Final = {
    "core.hooksPath": os.devnull,
    "http.followRedirects": "false",  # or the token would go along
    "http.lowSpeedLimit": "1",
    "http.lowSpeedTime": "60",
    "gc.autoDetach": "false",
    "maintenance.autoDetach": "false",
}


class Revision(NamedTuple):
    commit: str
    subject: str
    files: list[Any]  # as a bundle


class _Mirror:
    def __init__(self, server: Server, url: str, token: str) -> None:
        self.server, self.url, self.token = server, url, token
        # One for each token too, so that a workspace reads nothing that only another's token could fetch.
        self._path = server.settings.data_dir.absolute() / "mirrors" / server.key.digest(f"{url} {token}".encode())
        config, own = dict(_CONFIG), server.settings.environment
        if token and url.startswith(("http://", "https://")):
            pair = token if ":" in token else f"x-access-token:{token}"
            config[f"http.{url}.extraHeader"] = f"Authorization: Basic {base64.b64encode(pair.encode()).decode()}"
        self._environment = {
            **({"GIT_SSL_CAINFO": own["SSL_CERT_FILE"]} if own.get("SSL_CERT_FILE") else {}),
            "GIT_SSH_COMMAND": "ssh -o BatchMode=yes",
            **{name: text for name, text in own.items() if not re.match(r"MADANG_|GIT_(?!SS|CONFIG_[GNS])", name)},
            "GIT_TERMINAL_PROMPT": "0",
            "GIT_ASKPASS": "",
            "GIT_ALLOW_PROTOCOL": "file:http:https:ssh",
            "GIT_DIR": str(self._path),
            "LC_ALL": "C",
            "GIT_CONFIG_COUNT": str(len(config)),
            **{f"GIT_CONFIG_KEY_{at}": name for at, name in enumerate(config)},
            **{f"GIT_CONFIG_VALUE_{at}": text for at, text in enumerate(config.values())},
        }

    def git(self, *words: str, given: bytes = b"", holding: tuple[int, ...] = ()) -> bytes:
        pipes: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        try:
            with subprocess.Popen(
                ["git", *words], env=self._environment, cwd="/", start_new_session=True, pass_fds=holding, **pipes
            ) as process:
                try:
                    out, err = process.communicate(given, _SECONDS)
                except subprocess.TimeoutExpired:
                    os.killpg(process.pid, signal.SIGKILL)
                    out, err = b"", f"It did not end within {_SECONDS} seconds.".encode()
        except OSError as problem:
            raise failure("Cannot run git", f"The server needs it: {problem.strerror}.") from None
        if process.returncode:
            said = err.decode(errors="replace").strip()[-1000:]
            raise failure("Cannot read the repository", said.replace(self.token, "(token)") if self.token else said)
        return bytes(out)

    def says(self, *words: str) -> str:
        """What a command prints, or nothing if it fails."""
        try:
            return self.git(*words).decode(errors="replace").strip()
        except DiagnosticError:
            return ""

    @contextmanager
    def _locked(self) -> Iterator[int]:
        self._path.parent.mkdir(mode=0o700, exist_ok=True)
        with open(f"{self._path}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield lock.fileno()

    def fetch(self, ref: str) -> str:
        """Bring a ref, or with * many, up to date. Gives the commit at its head."""
        if not re.fullmatch(r"refs/[^\s:]+", ref):
            raise failure("Invalid ref", "A ref starts with refs/, as in refs/heads/main.")
        # Named by a digest, since a branch a/b could not follow one named a.
        own = f"refs/fetched/{self.server.key.digest(ref.encode())}{'/*' * ref.endswith('*')}"
        with self._locked() as lock:
            for left in self._path.glob("refs/**/*.lock"):  # by a git that was killed
                left.unlink()
            if not (self._path / "objects").exists():
                self.git("init", "--quiet", "--bare", "--template=", holding=(lock,))
            options = ("--quiet", "--prune", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head")
            self.git("fetch", *options, "--", self.url, f"+{ref}:{own}", holding=(lock,))
            return self.resolve(own)

    def resolve(self, name: str) -> str:
        return self.says("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")

    def find(self, commit: str, ref: str) -> str:
        """The whole name of a commit, which is fetched if need be: with the ref, or else with any branch."""
        if re.fullmatch(COMMIT, commit):
            for wider in (None, ref, "refs/heads/*", "refs/tags/*"):
                if wider:
                    self.fetch(wider)
                if found := self.resolve(commit):
                    return found
        raise failure("No such commit", f"{self.url} does not have {commit[:64]}.")

    def files(self, commit: str, room: int, depth: int = 0) -> list[Any]:
        lines = self.git("ls-tree", "-r", "-l", "-z", commit).split(b"\0")[:-1]
        listed = [(*facts.decode().split(), os.fsdecode(name)) for facts, name in (it.split(b"\t", 1) for it in lines)]
        blobs = [item for item in listed if item[0] != _SUBMODULE]
        if (room := room - sum(int(item[3]) for item in blobs)) < 0:
            raise failure("Repository too large", f"A commit's files may have {MAX_BYTES >> 20} MiB.")
        data, at, found = self.git("cat-file", "--batch", given="".join(f"{it[2]}\n" for it in blobs).encode()), 0, []
        for mode, _, _, size, name in blobs:
            start = data.index(b"\n", at) + 1
            at = start + int(size) + 1
            found.append([name, _KINDS.get(mode, "file"), data[start : at - 1]])
        for _, _, pinned, _, name in (item for item in listed if item[0] == _SUBMODULE):
            found.append([name, "folder", b""])
            if url := self._submodule_url(commit, name):
                if depth == _SUBMODULE_DEPTH:
                    raise failure("Submodules are nested too deeply", f"The limit is {_SUBMODULE_DEPTH}.")
                inner = _Mirror(self.server, url, self.token)
                files = inner.files(inner.find(pinned, "refs/heads/*"), room, depth + 1)
                room -= sum(len(item[2]) for item in files)
                found += ([f"{name}/{path}", *rest] for path, *rest in files)
        return found

    def _submodule_url(self, commit: str, path: str) -> str | None:
        entries = self.says("config", "-z", "--blob", f"{commit}:.gitmodules", "--list").split("\0")
        config = {name: text for name, _, text in (entry.partition("\n") for entry in entries)}
        key = next((name for name, text in config.items() if name.endswith(".path") and text == path), "")
        if not (url := config.get(f"{key.removesuffix('path')}url")):
            return None
        start, host, own_path = _parts(self.url)
        if url.startswith(("./", "../")):
            there = posixpath.normpath(f"{own_path}/{url}")
        else:
            _, other_host, there = _parts(url)
            there = posixpath.normpath(there) if other_host == host else ""
        # On the server's own disk, the folder that holds the repository stands for its host.
        if not there or (not host and not there.startswith(posixpath.dirname(own_path.rstrip("/")) + "/")):
            raise failure("Submodule on another host", f"The server fetches {path} only from its repository's host.")
        # It is reached as the repository is, so an SSH address works with the token too.
        return start + ("/" if "://" in start and not there.startswith("/") else "") + there


def _parts(url: str) -> tuple[str, str, str]:
    """All that comes before a repository's path, its host, and that path."""
    if match := re.fullmatch(r"(\w+://[^/]*)(.*)", url):
        try:
            return match[1], urlsplit(match[1]).hostname or "", match[2]
        except ValueError:
            return match[1], "?", match[2]
    match = re.fullmatch(r"((?:[^/@:]+@)?([^/:]+):)(.*)", url)
    return (match[1], match[2].lower(), match[3]) if match else ("", "", url)


def _mirror(server: Server, workspace: Row[Any]) -> _Mirror:
    return _Mirror(server, workspace.repository, secret_of(server, workspace, "repository_token"))


def forget_unused_mirrors(server: Server) -> None:
    """Such as those of deleted workspaces."""
    for path in server.settings.data_dir.glob("mirrors/*.lock"):
        with open(path) as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if time.time() - path.stat().st_mtime > _UNUSED_SECONDS:
                shutil.rmtree(path.with_suffix(""), ignore_errors=True)


def revision(server: Server, workspace: Row[Any], commit: str, ref: str, *, is_on_branch: bool) -> Revision:
    """A commit with its files. With no commit, the head of the ref or of the branch. Raises DiagnosticError."""
    mirror, branch = _mirror(server, workspace), f"refs/heads/{workspace.branch}"
    head = mirror.fetch(ref or branch)
    commit = mirror.find(commit or head, ref or branch)
    if is_on_branch and commit != head and mirror.says("merge-base", commit, head) != commit:
        detail = f'{commit[:12]} is not on "{workspace.branch}", so it can be planned but not applied.'
        raise failure("Commit is not on the branch", detail)
    subject = mirror.says("log", "-1", "--no-show-signature", "--format=%s", commit)
    return Revision(commit, subject.replace("\0", "")[:200], mirror.files(commit, MAX_BYTES))


def goes_back(server: Server, workspace: Row[Any], commit: str, applied: str) -> bool:
    """Whether a commit lacks the one that was applied. The head never does, although a push may have been forced."""
    mirror = _mirror(server, workspace)
    has_it = not applied or mirror.says("merge-base", commit, applied) == applied
    return not has_it and commit != mirror.fetch(f"refs/heads/{workspace.branch}")


def changed_files(server: Server, workspace: Row[Any], base: str, commit: str, ref: str = "") -> list[str]:
    """The paths that a commit changes since its merge base with a commit or a branch. Raises DiagnosticError."""
    mirror, branch = _mirror(server, workspace), f"refs/heads/{workspace.branch}"
    start = mirror.find(base, branch) if re.fullmatch(r"[0-9a-f]{40,64}", base) else mirror.fetch(f"refs/heads/{base}")
    options = ("-r", "-z", "--name-only", "--no-renames", "--merge-base")
    names = mirror.git("diff-tree", *options, start, mirror.find(commit, ref or branch)).split(b"\0")[:-1]
    return list(map(os.fsdecode, names))
