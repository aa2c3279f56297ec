"""What is shown and written once the units of a run have their results, wherever they ran."""

from __future__ import annotations

from collections.abc import Sequence

from madang._base.diagnostics import warning
from madang._base.files import write_atomically
from madang._base.records import dataclass
from madang._cli.stack_call import StackCall
from madang._cli.unit_runner import prints_data
from madang._language.values.json_codec import format_json
from madang._render.style import Style
from madang._stacks.run.arguments import has_flag
from madang._stacks.run.frontend import Frontend, OutputKind
from madang._stacks.run.reports import report_file, report_schema, result_table
from madang._stacks.run.results import UnitRunResult
from madang._stacks.run.run_warnings import warnings_after_run
from madang._stacks.terragrunt.context import command_of, is_destroying


@dataclass(frozen=True, slots=True)
class RunEnding:
    call: StackCall
    frontend: Frontend
    words: Sequence[str]
    in_tree: bool
    is_whole_tree: bool
    has_planned_outputs: bool

    @property
    def _style(self) -> Style:
        is_plain = has_flag(self.words, "no-color") or self.call.options.switch("no-color")
        return Style() if is_plain else self.call.view.style

    def _show(self, text: str) -> None:
        self.frontend.show(None, text, OutputKind.NOTE if prints_data(self.words) else OutputKind.OUT)

    def show_warnings(self, results: Sequence[UnitRunResult]) -> None:
        call = self.call
        late = warnings_after_run(results, call.folder, is_whole_tree=self.is_whole_tree)
        self.frontend.report(None, [*call.view.unshown(call.diagnostics), *late])

    def show_results(self, results: Sequence[UnitRunResult]) -> None:
        if not self.in_tree:
            return
        if command_of(self.words) == "plan" and not is_destroying(self.words):
            self._report_drift(results)
        if not results:
            self.frontend.report(None, [warning("No units", "The filters choose none, so nothing was run.")])
        elif not self.call.options.switch("summary-disable"):
            self.show_table(results)

    def show_table(self, results: Sequence[UnitRunResult]) -> None:
        self._show(result_table(results, self.call.folder, self._style))

    def _report_drift(self, results: Sequence[UnitRunResult]) -> None:
        """Show the drift report if anything has changed outside, and write it if that is asked for."""
        call, plans = self.call, [(result.planned.plan, result.plan_of_files) for result in results if result.planned]
        if not call.options.text("drift-report") and all(plan is other and not plan.drift for plan, other in plans):
            return
        from madang._cli.stack_commands.drift import write_drift_report
        from madang._render.drift_report import Cause, drift_text
        from madang._stacks.run.drift import drift_of

        write_drift_report(call, units := drift_of(results, call.folder))
        causes = {item.cause for found in units.values() for item in found or ()}
        # With planned outputs, what follows from another unit's files also comes by way of a data source.
        if Cause.OUTSIDE in causes or (causes - {Cause.FILES} and not self.has_planned_outputs):
            self._show(drift_text(units, self._style))

    def write_reports(self, results: Sequence[UnitRunResult]) -> None:
        call = self.call
        if name := call.options.text("report-file"):
            form = call.options.text("report-format") or ("json" if name.endswith(".json") else "csv")
            text = report_file(results, call.folder, self.words, form)
            (call.folder / name).parent.mkdir(parents=True, exist_ok=True)
            write_atomically(call.folder / name, text.encode(errors="replace"), mode=0o644)
        if name := call.options.text("report-schema-file"):
            write_atomically(call.folder / name, format_json(report_schema(), 2).encode(), mode=0o644)
