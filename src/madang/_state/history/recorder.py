"""Making the record of each write."""

from __future__ import annotations

import os
import pwd
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Final

from madang._base.version import VERSION
from madang._language.addresses import Mode
from madang._state.authors import Author, PlanFacts, WriteStatus
from madang._state.history.git import checkout_of
from madang._state.history.record import ChangeRecord
from madang._state.model import State

USER_VARIABLE: Final = "MADANG_USER"
# On a worker or a CI runner, the login is the same for everyone.
_USER_VARIABLES: Final = (USER_VARIABLE, "GITHUB_ACTOR", "GITLAB_USER_LOGIN", "USER", "LOGNAME")


class Recorder:
    """The writes of one change: one for an edit, and many for an apply.

    It asks git at once, before an apply can write files into the tree.
    """

    def __init__(self, author: Author, start: State, plan: PlanFacts | None = None) -> None:
        self._author, self._start, self._plan = author, start, plan
        self._checkout = checkout_of(author.folder, author.environment, (plan.file,) if plan and plan.file else ())
        self._plan_digest = plan.digest() if plan else None
        self._id, self._writes = os.urandom(8).hex(), 0

    def next_record(self, state: State, status: WriteStatus) -> ChangeRecord:
        author, plan = self._author, self._plan
        self._writes += 1
        planned = plan.counts if plan and status == "complete" else None
        return ChangeRecord(
            id=self._id,
            write=self._writes,
            time=timestamp(datetime.now(UTC)),
            user=_printable(user_of(author.environment)),
            host=_printable(os.uname().nodename),
            command="destroy" if plan and plan.destroys else author.command,
            via=author.via,
            status=status,
            git_commit=self._checkout.commit,
            git_clean=self._checkout.is_clean,
            plan_digest=self._plan_digest,
            overridden_policies=list(plan.overridden_policies if plan else ()),
            counts=planned or _counts_between(self._start, state),
            restored_serial=author.restored_serial,
            madang_version=VERSION,
        )


def timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def user_of(environment: Mapping[str, str]) -> str:
    try:
        return next(filter(None, map(environment.get, _USER_VARIABLES)), None) or pwd.getpwuid(os.getuid()).pw_name
    except KeyError:  # as in a container that runs under any id
        return str(os.getuid())


def _printable(name: str) -> str:
    """A name that can be stored. The environment can hold bytes that are not text."""
    return name.encode(errors="replace").decode()


def _counts_between(before: State, after: State) -> dict[str, int]:
    """How many managed objects have entered the state, changed in it, and left it."""
    old, new = (
        {at: item for at, item in state.objects.items() if at.instance.resource.mode is Mode.MANAGED}
        for state in (before, after)
    )
    changed = sum(
        (old[at].attributes, old[at].tainted, old[at].provider) != (item.attributes, item.tainted, item.provider)
        for at, item in new.items()
        if old.get(at, item) is not item
    )
    return {"add": len(new.keys() - old.keys()), "change": changed, "remove": len(old.keys() - new.keys())}
