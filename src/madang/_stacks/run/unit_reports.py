"""The plans of a tree's units, made ready for one page."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from madang._engine.graph.ordering import reach
from madang._operations.reports import unit_report
from madang._render.report.model import UnitReport
from madang._stacks.discovery.tree import UnitTree
from madang._stacks.run.results import UnitRunResult, UnitStatus
from madang._stacks.terragrunt.reader import TerragruntReader
from madang._stacks.unit_names import unit_name


def unit_reports(reader: TerragruntReader, results: Sequence[UnitRunResult]) -> list[UnitReport]:
    def name(config: Path) -> str:
        return unit_name(config, reader.context.folder)

    tree, shown = (
        UnitTree(reader, finds_roots=True),
        [result for result in results if result.outcome is not UnitStatus.EXCLUDED],
    )
    configs = {result.config for result in shown}
    direct = {config: configs.intersection(tree.needs(config)) for config in configs}
    reports = []
    for result in shown:
        needs = frozenset(map(name, reach(direct, direct[result.config])))
        if result.planned:
            reports.append(unit_report(result.planned, name(result.config), needs))
        else:
            note = "It has no plan that can be shown, so its changes are missing here."
            reports.append(UnitReport(name=name(result.config), notes=[note], needs=needs))
    return reports
