"""GitHub, and Gitea and Forgejo, whose APIs follow GitHub's."""

from __future__ import annotations

import hmac
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from madang._server.forges.forge import CHECK_NAME, CheckState, Forge, Hint, PullRequest


class GitHub(Forge):
    @staticmethod
    def is_genuine(secret: str, headers: Mapping[str, str], body: bytes) -> bool:
        signature = f"sha256={hmac.new(secret.encode(), body, 'sha256').hexdigest()}"
        return hmac.compare_digest(headers.get("x-hub-signature-256", "").encode(), signature.encode())

    @staticmethod
    def hint_in(payload: Any) -> Hint | None:
        # The header that names the event is not signed, so the payload's shape decides.
        if payload.get("pull_request"):
            return Hint(payload["repository"]["full_name"], payload["pull_request"]["number"], "", "")
        if "after" in payload and payload["ref"].startswith("refs/heads/"):
            branch = payload["ref"].removeprefix("refs/heads/")
            return Hint(payload["repository"]["full_name"], 0, branch, (payload.get("sender") or {}).get("login", ""))
        return None

    def api(self) -> tuple[str, dict[str, str]]:
        host = self.url.removeprefix("https://")
        base = f"https://api.{host}" if host == "github.com" or host.endswith(".ghe.com") else f"{self.url}/api/v3"
        return base, {"Authorization": f"Bearer {self.token}", "Accept": "application/vnd.github+json"}

    @property
    def _own(self) -> str:
        return f"/repos/{quote(self.repository)}"

    def pull_request(self, number: int) -> PullRequest:
        found = self.call("GET", f"{self._own}/pulls/{number}")
        head, base, user = found["head"], found["base"], found["user"] or {}
        return PullRequest(
            is_open=found["state"] == "open",
            title=found["title"],
            author=user.get("login", ""),
            author_id=user.get("id", 0),
            commit=head["sha"],
            ref=f"refs/pull/{number}/head",
            base_branch=base["ref"],
            own_branch=head["ref"] if head["repo"] and head["repo"]["id"] == base["repo"]["id"] else None,
        )

    def head_of(self, branch: str) -> str | None:
        found = self.call("GET", f"{self._own}/branches/{quote(branch)}", absent=[404])
        return found and str(found["commit"].get("sha") or found["commit"]["id"])

    def may_push(self, author: PullRequest) -> bool:
        found = self.call("GET", f"{self._own}/collaborators/{quote(author.author, safe='')}/permission", absent=[404])
        return bool(found) and found["permission"] in ("admin", "write")

    def comments_path(self, number: int) -> str:
        return f"{self._own}/issues/{number}/comments"

    def edit_comment(self, number: int, comment: int, text: str) -> bool:
        return self.call("PATCH", f"{self._own}/issues/comments/{comment}", {"body": text}, absent=[404]) is not None

    def set_status(self, commit: str, ref: str, state: CheckState, description: str, link: str) -> None:
        status = {"state": state, "context": CHECK_NAME, "description": description, "target_url": link}
        self.call("POST", f"{self._own}/statuses/{commit}", status)


class Gitea(GitHub):
    def api(self) -> tuple[str, dict[str, str]]:
        return f"{self.url}/api/v1", {"Authorization": f"token {self.token}"}

    def may_push(self, author: PullRequest) -> bool:
        """Only a repository's administrator may ask for another's permission, but anyone for those who can write."""
        return any(user["id"] == author.author_id for user in self.call("GET", f"{self._own}/assignees"))
