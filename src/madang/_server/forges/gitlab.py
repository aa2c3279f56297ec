"""GitLab, whose pull requests are merge requests."""

from __future__ import annotations

import hmac
import re
from collections.abc import Mapping
from typing import Any, Final
from urllib.parse import quote

from madang._server.forges.forge import CHECK_NAME, CheckState, Forge, Hint, PullRequest

_DEVELOPER: Final = 30


class GitLab(Forge):
    @staticmethod
    def is_genuine(secret: str, headers: Mapping[str, str], body: bytes) -> bool:
        return hmac.compare_digest(headers.get("x-gitlab-token", "").encode(), secret.encode())

    @staticmethod
    def hint_in(payload: Any) -> Hint | None:
        if (kind := payload.get("object_kind")) == "merge_request":
            return Hint(payload["project"]["path_with_namespace"], payload["object_attributes"]["iid"], "", "")
        if kind == "push" and payload["ref"].startswith("refs/heads/"):
            branch = payload["ref"].removeprefix("refs/heads/")
            return Hint(payload["project"]["path_with_namespace"], 0, branch, payload.get("user_username") or "")
        return None

    def api(self) -> tuple[str, dict[str, str]]:
        return f"{self.url}/api/v4", {"PRIVATE-TOKEN": self.token}

    @property
    def _own(self) -> str:
        return f"/projects/{quote(self.repository, safe='')}"

    def pull_request(self, number: int) -> PullRequest:
        found = self.call("GET", f"{self._own}/merge_requests/{number}")
        return PullRequest(
            is_open=found["state"] == "opened",
            title=found["title"],
            author=found["author"]["username"],
            author_id=found["author"]["id"],
            commit=found["sha"],
            ref=f"refs/merge-requests/{number}/head",
            base_branch=found["target_branch"],
            own_branch=found["source_branch"] if found["source_project_id"] == found["target_project_id"] else None,
        )

    def head_of(self, branch: str) -> str | None:
        found = self.call("GET", f"{self._own}/repository/branches/{quote(branch, safe='')}", absent=[404])
        return found and str(found["commit"]["id"])

    def may_push(self, author: PullRequest) -> bool:
        found = self.call("GET", f"{self._own}/members/all/{author.author_id}", absent=[404])
        return bool(found) and found["access_level"] >= _DEVELOPER

    def comments_path(self, number: int) -> str:
        return f"{self._own}/merge_requests/{number}/notes"

    def keep_comment(self, number: int, known: int | None, marker: str, text: str) -> int:
        # GitLab takes a line such as /merge for a command of the comment's author.
        return super().keep_comment(number, known, marker, re.sub(r"(?<![^\r\n])/", " /", text))

    def edit_comment(self, number: int, comment: int, text: str) -> bool:
        return self.call("PUT", f"{self.comments_path(number)}/{comment}", {"body": text}, absent=[404]) is not None

    def set_status(self, commit: str, ref: str, state: CheckState, description: str, link: str) -> None:
        status = {
            "state": state.replace("failure", "failed"),
            "name": CHECK_NAME,
            "description": description,
            "target_url": link,
        }
        path, repeated = f"{self._own}/statuses/{commit}", [400] if state == "pending" else []  # pending once more
        # By itself it takes a branch that has the commit. A fork's is on none, and a protected one is forbidden.
        if self.call("POST", path, status, absent=[403, 404], harmless=repeated) is None:
            self.call("POST", path, status | {"ref": ref}, harmless=repeated)
