"""The way in: Terragrunt's files to units, outlines and stacks."""

from __future__ import annotations

import os
from collections.abc import Collection, Hashable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from madang._base.diagnostics import DiagnosticError, Range, Severity
from madang._base.records import replace
from madang._language.values.marks import unmark_deep
from madang._language.values.model import UNKNOWN, Value, mapping_items
from madang._stacks.once import Once
from madang._stacks.terragrunt.block_specs import STACK
from madang._stacks.terragrunt.context import STACK_NAME, StackContext
from madang._stacks.terragrunt.evaluation import TerragruntFile
from madang._stacks.terragrunt.model import (
    Dependency,
    Edge,
    ExtraArguments,
    KnownAfterApply,
    Outline,
    OutputSource,
    Unit,
)
from madang._stacks.terragrunt.outlines import broken_outline_of, distinct_edges, outline_of, state_outline_of
from madang._stacks.terragrunt.passes import EvalPass
from madang._stacks.terragrunt.rendering import render
from madang._stacks.terragrunt.stack_blocks import KINDS
from madang._stacks.terragrunt.stack_dependencies import stack_outputs
from madang._stacks.terragrunt.stack_file import StackFile, generated_files, read_stack
from madang._stacks.terragrunt.unit_builder import build_unit, written_keys
from madang._stacks.terragrunt.version_constraints import check_tooling

_NOT_RUNS = ("", "render", "exec")


class TerragruntReader:
    """Reads Terragrunt's files for one run, whose threads share it. Paths are absolute and normalised.

    An outline shares no value with a unit: by the unit's turn, another may have written a file that it reads.
    """

    def __init__(self, context: StackContext) -> None:
        self.context = context
        self.shared = Once()
        self._kept: dict[Hashable, dict[Hashable, Any]] = {}

    def outline(self, config: Path) -> Outline:
        def compute() -> Outline:
            with self._pass(config, _unknown, assumes_role=False) as run:
                outline = outline_of(TerragruntFile(run, config))
            return replace(outline, edges=distinct_edges(at for edge in outline.edges for at in self._to_units(edge)))

        return self.shared.get(("outline", config), compute)

    def source_outline(self, config: Path) -> Outline:
        """An outline with only the unit's source. No local is evaluated that the source does not need."""
        with suppress(DiagnosticError), self._pass(config, _unknown, assumes_role=False) as run:
            terraform = TerragruntFile(run, config).merged({"terraform": ("source",)}).one("terraform")
            return Outline(config=config, source=terraform.known("source") if terraform else None)
        return Outline(config=config)

    def broken_outline(self, config: Path) -> Outline:
        """As much as can still be said of a unit whose `outline` fails."""
        outline, edges = Outline(config=config), list[Edge]()
        with suppress(DiagnosticError), self._pass(config, _unknown, assumes_role=False) as run:
            outline = broken_outline_of(TerragruntFile(run, config))
        for edge in outline.edges:
            with suppress(DiagnosticError):
                edges += self._to_units(edge)
        return replace(outline, edges=distinct_edges(edges))

    def _to_units(self, edge: Edge, above: Collection[Path] = ()) -> list[Edge]:
        """An edge to a stack, as edges to its units and to those of the stacks in it."""
        if edge.config.name != STACK_NAME or not os.path.isfile(edge.config):
            return [edge]
        if (real := edge.config.resolve()) in above:
            return []
        files = [path for kind in KINDS for path in self._generated_files(edge.config, kind).values()]
        return [at for path in files for at in self._to_units(replace(edge, config=path), {*above, real})]

    def _generated_files(self, stack: Path, kind: str) -> dict[str, Path]:
        with self._pass(stack, _unknown) as run:
            return generated_files(TerragruntFile(run, stack, STACK), kind)

    def _outputs(self, source: OutputSource, dependency: Dependency) -> Value | None:
        if dependency.config.name != STACK_NAME or dependency.skip_outputs or not os.path.isfile(dependency.config):
            return source(dependency)
        return stack_outputs(dependency, self._generated_files(dependency.config, "unit"), source, self.context.command)

    def state_outline(self, config: Path) -> Unit | None:
        """Enough of the unit to find its state, or None if even that rests on outputs."""
        context = replace(self.context, arguments=("output", "-json"), implied_flags=())
        kept = self._kept.setdefault(("state", config), {})
        with (
            suppress(KnownAfterApply),
            self._pass(config, _unknown, context=context, kept=kept, shares_features=True) as run,
        ):
            return state_outline_of(TerragruntFile(run, config))
        return None

    def unit(self, config: Path, outputs: OutputSource, *, only_checks: bool = False) -> Unit:
        """Evaluate a whole unit.

        `outputs` is asked once for each enabled dependency block. A later call evaluates only what rests on them.
        With `only_checks` nothing is going to run, so version constraints only warn.
        """
        kept, is_run = self._kept.setdefault(config, {}), self.context.command not in _NOT_RUNS
        with self._pass(config, outputs, kept=kept, shares_features=is_run) as run:
            file = TerragruntFile(run, config)
            merged, _ = file.whole()
            check_tooling(merged, self.context.diagnostics, is_binding=not only_checks)
            unit = replace(build_unit(config, merged), own_inputs=_own_inputs(file))
            latent = (found for dependency in unit.dependencies for found in dependency.merge_errors)
            self.context.diagnostics.add(*(replace(item, severity=Severity.WARNING) for item in latent))
            return unit

    def extra_arguments(self, config: Path) -> tuple[ExtraArguments, ...]:
        """A unit's extra_arguments. Raises KnownAfterApply if they rest on outputs."""
        with self._pass(config, _unknown, assumes_role=False) as run:
            merged = TerragruntFile(run, config).merged({"terraform": ("extra_arguments",)})
            return build_unit(config, merged).terraform.extra_arguments

    def inputs(self, config: Path) -> Mapping[str, Value]:
        """A unit's inputs, in which the outputs of other units are unknown."""
        with self._pass(config, _unknown, assumes_role=False) as run:
            return build_unit(config, TerragruntFile(run, config).merged({"inputs": None})).inputs

    def rendered(self, config: Path, outputs: OutputSource) -> dict[str, Value]:
        with self._pass(config, outputs, salvages=True) as run:
            file = TerragruntFile(run, config)
            merged, _ = file.whole()
            with suppress(KnownAfterApply):
                build_unit(config, merged)  # for its checks
            return {name: unmark_deep(value)[0] for name, value in render(merged, file.locals(), {}).items()}

    def stack_file(self, path: Path) -> StackFile:
        with self._pass(path, _unknown) as run:
            return read_stack(TerragruntFile(run, path, STACK))

    @contextmanager
    def _pass(self, config: Path, outputs: OutputSource, **settings: Any) -> Iterator[EvalPass]:
        settings.setdefault("context", self.context)
        run = EvalPass(shared=self.shared, original=config, outputs=partial(self._outputs, outputs), **settings)
        try:
            yield run
        except DiagnosticError as problem:
            # The evaluator raises errors of its own making, but the caller may be waiting for one of its kinds.
            said = {(item.summary, item.detail) for item in problem.diagnostics}
            for raised in run.output_errors:
                if raised is problem or any((item.summary, item.detail) in said for item in raised.diagnostics):
                    raise raised from None
            # Nothing tells which values are secrets here, so none is shown.
            kind = KnownAfterApply if isinstance(problem, KnownAfterApply) else DiagnosticError
            raise kind(*(replace(item, values=()) for item in problem.diagnostics)) from None


def _unknown(dependency: Dependency) -> Value:
    return UNKNOWN


def _own_inputs(file: TerragruntFile) -> dict[str, Range]:
    files = (file, file.autoinclude) if file.autoinclude else (file,)
    attributes = [member.root.attributes["inputs"] for member in files if "inputs" in member.root.attributes]
    if not attributes:
        return {}
    written = {name: where for attribute in attributes for name, where in written_keys(attribute.expression)}
    names = mapping_items(file.with_autoinclude({"inputs": None}).values.get("inputs", {})) or {}
    return {name: written.get(name, attributes[0].name_range) for name in names}
