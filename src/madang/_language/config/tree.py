"""Following module calls to load the whole configuration."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

from madang._base.diagnostics import Diagnostics, Range, Source, error, failure, suggestion, warning
from madang._base.records import dataclass, replace
from madang._language.addresses import ModulePath, format_module_path
from madang._language.config.early import EarlyScope
from madang._language.config.model import Module, ModuleCall, ModuleTree, Variable
from madang._language.config.module import load_module
from madang._language.config.provider_bindings import check_providers
from madang._language.config.settings import read_requirement
from madang._language.config.sources import ConfigSources
from madang._language.config.working_context import WorkingContext
from madang._language.eval.evaluator import evaluate
from madang._language.eval.scope import Scope
from madang._language.hcl.expressions import Expression
from madang._language.values.model import Marked, Null, Value

MAX_MODULE_DEPTH = 100


@dataclass(frozen=True, slots=True)
class ModuleRequest:
    """A module call with its source and version evaluated, for a store to locate."""

    path: ModulePath
    source: str
    version: str  # a constraint; empty for none
    caller_folder: str
    where: Range


class ModuleStore(ABC):
    """Where modules are: installed in a folder, being installed, or inside a saved plan."""

    @abstractmethod
    def locate(self, request: ModuleRequest) -> str:
        """The module's folder, relative to the root module."""

    @abstractmethod
    def read(self, folder: str) -> Sequence[Source]: ...

    def expecting(self, requests: Sequence[ModuleRequest]) -> AbstractContextManager[None]:
        """Announce the requests that will be located inside the block, so that a store can start early."""
        return nullcontext()


class _PendingCall(NamedTuple):
    scope: EarlyScope  # the caller's
    call: ModuleCall
    request: ModuleRequest


class SavedModules(ModuleStore):
    """The modules inside a saved plan."""

    def __init__(self, sources: ConfigSources) -> None:
        self._sources = sources

    def locate(self, request: ModuleRequest) -> str:
        return self._sources.folders[".".join(request.path)]

    def read(self, folder: str) -> Sequence[Source]:
        return [Source(name, text) for name, text in self._sources.files[folder].items()]


class TreeLoader:
    """Loads the module tree. That takes two steps, because the root module's variables can decide what it calls."""

    def __init__(self, store: ModuleStore, default_host: str, diagnostics: Diagnostics) -> None:
        self.sources = ConfigSources(default_host, {"": "."})
        self._store = store
        self._diagnostics = diagnostics
        self._modules: dict[str, Module] = {}

    def load_root(self, folder: str = ".") -> ModuleTree:
        return ModuleTree((), self._module(folder), folder)

    def load_calls(
        self, root: ModuleTree, working_context: WorkingContext, root_input: Callable[[Variable], Value | None]
    ) -> None:
        problems = Diagnostics()
        # A level at a time, so that its modules can download side by side.
        pending = _calls_of(EarlyScope(root, working_context, root_input), problems)
        while pending:
            level, pending = pending, []
            requests = [item.request for item in level]
            with self._store.expecting(requests):
                for item in level:
                    with problems.collecting():
                        pending += _calls_of(self._load_call(*item, problems), problems)
        problems.raise_errors()
        check_providers(root, problems)
        problems.raise_errors()
        self._diagnostics.add(*problems)

    def _module(self, folder: str) -> Module:
        if folder not in self._modules:
            sources = self._store.read(folder)
            self.sources.files[folder] = {source.name: source.text for source in sources}
            self._modules[folder] = load_module(sources, self.sources.default_host, self._diagnostics)
        return self._modules[folder]

    def _load_call(
        self, scope: EarlyScope, call: ModuleCall, request: ModuleRequest, problems: Diagnostics
    ) -> EarlyScope:
        caller, folder = scope.tree, self._store.locate(request)
        _refuse_recursion(caller, folder, call)
        self.sources.folders[".".join(request.path)] = folder
        child = ModuleTree(request.path, self._module(folder), folder, caller, call, request.source, request.version)
        caller.children[call.name] = child
        _check_call(child, call, problems)
        return scope.child(child)


def _compute_requirements(scope: EarlyScope) -> None:
    """Give the tree a module of its own, with the provider requirements that its variables decide."""
    module = scope.tree.module
    if computed := module.computed_requirements:
        read = {name: read_requirement(item, module.default_host, scope) for name, item in computed.items()}
        scope.tree.module = replace(module, requirements=module.requirements | read)


def _calls_of(scope: EarlyScope, problems: Diagnostics) -> list[_PendingCall]:
    tree, found = scope.tree, []
    with problems.collecting():
        _compute_requirements(scope)
    for name, call in sorted(tree.module.calls.items()):
        with problems.collecting():
            source = early_text(call.source, scope, "source")
            version = early_text(call.version, scope, "version") if call.version else ""
            request = ModuleRequest((*tree.path, name), source, version, tree.folder, call.source.range)
            found.append(_PendingCall(scope, call, request))
    return found


def early_text(expression: Expression, scope: Scope, argument: str) -> str:
    """Evaluate a module call's source or version, before planning."""
    value = evaluate(expression, scope)
    if argument == "version" and isinstance(value, Null):
        return ""
    if not isinstance(value, str):
        detail = "It cannot be sensitive or ephemeral." if isinstance(value, Marked) else "It must be a string."
        raise failure(f"Invalid module {argument}", detail, expression.range)
    return value


def _refuse_recursion(caller: ModuleTree, folder: str, call: ModuleCall) -> None:
    ancestor: ModuleTree | None = caller
    while ancestor:
        if ancestor.folder == folder or len(ancestor.path) >= MAX_MODULE_DEPTH:
            detail = f"The module in {folder} calls itself, or calls are nested over {MAX_MODULE_DEPTH} deep."
            raise failure("Endless module calls", detail, call.source.range)
        ancestor = ancestor.parent


def _check_call(child: ModuleTree, call: ModuleCall, problems: Diagnostics) -> None:
    module, called = child.module, format_module_path(child.path)
    unknown = [argument for name, argument in call.arguments.items() if name not in module.variables]
    for argument in unknown:
        detail = f'{called} has no variable "{argument.name}".{suggestion(argument.name, module.variables)}'
        problems.add(error("Unsupported argument", detail, argument.name_range))
    for name, variable in module.variables.items():
        if variable.default is None and name not in call.arguments and not unknown:
            detail = f'{called} needs a value for "{name}", which has no default.'
            problems.add(error("Missing required argument", detail, call.range))
    if module.backend:
        problems.add(warning("Backend ignored", "Only the root module's backend counts.", module.backend.range))
