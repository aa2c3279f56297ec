"""Plans as a web page or as Markdown."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path

from madang._base.diagnostics import Diagnostics
from madang._engine.graph.building import build_graph
from madang._plans.model import PlanWithSchemas
from madang._render.report.markdown import render_markdown
from madang._render.report.model import UnitReport, report_of
from madang._render.report.page import render_page


def unit_report(planned: PlanWithSchemas, name: str = "", needs: Iterable[str] = ()) -> UnitReport:
    plan = planned.plan
    graph = build_graph(planned.root, planned.schemas, plan.managed_providers, Diagnostics(), allow_cycles=True)
    return report_of(plan, planned.schemas, graph, name, needs)


def render_report(units: Sequence[UnitReport], folder: Path, *, as_html: bool) -> str:
    """The report of the root module or the stack in a folder."""
    return render_page(units, _name_of(folder)) if as_html else render_markdown(units)


def _name_of(folder: Path) -> str:
    """The folder's path from its repository's name on, or else its own name. The rest says only whose machine it is."""
    top = next((path for path in (folder, *folder.parents) if (path / ".git").exists()), folder)
    return folder.relative_to(top.parent).as_posix()
