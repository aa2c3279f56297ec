"""The plans of a tree's units, made ready for one page."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from madang._api.reports import unit_report
from madang._graph.ordering import reach
from madang._render.report.model import UnitReport
from madang._stack.results import Outcome, UnitResult
from madang._stack.tree import Tree
from madang._units.locations import unit_name
from madang._units.reader import Reader


def unit_reports(reader: Reader, results: Sequence[UnitResult]) -> list[UnitReport]:
    def name(config: Path) -> str:
        return unit_name(config, reader.context.folder)

    tree, shown = Tree(reader), [result for result in results if result.outcome is not Outcome.EXCLUDED]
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
