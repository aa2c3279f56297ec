"""A module's blocks, read only as far as a question about a tree needs.

Loading whole modules would take several times as long, and would stop at mistakes that have no bearing on the order.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Final

from madang._base.diagnostics import Diagnostics, Source
from madang._language.config.model import Variable
from madang._language.config.named_values import read_variable
from madang._language.config.overrides import overridden
from madang._language.config.sources import is_override, read_folder
from madang._language.hcl.body import Attribute, Block, Body, BodySchema
from madang._language.hcl.expressions import Expression
from madang._language.hcl.files import parse_file
from madang._stacks.once import Once

_TYPED: Final = ("type", "name")
_LABELS: Final[dict[str, tuple[str, ...]]] = {
    **dict.fromkeys(("terraform", "locals", "import"), ()),
    **dict.fromkeys(("provider", "variable", "output", "module", "check"), ("name",)),
    **dict.fromkeys(("resource", "data", "ephemeral", "action"), _TYPED),
}
_BACKENDS: Final = BodySchema(blocks={"backend": ("type",), "cloud": ()})
REMOTE_STATE: Final = "terraform_remote_state"


def argument(body: Body, name: str) -> Expression | None:
    found = body.partial_content(BodySchema((name,)))[0].attributes
    return found[name].expression if found else None


def is_local_source(source: str) -> bool:
    return source.startswith(("./", "../", ".\\", "..\\", "/")) or source in (".", "..")


class ModuleFolder:
    """One folder's configuration. A file is parsed only once a word in it is asked for. Raises DiagnosticError."""

    def __init__(self, path: Path, base: Path) -> None:
        self.path = path
        self.remembered = Once()  # what others have worked out from its blocks
        self._base = base  # which messages name the files from
        self._bodies: dict[str, Body] = {}

    @cached_property
    def sources(self) -> list[Source]:
        """The files, with the override files last."""
        found = read_folder(self._base, os.path.relpath(self.path, self._base)) if os.path.isdir(self.path) else []
        return sorted(found, key=is_override)

    def mentions(self, pattern: str) -> bool:
        return any(re.search(pattern, source.text) for source in self.sources)

    def blocks(self, kind: str, word: str = "") -> Iterator[Block]:
        """The blocks of a kind, as they are written, in the files that have the word or else the kind's name."""
        for source in self.sources:
            if (word or kind) in source.text:
                yield from self.blocks_in(source, kind)

    def blocks_in(self, source: Source, *kinds: str) -> list[Block]:
        if source.name not in self._bodies:
            self._bodies[source.name] = parse_file(source)
        schema = BodySchema(blocks={kind: _LABELS[kind] for kind in kinds or _LABELS})
        return self._bodies[source.name].partial_content(schema)[0].blocks

    @cached_property
    def backend(self) -> Block | None:
        """The backend or cloud block."""
        settings = [*self.blocks("terraform", "backend"), *self.blocks("terraform", "cloud")]
        found = [inner for block in settings for inner in block.body.partial_content(_BACKENDS)[0].blocks]
        return max(reversed(found), key=lambda block: is_override(block.range.source), default=None)

    @cached_property
    def calls(self) -> Mapping[str, Block]:
        return self._merged("module") if self.mentions(r"(?<![.\w])module\b(?!\.)") else {}

    @cached_property
    def remote_states(self) -> list[Block]:
        return [block for block in self._merged("data", REMOTE_STATE).values() if block.labels[0] == REMOTE_STATE]

    @cached_property
    def outputs(self) -> Mapping[str, Block]:
        return self._merged("output")

    @cached_property
    def locals(self) -> Mapping[str, Attribute]:
        return {name: item for block in self.blocks("locals") for name, item in block.body.attributes().items()}

    @cached_property
    def variables(self) -> Mapping[str, Variable]:
        return {name: read_variable(block, Diagnostics()) for name, block in self._merged("variable").items()}

    def _merged(self, kind: str, word: str = "") -> dict[str, Block]:
        found: dict[str, Block] = {}
        for block in self.blocks(kind, word):
            name = ".".join(block.labels)
            found[name] = overridden(found[name], block) if name in found else block
        return found


class ModuleFolders:
    """Each folder once, whichever link leads to it."""

    def __init__(self, base: Path) -> None:
        self._base = Path(os.path.realpath(base))
        self._known: dict[str, ModuleFolder] = {}

    def at(self, path: Path | str) -> ModuleFolder:
        written = str(path)
        if written not in self._known:
            real = os.path.realpath(written)
            self._known[written] = self._known.setdefault(real, ModuleFolder(Path(real), self._base))
        return self._known[written]
