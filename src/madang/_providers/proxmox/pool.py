"""The resource proxmox_pool."""

import re
from collections.abc import Sequence
from typing import Any, Final, Self

from madang import sdk
from madang._providers.proxmox.api import Context, Refused
from madang._providers.proxmox.arguments import DEFAULT_DESCRIPTION, Timeouts
from madang._providers.proxmox.cluster import Cluster

_NAME: Final = re.compile(r"[\w.-]+(/[\w.-]+){0,2}", re.ASCII)


class Pool(sdk.Resource):
    """A resource pool. A guest joins it through its own `pool`."""

    id: str = sdk.computed(description="pools/NAME")
    poolid: str = sdk.field(replace=True)
    comment: str = sdk.field(default=DEFAULT_DESCRIPTION, same=lambda old, new: old.strip() == new.strip())
    timeouts: Timeouts | None = sdk.field(default=None, block=True)

    def validate(self, ctx: Context) -> None:
        if sdk.known(self.poolid) and not _NAME.fullmatch(self.poolid):
            detail = "poolid must be letters, digits and _ - . with a slash after each of at most two parent pools."
            ctx.error("Invalid argument", detail, at="poolid")

    def create(self, ctx: Context) -> None:
        try:
            Cluster(ctx).run("POST", "/pools", {"poolid": self.poolid, "comment": self.comment or None})
        except Refused as problem:
            if "already exists" not in problem.reason:
                raise
            raise sdk.Error("Pool already exists", f"To manage it, import pools/{self.poolid}.", at="poolid") from None
        self.id = f"pools/{self.poolid}"

    def read(self, ctx: Context) -> Self | sdk.Gone:
        if (entry := self._find(Cluster(ctx))) is None:
            return sdk.Gone()
        self.comment = entry.get("comment", "")
        return self

    def update(self, ctx: Context, prior: Self) -> None:
        Cluster(ctx).run("PUT", "/pools", {"poolid": self.poolid, "comment": self.comment})

    def delete(self, ctx: Context) -> None:
        if self._find(cluster := Cluster(ctx)) is None:
            return
        try:
            cluster.run("DELETE", "/pools", {"poolid": self.poolid})
        except Refused as problem:
            if "not empty" not in problem.reason:
                raise
            advice = "Take its members out first. To rename a pool that has guests, set create_before_destroy."
            raise sdk.Error("Pool is not empty", f"{problem.reason}\n\n{advice}") from None

    def _find(self, cluster: Cluster) -> dict[str, Any] | None:
        """None only if the server says that there is no such pool. Its list omits those that the token cannot see."""
        try:
            return dict(cluster.get("/pools", poolid=self.poolid)[0])
        except Refused as problem:
            if "does not exist" not in problem.reason:
                raise
            return None

    def import_id(self, ctx: Context, id: str) -> None:
        self.poolid = id.removeprefix("pools/")
        self.id = f"pools/{self.poolid}"


def is_pool_deleted(changes: Sequence[sdk.Change], name: str) -> bool:
    going = (it.before for it in changes if it.action in ("delete", "replace"))
    return any(isinstance(pool, Pool) and pool.poolid == name for pool in going)


def is_pool_made(changes: Sequence[sdk.Change], name: str) -> bool:
    """Whether the plan makes a pool that has this name, or may."""
    made = (it.after for it in changes if it.action in ("create", "replace"))
    return any(isinstance(pool, Pool) and (not sdk.known(pool.poolid) or pool.poolid == name) for pool in made)
