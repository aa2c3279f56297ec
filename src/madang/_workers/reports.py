"""A unit's result as plain data, from which a client makes the result that a local run would have."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from madang._base.diagnostics import Diagnostic, DiagnosticError, Range, Severity, Source
from madang._language.addresses import ProviderSource
from madang._language.schema.portable import schema_from_data, schema_to_data
from madang._operations.context import OperationContext
from madang._operations.requests import OperationSettings
from madang._operations.saved_plans import configuration_of
from madang._plans.model import PlanWithSchemas
from madang._plans.plan_file import decode_plan, encode_plan
from madang._stacks.run.results import UnitRunResult, UnitStatus

_NAME = "A worker's plan"


def result_to_data(result: UnitRunResult, diagnostics: Iterable[Diagnostic]) -> dict[str, Any]:
    """`diagnostics` has the unit's errors and warnings, with no secret in them."""
    planned, of_files = result.planned, result.plan_of_files
    return {
        "result": [result.outcome.value, result.status, result.reason, result.cause, result.started, result.ended],
        "planned": planned and _planned_to_data(planned),
        "plan_of_files": of_files and ((planned is not None and of_files is planned.plan) or encode_plan(of_files)),
        "inputs": list(result.inputs),
        "own_inputs": {name: _place(where) for name, where in result.own_inputs.items()},
        "diagnostics": [
            [it.severity.value, it.summary, it.detail, it.subject and _place(it.subject), it.address]
            for it in diagnostics
        ],
    }


def result_from_data(data: Mapping[str, Any], config: Path) -> tuple[UnitRunResult, list[Diagnostic]]:
    """The result, and the unit's warnings."""
    outcome, *rest = data["result"]
    result = UnitRunResult(config, UnitStatus(outcome), *rest)
    if data["planned"]:
        with suppress(DiagnosticError):  # The configuration of a plan that failed may not load.
            result.planned = _planned_from_data(data["planned"], config.parent)
    if result.planned and (of_files := data["plan_of_files"]):
        result.plan_of_files = result.planned.plan if of_files is True else decode_plan(of_files, _NAME)
    result.inputs, result.own_inputs = data["inputs"], {name: _range(*at) for name, at in data["own_inputs"].items()}
    found = [
        Diagnostic(Severity(severity), summary, detail, at and _range(*at), address, show_excerpt=False)
        for severity, summary, detail, at, address in data["diagnostics"]
    ]
    result.errors = [item for item in found if item.is_error]
    return result, [item for item in found if not item.is_error]


def _planned_to_data(planned: PlanWithSchemas) -> dict[str, Any]:
    plan = planned.plan
    types = {name.type for tree in planned.root.walk() for name in (*tree.module.resources, *tree.module.actions)}
    types |= {at.instance.resource.type for state in (plan.prior, plan.previous.state) for at in state.objects}
    schemas = [[*source, schema_to_data(schema, types)] for source, schema in planned.schemas.items()]
    return {"plan": encode_plan(plan), "schemas": schemas}


def _planned_from_data(data: Mapping[str, Any], folder: Path) -> PlanWithSchemas:
    plan = decode_plan(data["plan"], _NAME)
    context = OperationContext(OperationSettings(folder=folder, launch_folder=folder, environment={}))
    schemas = {ProviderSource(*source): schema_from_data(schema) for *source, schema in data["schemas"]}
    return PlanWithSchemas(plan, configuration_of(context, plan, quiet=True).load_calls().root, schemas)


def _place(where: Range) -> list[Any]:
    return [where.source.name, *where.source.position(where.start)[:2]]


def _range(name: str, line: int, column: int) -> Range:
    """A place in a file whose text is not at hand."""
    text = "\n" * (line - 1) + " " * (column - 1)
    return Range(Source(name, text), len(text), len(text))
