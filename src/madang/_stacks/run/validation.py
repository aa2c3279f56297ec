"""Checking a tree's files without reading any state."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from madang._base.diagnostics import (
    Diagnostic,
    DiagnosticError,
    Diagnostics,
    Range,
    Severity,
    error,
    suggestion,
    warning,
)
from madang._base.records import replace
from madang._language.config.inputs import automatic_files
from madang._language.config.sources import read_folder
from madang._language.hcl.body import BodySchema
from madang._language.hcl.files import parse_file, read_source
from madang._language.values.model import UNKNOWN
from madang._stacks.discovery.filtering import UnitPicker, filters_of
from madang._stacks.discovery.queue import missing_units, refuse_cycle, refuse_output_cycle
from madang._stacks.discovery.selection import UnitSelection
from madang._stacks.discovery.tree import UnitTree, is_stack
from madang._stacks.terragrunt.context import StackContext
from madang._stacks.terragrunt.model import KnownAfterApply, Unit
from madang._stacks.unit_names import unit_name
from madang._stacks.workdir.working_copy import prepare

if TYPE_CHECKING:
    from madang._stacks.terragrunt.reader import TerragruntReader

_VARIABLES = BodySchema(blocks={"variable": ("name",)})
_DEFAULT = BodySchema(attributes=("default",))


def validate_tree(reader: TerragruntReader, selection: UnitSelection, *, inputs: bool, strict: bool) -> Diagnostics:
    """Check the files of the selected units.

    With `inputs` each unit's module is fetched too. With `strict` an input that it lacks is an error.
    """
    tree, problems = UnitTree(reader), Diagnostics()
    picked = [*filter(os.path.lexists, UnitPicker(tree).pick(filters_of(reader.context, selection), tree.members))]
    for config in picked:
        with problems.collecting():
            if is_stack(config):
                reader.stack_file(config)
            elif (unit := _without_state(reader, config)) and inputs:
                problems.add(*_check_inputs(reader.context, unit, Severity.ERROR if strict else Severity.WARNING))
            elif inputs:
                detail = f"How {_name(reader.context, config)} runs rests on an output that has no mock."
                problems.add(warning("Inputs not checked", detail))
    # Each unit is judged by its own files: the other may be yet to be written or generated.
    problems.add(*(replace(item, severity=Severity.WARNING) for item in missing_units(tree, picked)))
    with problems.collecting():
        wanted = set(picked)
        refuse_cycle(tree, {config: wanted.intersection(tree.needs(config)) for config in picked})
        refuse_output_cycle(tree, picked)
    return problems


def _name(context: StackContext, config: Path) -> str:
    return f'the unit "{unit_name(config, context.folder)}"'


def _without_state(reader: TerragruntReader, config: Path) -> Unit | None:
    """Evaluate a unit with unknown outputs. Mocks are the second choice, as they need not have every output."""
    with suppress(KnownAfterApply):
        return reader.unit(config, lambda _: UNKNOWN, only_checks=True)
    with suppress(KnownAfterApply):
        return reader.unit(config, lambda other: dict(other.mocks) if other.mocks else UNKNOWN, only_checks=True)
    return None


def _check_inputs(context: StackContext, unit: Unit, unused: Severity) -> Iterator[Diagnostic]:
    module = prepare(context, unit).module_dir
    required: dict[str, bool] = {}  # of each declared variable
    for source in read_folder(module, "."):
        for block in parse_file(source).partial_content(_VARIABLES)[0].blocks:
            has_default = "default" in block.body.partial_content(_DEFAULT)[0].attributes
            required[block.labels[0]] = required.get(block.labels[0], True) and not has_default
    given, name = _given(context, unit, module), _name(context, unit.config)
    for variable in sorted(given.keys() - required.keys()):
        detail = f'The module of {name} has no variable "{variable}".{suggestion(variable, required)}'
        yield replace(warning("Unused input", detail, given[variable]), severity=unused).without_excerpt()
    for variable in sorted(required.keys() - given.keys()):
        if required[variable]:
            yield error("Missing input", f'The module of {name} needs "{variable}", and nothing sets it.')


def _given(context: StackContext, unit: Unit, module: Path) -> Mapping[str, Range | None]:
    names, files, variables = [*unit.inputs], automatic_files(module), [*context.environment]
    for extra in unit.terraform.extra_arguments:
        variables += extra.environment
        files += [*extra.required_var_files, *(name for name in extra.optional_var_files if (module / name).exists())]
        words = iter(extra.arguments)
        for flag, equals, value in (word.partition("=") for word in words):
            if flag in ("-var", "-var-file"):
                value = (value if equals else next(words, "")).strip("'\"")
                names += [value.partition("=")[0]] if flag == "-var" else []
                files += [value] if flag == "-var-file" else []
    names += [name.removeprefix("TF_VAR_") for name in variables if name.startswith("TF_VAR_")]
    for file in files:
        try:
            names += parse_file(read_source(module / file, file)).attributes()
        except DiagnosticError as problem:
            raise DiagnosticError(*(item.without_excerpt() for item in problem.diagnostics)) from None
    return {name: unit.own_inputs.get(name) for name in names}
