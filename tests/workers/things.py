"""A provider of countable objects: each create leaves a file with a new id in $THINGS/objects.

While $THINGS/hold/CALL-NAME exists, that call waits: a create once its object is made, and a read before it looks.
"""

import json
import os
import time
import urllib.request
import uuid
from pathlib import Path
from typing import Self

from madang import sdk

HOME = Path(os.environ["THINGS"])


def hold(call, name):
    with open(HOME / "calls", "a") as calls:
        calls.write(f"{call} {name} {os.environ.get('WORKER', 'local')}\n")
    while (HOME / "hold" / f"{call}-{name}").exists():
        time.sleep(0.02)


class Thing(sdk.Resource):
    name: str = sdk.field(replace=True)
    value: str = ""
    secret: str = sdk.field(default="", sensitive=True)
    seconds: float = 0
    url: str = ""
    id: str = sdk.computed()

    def _file(self):
        return HOME / "objects" / self.id

    def _write(self):
        (draft := HOME / f"draft-{self.id}").write_text(json.dumps({"name": self.name, "value": self.value}))
        draft.rename(self._file())

    def create(self, ctx: sdk.Context) -> None:
        if self.url:
            urllib.request.urlopen(self.url, timeout=5).close()
        self.id = uuid.uuid4().hex
        time.sleep(self.seconds / 2)
        self._write()
        hold("create", self.name)
        time.sleep(self.seconds / 2)

    def read(self, ctx: sdk.Context) -> Self | sdk.Gone:
        if not self._file().exists():
            return sdk.Gone()
        found = json.loads(self._file().read_text())
        self.name, self.value = found["name"], found["value"]
        hold("read", self.name)
        return self

    def update(self, ctx: sdk.Context, prior: Self) -> None:
        self._write()
        hold("update", self.name)

    def delete(self, ctx: sdk.Context) -> None:
        self._file().unlink(missing_ok=True)
        hold("delete", self.name)

    def import_id(self, ctx: sdk.Context, id: str) -> None:
        self.id = id
