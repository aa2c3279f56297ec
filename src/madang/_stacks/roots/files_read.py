"""The files that a configuration rests on: its modules' files, and those that functions and providers read."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Final, NamedTuple

from madang._base.diagnostics import DiagnosticError
from madang._language.config.sources import is_configuration
from madang._language.eval.functions.definition import FunctionError
from madang._language.eval.functions.globs import find_paths, matches_path
from madang._language.eval.references import calls
from madang._language.hcl.body import Attribute, Block
from madang._language.hcl.expressions import Expression, FunctionCall, Traversal, TupleConstructor
from madang._language.hcl.files import parse_template, read_source
from madang._language.hcl.walk import children as parts_of
from madang._language.values.model import Value, children, mapping_items
from madang._stacks.roots.expression_walk import arguments_in_scope, calls_in_scope, written_arguments
from madang._stacks.roots.module_folders import REMOTE_STATE, ModuleFolder
from madang._stacks.roots.static_scope import StaticModule, StaticRoot, StaticScope
from madang._state.backends.state_address import ANY, may_be_equal

_READS: Final = re.compile(r"(core::)?(templatefile|file(base64|exists|set|md5|sha\d+|base64sha\d+)?)")
# The arguments in which providers and provisioners take paths, as in source_dir, chart and command.
_NAMES_PATHS: Final = re.compile(
    r"(^|_)(file|filename|path|dir|directory|source|chart|script|program|command|context|dockerfile|playbook)s?$"
)
_WITH_PATHS: Final = ("resource", "data", "ephemeral", "action", "provider", "check", "module")
_WORD: Final = re.compile(r"""[^\s"'=;|&<>()]+""")
_MAX_TEMPLATE_DEPTH: Final = 8


class FilesRead:
    """What one configuration reads, as absolute paths with no link in them. Raises DiagnosticError.

    A path that cannot be told wholly counts for every file that it could be.
    """

    def __init__(self, root: StaticRoot) -> None:
        self._root = root
        self._folder = os.path.realpath(root.folder)

    def includes_any(self, files: Collection[Path]) -> bool:
        """Whether one of these files is read, or would be if it were still there."""
        folders, links = self._modules
        if any(file in links or (file.parent in folders and is_configuration(file.name)) for file in files):
            return True
        patterns = self._patterns if any(not is_configuration(file.name) for file in files) else ()
        return any(_covers(pattern, str(file)) for pattern in patterns for file in files)

    def existing(self) -> set[Path]:
        """The files that are read and are there now."""
        found = {file for folder in self._modules[0] for file in _configuration_files(folder)}
        for pattern in self._patterns:
            with suppress(FunctionError):
                found.update(map(Path, filter(os.path.isfile, find_paths(Path("/"), _as_glob(pattern)))))
        return found | self._modules[1]

    @cached_property
    def _instances(self) -> list[StaticModule]:
        return list(self._root.module.walk())

    @cached_property
    def _modules(self) -> tuple[set[Path], set[Path]]:
        """The modules' folders, and the files that links in them lead to."""
        folders, pending = set[Path](), [self._root.module]
        while pending:
            module = pending.pop()
            folders.add(module.folder.path)
            pending += filter(None, (module.child(call, module.scope) for call in module.folder.calls.values()))
        return folders, {file for folder in folders for file in _linked_files(self._root.folders.at(folder))}

    @cached_property
    def _patterns(self) -> set[_Pattern]:
        found: set[_Pattern] = set()
        for module in self._instances:
            for block in _reading_blocks(module.folder):
                # What a local module does with its arguments is seen in that module.
                has_paths = not (block.type == "module" and module.local_source(block))
                # A block with no instance may have none because of what its count reads.
                for scope in module.scope.instances(block) or [module.scope]:
                    for item, inner in arguments_in_scope(block.body, scope, partial(_may_read, block)):
                        found.update(self._read_by(item.expression, inner))
                        if has_paths and _names_path(block, item):
                            found.update(self._named_by(item.expression, inner))
        return found

    def _read_by(self, expression: Expression, scope: StaticScope, depth: int = 0) -> Iterator[_Pattern]:
        for call, inner in calls_in_scope(expression, scope, _is_reader):
            path, name = inner.text(call.arguments[0]), call.name.removeprefix("core::")
            if name == "fileset":
                yield from (_Pattern(at, inner.text(call.arguments[-1])) for at in self._absolute(path or "."))
            elif path:
                yield from map(_Pattern, self._absolute(path))
            if name == "templatefile" and ANY not in path and depth < _MAX_TEMPLATE_DEPTH:
                yield from self._read_by_template(path, inner.value(call.arguments[-1]), inner, depth)

    def _read_by_template(self, path: str, given: Value, scope: StaticScope, depth: int) -> Iterator[_Pattern]:
        with suppress(DiagnosticError):
            template = parse_template(read_source(self._root.folder / path, path))
            yield from self._read_by(template, scope.with_names(mapping_items(given) or {}), depth + 1)

    def _named_by(self, expression: Expression, scope: StaticScope) -> Iterator[_Pattern]:
        """The files and folders that an argument may name, other than those that hold a whole module."""
        inner, scope = scope.followed(expression)
        texts = [scope.text(item) for item in (inner.items if isinstance(inner, TupleConstructor) else (inner,))]
        texts += [item for item in children(scope.value(inner)) if isinstance(item, str)]
        for word in {word for text in texts for word in (text, *_WORD.findall(text)) if "\n" not in word}:
            for path in self._absolute(word) if word and not word.startswith(ANY) else ():
                known = Path(os.path.dirname(path.partition(ANY)[0]) if ANY in path else path)
                if not any(folder.is_relative_to(known) for folder in self._modules[0]):
                    yield from (_Pattern(path), _Pattern(path, "**"))

    def _absolute(self, path: str) -> set[str]:
        """A path as it is written, and with its links followed: either may be what changes."""
        written = os.path.join(self._folder, path)
        return {os.path.normpath(written), *(() if ANY in path else (os.path.realpath(written),))}


class _Pattern(NamedTuple):
    path: str  # which may hold ANY
    inside: str | None = None  # as for fileset, if the path is a folder


def _covers(pattern: _Pattern, file: str) -> bool:
    if pattern.inside is None:
        return may_be_equal(pattern.path, file)
    if ANY in pattern.path + pattern.inside:
        return may_be_equal(f"{pattern.path}/{ANY}", file)
    with suppress(FunctionError):
        return matches_path(_as_glob(pattern), file)
    return False


def _as_glob(pattern: _Pattern) -> str:
    path = re.sub(r"[*?\[\]{}\\]", r"\\\g<0>", pattern.path)
    return os.path.normpath(path if pattern.inside is None else f"{path}/{pattern.inside}").replace(ANY, "*")


def _is_reader(call: FunctionCall) -> bool:
    return bool(call.arguments and _READS.fullmatch(call.name))


def _names_path(block: Block, item: Attribute) -> bool:
    """Whether the argument gives a path to a provider, a provisioner or a module: by its name, or by using path.*."""
    if block.type not in _WITH_PATHS or block.labels[:1] == (REMOTE_STATE,):
        return False
    if (block.type, item.name) == ("module", "source"):
        return False
    return bool(_NAMES_PATHS.search(item.name)) or _has_path_outside_reader(item.expression)


def _has_path_outside_reader(expression: Expression) -> bool:
    if isinstance(expression, Traversal):
        return expression.root == "path"
    is_reader = isinstance(expression, FunctionCall) and _is_reader(expression)
    return not is_reader and any(map(_has_path_outside_reader, parts_of(expression)))


def _may_read(block: Block, item: Attribute) -> bool:
    return _names_path(block, item) or any(map(_is_reader, calls(item.expression)))


def _reading_blocks(folder: ModuleFolder) -> list[Block]:
    def find() -> list[Block]:
        blocks = (block for source in folder.sources for block in folder.blocks_in(source))
        return [block for block in blocks if any(_may_read(block, item) for item in written_arguments(block.body))]

    return folder.remembered.get("reading blocks", find)


def _configuration_files(folder: Path) -> list[Path]:
    return [file for file in folder.glob("*") if is_configuration(file.name)]


def _linked_files(folder: ModuleFolder) -> list[Path]:
    def find() -> list[Path]:
        return [Path(os.path.realpath(file)) for file in _configuration_files(folder.path) if file.is_symlink()]

    return folder.remembered.get("links", find)
