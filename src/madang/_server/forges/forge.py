"""What the server needs of a forge, and what the kinds have in common."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from typing import Any, Final, Literal, NamedTuple

import httpx

from madang._base.diagnostics import failure
from madang._base.http import HttpClient, HttpError, Retries

CheckState = Literal["pending", "success", "failure"]
CHECK_NAME: Final = "madang/plan"
_COMMENT_PAGES: Final = 50


class Hint(NamedTuple):
    """What a webhook says has changed: a pull request, or with the number 0 a branch. The rest is asked of the API."""

    repository: str
    number: int
    branch: str
    author: str


class PullRequest(NamedTuple):
    is_open: bool
    title: str
    author: str
    author_id: int
    commit: str
    ref: str
    base_branch: str
    own_branch: str | None  # None if it comes from another repository


class Forge(ABC):
    """One repository on a forge. Methods raise DiagnosticError."""

    def __init__(self, url: str, token: str, repository: str, environment: Mapping[str, str]) -> None:
        self.url, self.token, self.repository = url, token, repository
        self._client = HttpClient(environment, httpx.Timeout(20))

    @staticmethod
    @abstractmethod
    def is_genuine(secret: str, headers: Mapping[str, str], body: bytes) -> bool: ...

    @staticmethod
    @abstractmethod
    def hint_in(payload: Any) -> Hint | None:
        """Raises LookupError or TypeError for a payload of another shape."""

    @abstractmethod
    def api(self) -> tuple[str, dict[str, str]]:
        """The API's address, and the headers of each request."""

    @abstractmethod
    def pull_request(self, number: int) -> PullRequest: ...

    @abstractmethod
    def head_of(self, branch: str) -> str | None:
        """None if there is no such branch."""

    @abstractmethod
    def may_push(self, author: PullRequest) -> bool: ...

    @abstractmethod
    def comments_path(self, number: int) -> str: ...

    @abstractmethod
    def edit_comment(self, number: int, comment: int, text: str) -> bool:
        """False if it has been deleted."""

    @abstractmethod
    def set_status(self, commit: str, ref: str, state: CheckState, description: str, link: str) -> None: ...

    def is_trusted(self, pull: PullRequest) -> bool:
        """Whether its author may push, and its commit is on a branch of the repository itself."""
        return pull.own_branch is not None and self.head_of(pull.own_branch) == pull.commit and self.may_push(pull)

    def keep_comment(self, number: int, known: int | None, marker: str, text: str) -> int:
        """Make the server's one comment say this, and give its id."""
        if (comment := known or self._own_comment(number, marker)) and self.edit_comment(number, comment, text):
            return comment
        return int(self.call("POST", self.comments_path(number), {"body": text})["id"])

    def _own_comment(self, number: int, marker: str) -> int | None:
        """One whose id was lost in a crash. Anyone can copy the marker, so its author counts too."""
        seen = set[int]()
        for page in range(1, _COMMENT_PAGES):
            found = [
                it
                for it in self.call("GET", f"{self.comments_path(number)}?per_page=100&page={page}")
                if it["id"] not in seen
            ]
            for item in (item for item in found if (item.get("body") or "").startswith(marker)):
                if (item.get("user") or item.get("author") or {}).get("id") == self.call("GET", "/user")["id"]:
                    return int(item["id"])
            if not found:  # Gitea gives all comments on every page.
                break
            seen.update(item["id"] for item in found)
        return None

    def call(
        self, method: str, path: str, body: Any = None, *, absent: Collection[int] = (), harmless: Collection[int] = ()
    ) -> Any:
        """The answer's JSON, or None for a status in `absent`. One in `harmless` counts as success."""
        base, headers = self.api()
        data, headers = (
            (b"", headers)
            if body is None
            else (json.dumps(body).encode(), headers | {"Content-Type": "application/json"})
        )
        try:
            response = self._client.send(method, base + path, body=data, headers=headers, retries=Retries(0))
            if response.status_code in absent:
                return None
            if response.is_success or response.status_code in harmless:
                return response.json()
            reason = f"it answered {response.status_code}"
        except HttpError as problem:
            reason = str(problem)
        except ValueError:
            reason = "its answer is not JSON"
        raise failure("The forge has not done it", f"{method} {path.partition('?')[0]}: {reason}.")
