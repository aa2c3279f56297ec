"""One evaluation of a unit's files, against one set of dependency outputs."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, TypeVar, cast

from madang._base.diagnostics import DiagnosticError, Range, failure
from madang._base.records import dataclass, field, replace
from madang._language.eval.functions.table import FunctionContext, FunctionTable
from madang._language.values.marks import SENSITIVE, with_marks
from madang._language.values.model import Value, mapping_items
from madang._stacks.once import Once
from madang._stacks.terragrunt.block_specs import BlockSpec
from madang._stacks.terragrunt.context import StackContext
from madang._stacks.terragrunt.documents import BlockNode, read_document
from madang._stacks.terragrunt.model import Dependency, OutputSource

_Result = TypeVar("_Result")


@dataclass(slots=True, kw_only=True, eq=False, repr=False)
class EvalPass:
    context: StackContext
    shared: Once  # by the whole run
    original: Path  # the unit's file
    outputs: OutputSource
    kept: dict[Hashable, Any] = field(default_factory=dict)  # what rests on no output, for the unit's later passes
    assumes_role: bool = True  # whether the get_aws functions go by iam_role
    knows_working_dir: bool = True
    shares_features: bool = False  # whether the unit's defaults count as --feature, in every file that it reads
    salvages: bool = False  # whether a missing attribute makes only its own part of a value unknown, with a warning
    files_read: set[Path] = field(default_factory=set)
    globs_read: set[str] = field(default_factory=set)
    output_errors: list[DiagnosticError] = field(default_factory=list)  # what `outputs` raised
    # Grows whenever an output is looked at, which tells what may be kept.
    _touches: list[None] = field(default_factory=list)
    _passing: dict[Hashable, Any] = field(default_factory=dict)
    _active: dict[Hashable, str] = field(default_factory=dict)
    _calls: Counter[Hashable] = field(default_factory=Counter)

    def aside(self, **changes: bool) -> EvalPass:
        """A pass that finds out what a function needs, where that function could itself be met."""
        kept = self.kept.setdefault(("aside", *changes), {})
        settings: dict[str, Any] = {"kept": kept, "_passing": {}, "_active": {}, "_calls": Counter(), **changes}
        return replace(self, **settings)

    def shown(self, path: Path) -> str:
        return os.path.relpath(path, self.context.folder)

    def document(self, path: Path, spec: BlockSpec) -> BlockNode:
        try:
            # A hook or an upstream unit may write the file anew during the run.
            status = path.stat()
        except (OSError, ValueError) as problem:
            reason = problem.strerror if isinstance(problem, OSError) else "not a usable path"
            raise failure("Cannot read file", f"{self.shown(path)}: {reason}.") from None
        key = (path, spec, status.st_mtime_ns, status.st_size)
        return self.shared.get(key, lambda: read_document(path, self.shown(path), spec))

    def functions(self, folder: Path) -> FunctionTable:
        return self.shared.get(
            ("functions", folder), lambda: FunctionTable(FunctionContext(folder, self.context.environment))
        )

    def remember(
        self, key: Hashable, compute: Callable[[], _Result], name: str, where: Range, *, variant: bool = False
    ) -> _Result:
        """Compute a value once, and refuse a cycle.

        `variant` tells apart two results that can differ only through outputs.
        """
        if key in self.kept:
            return cast(_Result, self.kept[key])
        own = (key, variant)
        if own in self._passing:
            self.touch()
            return cast(_Result, self._passing[own])
        if own in self._active:
            names = [*list(self._active.values())[list(self._active).index(own) :], name]
            raise failure("Cycle", f"These need each other: {' -> '.join(names)}.", where)
        before = len(self._touches)
        self._active[own] = name
        try:
            result = compute()
        finally:
            del self._active[own]
        if len(self._touches) == before:
            return cast(_Result, self.kept.setdefault(key, result))
        self._passing[own] = result
        return result

    def touch(self) -> None:
        self._touches.append(None)

    def fetch(self, dependency: Dependency) -> Value | None:
        """Get a dependency's outputs.

        Each output is marked while expressions work on it, so that no error quotes it.
        """
        try:
            outputs = self.outputs(dependency)
        except DiagnosticError as problem:
            self.output_errors.append(problem)
            raise
        items = None if outputs is None else mapping_items(outputs)
        return outputs if items is None else {name: with_marks(item, SENSITIVE) for name, item in items.items()}

    def once_per_unit(self, call: Hashable, perform: Callable[[], _Result]) -> _Result:
        """Perform a side effect only in the first pass.

        The nth such call of a later pass gets what the nth got then.
        """
        self._calls[call] += 1
        key = (call, self._calls[call])
        if key not in self.kept:
            self.kept[key] = perform()
        return cast(_Result, self.kept[key])
