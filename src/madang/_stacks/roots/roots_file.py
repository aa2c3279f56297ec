"""madang.roots.hcl, which adds, excludes and orders roots, and gives them workspaces and files."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Final, NamedTuple

from madang._base.diagnostics import DiagnosticError, Range, error, failure
from madang._base.records import dataclass, field
from madang._language.eval.evaluator import evaluate
from madang._language.eval.scope import Scope, VariableScope
from madang._language.hcl.body import Attribute, Block, BodySchema
from madang._language.hcl.files import parse_file, read_source
from madang._language.values.equality import raw_equal
from madang._language.values.model import sequence_items
from madang._operations.requests import checked_workspace_name
from madang._stacks.globs import is_plain, matcher
from madang._stacks.roots.module_folders import argument
from madang._state.backends.protocol import DEFAULT_WORKSPACE

ROOTS_FILE: Final = "madang.roots.hcl"
ROOTS_FILE_VERSION: Final = 1

_FILE: Final = BodySchema(("version", "exclude"), blocks={"root": ("path",)})
_ROOT: Final = BodySchema(("after", "not_after", "workspaces", "var_files", "backend_config"))


class FolderPattern(NamedTuple):
    """A path or a pattern in a roots file."""

    text: str
    base: Path  # the file's folder
    accepts: Callable[[str], bool]
    where: Range

    @property
    def folder(self) -> Path | None:
        """The folder, if the text is a plain path."""
        return Path(os.path.normpath(self.base / self.text)) if is_plain(self.text) else None

    def matches(self, folder: Path, suffix: str = "") -> bool:
        return self.accepts(os.path.relpath(folder, self.base) + suffix)


@dataclass(frozen=True, slots=True)
class RootBlock:
    path: FolderPattern
    after: Sequence[FolderPattern] | None
    not_after: Sequence[FolderPattern]
    workspaces: Sequence[str] | None
    backend_config: Sequence[str] = field(repr=False)
    var_files: Attribute | None = None

    def var_files_in(self, workspace: str) -> list[str]:
        return _texts(self.var_files, VariableScope({"workspace": workspace}))


@dataclass(frozen=True, slots=True)
class RootsFile:
    path: Path
    excluded: Sequence[FolderPattern]
    blocks: Sequence[RootBlock]


def read_roots_file(path: Path, name: str) -> RootsFile:
    body = parse_file(read_source(path, name))
    if (version := argument(body, "version")) and not raw_equal(evaluate(version, None), ROOTS_FILE_VERSION):
        detail = f"This madang reads version {ROOTS_FILE_VERSION} of {ROOTS_FILE}."
        raise failure("Unsupported version", detail, version.range)
    content = body.content(_FILE)
    blocks = [_root_block(block, path.parent) for block in content.blocks]
    return RootsFile(path, _patterns(content.attributes.get("exclude"), path.parent), blocks)


def _root_block(block: Block, base: Path) -> RootBlock:
    given, path = block.body.content(_ROOT).attributes, _pattern(block.labels[0], base, block.range)
    if not Path(os.path.normpath(base / path.text)).is_relative_to(base):
        raise failure("Invalid root block", f"The path must lie in the folder of {ROOTS_FILE}.", block.range)
    workspaces = None
    if "workspaces" in given:
        try:
            workspaces = list(dict.fromkeys(map(checked_workspace_name, _texts(given["workspaces"]))))
        except DiagnosticError as problem:
            raise DiagnosticError(*(item.located(given["workspaces"].range) for item in problem.diagnostics)) from None
        if not workspaces:
            detail = 'List at least one. To leave the root out, name it in "exclude".'
            raise failure("No workspaces", detail, given["workspaces"].range)
    found = RootBlock(
        path,
        _patterns(given["after"], base) if "after" in given else None,
        _patterns(given.get("not_after"), base),
        workspaces,
        _texts(given.get("backend_config")),
        given.get("var_files"),
    )
    found.var_files_in(DEFAULT_WORKSPACE)  # for its mistakes
    return found


def _texts(attribute: Attribute | None, scope: Scope | None = None) -> list[str]:
    if attribute is None:
        return []
    items = sequence_items(evaluate(attribute.expression, scope))
    if items is None or not all(isinstance(item, str) and item and "\0" not in item for item in items):
        detail = f'"{attribute.name}" must be a list of strings, none of them empty.'
        raise DiagnosticError(error("Invalid value", detail, attribute.range).without_excerpt())
    return [str(item) for item in items]


def _patterns(attribute: Attribute | None, base: Path) -> list[FolderPattern]:
    return [_pattern(text, base, attribute.expression.range) for text in _texts(attribute)] if attribute else []


def _pattern(text: str, base: Path, where: Range) -> FolderPattern:
    if os.path.isabs(text) or "\0" in text or "\\" in text:
        raise failure("Invalid path", f"Write it with forward slashes, from the folder of {ROOTS_FILE}.", where)
    try:
        return FolderPattern(clean := os.path.normpath(text), base, matcher(clean), where)
    except ValueError as problem:
        raise failure("Invalid pattern", f'"{text}" is not a valid pattern: {problem}.', where) from None
