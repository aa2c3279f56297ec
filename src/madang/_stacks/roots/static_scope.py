"""Evaluating a configuration before it is initialised or planned. Whatever needs a provider is unknown."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Final

from madang._base.diagnostics import DiagnosticError, Range
from madang._install.module_manifest import ManifestEntry, read_manifest
from madang._language.config.inputs import final_value
from madang._language.config.model import Variable
from madang._language.config.tree import MAX_MODULE_DEPTH
from madang._language.eval.evaluator import evaluate
from madang._language.eval.functions.definition import Function
from madang._language.eval.functions.table import FunctionContext, FunctionTable
from madang._language.eval.scope import unknown_function
from madang._language.hcl.body import Attribute, Block, BodySchema
from madang._language.hcl.expressions import (
    AttrStep,
    Conditional,
    Expression,
    FunctionCall,
    Group,
    JsonString,
    Template,
    Traversal,
)
from madang._language.hcl.json_strings import as_template
from madang._language.values.conversion import convert
from madang._language.values.marks import unmark_deep
from madang._language.values.model import UNKNOWN, Null, Value, iteration
from madang._language.values.paths import PathError
from madang._language.values.types import STRING
from madang._stacks.roots.module_folders import ModuleFolder, ModuleFolders, argument, is_local_source
from madang._state.backends.state_address import ANY, either_text

_META: Final = BodySchema(("count", "for_each"))
_MAX_INSTANCES: Final = 1000  # beyond which a block is looked at once, with an unknown key
_FORMAT_VERB: Final = re.compile(r"%[-+# 0-9.\[\]]*[a-zA-Z]")


class StaticRoot:
    """What all the modules of one configuration share."""

    def __init__(
        self,
        folders: ModuleFolders,
        folder: Path,
        environment: Mapping[str, str],
        given: Callable[[Variable], Value | None] = lambda _: None,
        workspace: str = ANY,
    ) -> None:
        self.folders = folders
        self.folder = folder
        self.environment = environment
        self.given = given  # the value of a root variable, or None if it is not set
        self.workspace = workspace

    @cached_property
    def module(self) -> StaticModule:
        return StaticModule(self, self.folders.at(self.folder), ".")

    @cached_property
    def functions(self) -> FunctionTable:
        return FunctionTable(FunctionContext(self.folder, self.environment))

    @cached_property
    def downloaded(self) -> Mapping[str, ManifestEntry]:
        return self.read_downloaded()

    def read_downloaded(self) -> Mapping[str, ManifestEntry]:
        with suppress(DiagnosticError):
            data_dir = self.folder / (self.environment.get("TF_DATA_DIR") or ".terraform")
            return read_manifest(data_dir / "modules/modules.json")
        return {}


class StaticModule:
    """One instance of a module, as a scope."""

    def __init__(
        self,
        root: StaticRoot,
        folder: ModuleFolder,
        path: str,
        call: tuple[Block, StaticScope] | None = None,
    ) -> None:
        self.root = root
        self.folder = folder
        self.path = path  # as path.module gives it
        self.scope = StaticScope(self, {})
        self._call = call
        self._values: dict[tuple[str, str], Value] = {}

    def walk(self, enters: Callable[[ModuleFolder], bool] = lambda _: True) -> Iterator[StaticModule]:
        """This instance and those below it. A module that must be downloaded counts only once it has been."""
        yield self
        for call in self.folder.calls.values():
            if (first := self.child(call, self.scope)) and enters(first.folder):
                for scope in self.scope.instances(call):
                    yield from StaticModule(self.root, first.folder, first.path, (call, scope)).walk(enters)

    def local_source(self, call: Block) -> str | None:
        """The folder that a call names, relative to the root module. None unless it is on this disk."""
        source = self.scope.text(argument(call.body, "source"))
        if ANY in source or not is_local_source(source):
            return None
        return posixpath.normpath(posixpath.join(self.path, source.replace("\\", "/")))

    def child(self, call: Block, scope: StaticScope) -> StaticModule | None:
        path = self.local_source(call)
        if path is None and (entry := self.root.downloaded.get(".".join([*self._names, call.labels[0]]))):
            path = entry.folder
        if path is None:
            return None
        folder = self.root.folders.at(os.path.join(self.root.folder, path))
        return None if self._is_inside(folder) else StaticModule(self.root, folder, path, (call, scope))

    def definition(self, kind: str, name: str) -> tuple[Expression, StaticScope] | None:
        """The expression that a local, or a variable of a called module, stands for."""
        if kind == "local" and name in self.folder.locals:
            return self.folder.locals[name].expression, self.scope
        if kind == "var" and self._call and (given := argument(self._call[0].body, name)):
            return given, self._call[1]
        return None

    def named(self, kind: str, name: str) -> Value:
        """The value of a variable, a local or a path."""
        if (kind, name) not in self._values:
            self._values[kind, name] = UNKNOWN  # which ends a cycle
            self._values[kind, name] = self._compute(kind, name)
        return self._values[kind, name]

    def output(self, call_name: str, name: str) -> Value:
        """An output of a call that has one instance."""
        if (key := (f"module.{call_name}", name)) not in self._values:
            self._values[key], call = UNKNOWN, self.folder.calls.get(call_name)
            child = self.child(call, self.scope) if call and not _repetition(call) else None
            if child and name in child.folder.outputs:
                self._values[key] = child.scope.value(argument(child.folder.outputs[name].body, "value"))
        return self._values[key]

    def _compute(self, kind: str, name: str) -> Value:
        if kind == "path":
            return {"module": self.path, "root": ".", "cwd": str(self.root.folder)}.get(name, UNKNOWN)
        if kind in ("terraform", "tofu"):
            return self.root.workspace if name == "workspace" and self.root.workspace != ANY else UNKNOWN
        written = self.definition(kind, name)
        value = written[1].value(written[0]) if written else None
        if kind == "var" and (variable := self.folder.variables.get(name)):
            return final_value(variable, value if self._call else self.root.given(variable), None)
        return UNKNOWN if value is None else value

    @property
    def _names(self) -> list[str]:
        return [*self._call[1].module._names, self._call[0].labels[0]] if self._call else []

    def _is_inside(self, folder: ModuleFolder) -> bool:
        return folder is self.folder or bool(self._call and self._call[1].module._is_inside(folder))


class StaticScope:
    """A module's scope with `each`, `count` and the variables of loops. It gives unknown in place of any error."""

    def __init__(self, module: StaticModule, names: Mapping[str, Value]) -> None:
        self.module = module
        self._names = names

    def with_names(self, names: Mapping[str, Value]) -> StaticScope:
        return StaticScope(self.module, {**self._names, **names})

    def resolve(self, traversal: Traversal) -> tuple[Value, int]:
        if traversal.root in self._names:
            return self._names[traversal.root], 0
        match traversal.root, [step.name if isinstance(step, AttrStep) else step.key for step in traversal.steps[:2]]:
            case (("var" | "local" | "path" | "terraform" | "tofu"), [str(name), *_]):
                return self.module.named(traversal.root, name), 1
            case "module", [str(call), str(name)]:
                return self.module.output(call, name), 2
        return UNKNOWN, len(traversal.steps)

    def function(self, name: str, where: Range) -> Function:
        if found := self.module.root.functions.get(name):
            return found
        raise unknown_function(name, (), where)

    def value(self, expression: Expression | None) -> Value:
        with suppress(DiagnosticError):
            return unmark_deep(evaluate(expression, self))[0] if expression else UNKNOWN
        return UNKNOWN

    def pairs(self, collection: Expression | None) -> list[tuple[Value, Value]]:
        """The keys and values of a collection. If they cannot be told, one pair of unknowns."""
        found = iteration(self.value(collection))
        listed = None if found is None else list(found)
        return [(UNKNOWN, UNKNOWN)] if listed is None or len(listed) > _MAX_INSTANCES else listed

    def instances(self, block: Block) -> list[StaticScope]:
        """A scope for each instance of a block."""
        given = _repetition(block)
        if "count" in given:
            count = self.value(given["count"].expression)
            indexes: list[Value] = [*range(count)] if type(count) is int and count <= _MAX_INSTANCES else [UNKNOWN]
            return [self.with_names({"count": {"index": index}}) for index in indexes]
        if "for_each" in given:
            pairs = self.pairs(given["for_each"].expression)
            return [self.with_names({"each": {"key": key, "value": value}}) for key, value in pairs]
        return [self]

    def followed(self, expression: Expression, depth: int = 0) -> tuple[Expression, StaticScope]:
        """The expression behind any parentheses, locals and module arguments."""
        found: tuple[Expression, StaticScope] | None = None
        match expression:
            case Group(inner):
                found = inner, self
            case JsonString():
                with suppress(DiagnosticError):
                    found = as_template(expression), self
            case Traversal(kind, (AttrStep(name),)) if kind not in self._names:
                with suppress(DiagnosticError):
                    found = self.module.definition(kind, name)
        return found[1].followed(found[0], depth + 1) if found and depth < MAX_MODULE_DEPTH else (expression, self)

    def text(self, expression: Expression | None, depth: int = 0) -> str:
        """An expression's text, with ANY for each part that cannot be told. Null gives the empty text."""
        value = self.value(expression)
        if isinstance(value, Null):
            return ""
        with suppress(PathError):
            if isinstance(text := convert(value, STRING), str):
                return text
        # Locals that refer to each other would never end.
        if expression is None or depth > 8:
            return ANY
        inner, scope = self.followed(expression)
        return re.sub(f"{ANY}+", ANY, scope._partial_text(inner, depth + 1))

    def _partial_text(self, expression: Expression, depth: int) -> str:
        match expression:
            case Template(parts):
                return "".join(self.text(part, depth) for part in parts)
            case Conditional(_, first, second):
                return either_text(self.text(first, depth), self.text(second, depth))
            case FunctionCall("abspath" | "pathexpand" | "tostring", (inner,)):
                return self.text(inner, depth)
            case FunctionCall("format", (form, *rest)):
                texts = (self.text(item, depth) for item in rest)
                return _FORMAT_VERB.sub(
                    lambda verb: (next(texts, ANY), ANY)[verb[0] not in ("%s", "%v", "%d")], self.text(form, depth)
                )
        return ANY


def _repetition(block: Block) -> Mapping[str, Attribute]:
    return block.body.partial_content(_META)[0].attributes if block.type not in ("locals", "variable") else {}
