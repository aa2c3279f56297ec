"""A plan for people to read."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from textwrap import indent
from typing import Final

from madang._base.records import dataclass
from madang._language.addresses import InstanceAddress, ObjectAddress
from madang._language.values.borrowed import BorrowedSecrets
from madang._language.values.model import Null
from madang._language.values.paths import Path
from madang._language.values.types import DYNAMIC
from madang._plans.model import Action, ActionInvocation, Change, OutputChange, Plan, PlanMode
from madang._render.diff.compare import compare_blocks, compare_values
from madang._render.diff.tree import Diff
from madang._render.diff.value_pair import EVERYWHERE, PathTree, Secret, ValuePair, path_tree, to_display
from madang._render.diff.writer import DiffWriter, Layout, action_symbols, attribute_name, column_width
from madang._render.resource_values import Schemas, displayed_values, resource_schema, with_names_hidden
from madang._render.style import BOLD, CYAN, RED, Style
from madang._render.summary import count_changes, reported_changes, reported_drift
from madang._render.text.headings import block_header, heading
from madang._render.text.no_changes import MINIMAL_REFRESH_NOTE, no_changes_text

_LEGEND: Final = {
    Action.CREATE: "create",
    Action.UPDATE: "update in-place (current -> planned)",
    Action.DELETE: "destroy",
    Action.DELETE_THEN_CREATE: "destroy and then create replacement",
    Action.CREATE_THEN_DELETE: "create replacement and then destroy",
    Action.FORGET_THEN_CREATE: "forget and then create replacement",
    Action.READ: "read (data resources)",
    Action.FORGET: "forget",
}


def render_plan(plan: Plan, schemas: Schemas, style: Style, *, show_sensitive: bool = False) -> str:
    """The text of a plan. It starts with an empty line, and ends its last one."""
    return "".join(f"\n{part}\n" for part in PlanWriter(plan, schemas, style, show_sensitive).paragraphs())


@dataclass
class PlanWriter:
    """Writes the parts of a plan as text."""

    plan: Plan
    schemas: Schemas
    style: Style
    show_sensitive: bool

    def __post_init__(self) -> None:
        self.borrowed = BorrowedSecrets(() if self.show_sensitive else self.plan.hidden)
        self._symbols = action_symbols(self.style)
        self._writer = DiffWriter(self.style, show_sensitive=self.show_sensitive)
        self._triggered: dict[tuple[ObjectAddress, bool], list[ActionInvocation]] = {}
        for item in self.plan.invocations:
            if item.triggering and item.event:
                self._triggered.setdefault((item.triggering.address, item.event.is_before), []).append(item)

    def paragraphs(self) -> Iterator[str]:
        plan, style = self.plan, self.style
        changes, outputs = reported_changes(plan), self.outputs()
        drift = list(self._drift(changes, bool(outputs)))
        yield from drift
        if drift and (changes or outputs or plan.errored):
            yield style.rule()
        acts = {change.action for change in changes} - {Action.NO_OP}
        if acts:
            legend = [f"{self._symbols[action]} {words}" for action, words in _LEGEND.items() if action in acts]
            lead = "The execution plan uses these symbols:"
            if style.product.is_link:
                opening = "used the selected providers to generate the following execution plan"
                lead = style.wrap(f"{style.product} {opening}. It uses these symbols:")
            yield "\n".join([lead, *legend])
        if changes or plan.invocations:
            failed = "madang planned the following actions, and then ran into a problem:"
            yield failed if plan.errored else f"{style.product} will perform the following actions:"
            yield from map(self.change, changes)
            yield from (self.invocation(item) for item in plan.invocations if item.event is None)
            yield f"{style.paint('Plan:', BOLD)} {count_changes(plan).planned()}"
        if outputs:
            yield "\n".join(["Changes to Outputs:", *outputs])
            if not (acts or plan.errored or plan.round.deferred or plan.invocations):
                yield style.wrap("Applying this plan saves the new output values, and changes no real object.")
        if plan.round.deferred:
            lines = (f"  # {style.paint(item.address, BOLD)}: {item.reason}" for item in plan.round.deferred)
            yield self.borrowed.hide_keys("\n".join(["Deferred, to be planned once more has been applied:", *lines]))
        elif not changes and not outputs and not plan.invocations:
            if plan.errored:
                yield self._verdict("Planning failed.", RED, "madang could not finish this plan.")
            elif not drift:
                yield no_changes_text(plan.options, style)
        if plan.options.refreshes_minimally and (
            changes or outputs or drift or plan.invocations or plan.round.deferred
        ):
            yield style.wrap(MINIMAL_REFRESH_NOTE)
        if plan.policies:
            from madang._render.text.policy_results import render_policies

            yield self.borrowed.hide_keys(render_policies(plan.policies, style))

    def change(self, change: Change, *, is_drift: bool = False) -> str:
        parts = [self._resource(change, self._compare(change), is_drift)]
        for moment in () if is_drift else ("before", "after"):
            if triggered := self._triggered.get((change.address, moment == "before")):
                lead = self.style.paint(f"    # Actions to be invoked {moment} this change in order:", BOLD)
                parts.append("\n".join([lead, *map(self._action, triggered)]))
        return "\n\n".join(parts)

    def invocation(self, item: ActionInvocation) -> str:
        lead, purpose = self.style.paint(f"  # {item.action}", BOLD), f" for {item.cause}" if item.triggering else ""
        return self.borrowed.hide_keys(f"{lead} will be invoked{purpose}\n") + self._action(item)

    def _action(self, item: ActionInvocation) -> str:
        schema = resource_schema(self.schemas, item.provider.source, item.action.resource).block
        shown = to_display(self.borrowed.marked_for_display(item.config))
        diff = compare_blocks(ValuePair(to_display(Null(schema.type)), shown).without(None), schema)
        body = DiffWriter(self.style, symbols=False, show_sensitive=self.show_sensitive).text(
            diff, Layout(in_full=True)
        )
        _, type_name, name = item.action.resource
        return f'    action "{type_name}" "{name}" {{\n' + indent(f"config {body}", " " * 8) + "\n    }"

    def _verdict(self, lead: str, colour: str, rest: str) -> str:
        return f"{self.style.paint(lead, BOLD + colour)} {self.style.paint(rest, BOLD)}"

    def _compare(self, change: Change, relevant: PathTree = EVERYWHERE) -> Diff:
        schema, (before, after) = displayed_values(change, self.schemas, self.borrowed)
        sides = ValuePair(to_display(before), to_display(after), path_tree(change.replace_paths), relevant)
        return compare_blocks(sides.without(None), schema.block)

    def _resource(self, change: Change, diff: Diff, is_drift: bool = False) -> str:
        writer, is_kept = self._writer, change.action is Action.FORGET
        if is_kept:
            writer = DiffWriter(self.style, symbols=False, show_sensitive=self.show_sensitive)
        body = writer.text(diff, Layout(in_full=change.importing is not None, to_null=not is_kept))
        header = f"{self._symbols[change.action]} {block_header(change.address.instance.resource)}"
        lead = heading(with_names_hidden(change, self.borrowed), self.style, is_drift=is_drift)
        return f"{lead}{header} {body}"

    def outputs(self) -> list[str]:
        width = column_width([attribute_name(output.name) for output in self.plan.outputs])
        return [
            f"{self._symbols[diff.action]} {attribute_name(output.name):{width}} = " + self._writer.text(diff, Layout())
            for output in self.plan.outputs
            if output.action is not Action.NO_OP
            and (diff := _compare_output(output, self.borrowed)).action is not Action.NO_OP
        ]

    def _drift(self, changes: Sequence[Change], outputs_change: bool) -> Iterator[str]:
        if self.plan.options.mode is PlanMode.REFRESH_ONLY:
            drifted = [(change, self._compare(change)) for change in reported_drift(self.plan)]
            advice = (
                "This is a refresh-only plan, so nothing here will be undone. "
                "Applying it records these values in the state"
                + (", and runs the actions." if self.plan.invocations else ", and changes no real object.")
            )
        else:
            drifted = self._relevant_drift()
            if drifted and not outputs_change and not any(map(self._is_visible, changes)):
                return
            advice = (
                "Unless you have made equivalent changes to your configuration, "  # where programs end the drift
                "or ignore_changes covers them, the plan below may undo these changes or respond to them."
            )
        if drifted:
            yield self._verdict("Note:", CYAN, f"Objects have changed outside of {self.style.product}")
            yield "These changes were made since the last apply, and may affect this plan:"
            yield from (self._resource(change, diff, is_drift=True) for change, diff in drifted)
            yield "\n" + self.style.wrap(advice)

    def _is_visible(self, change: Change) -> bool:
        return change.moved_from is not None or self._compare(change).action is not Action.NO_OP

    def _relevant_drift(self) -> list[tuple[Change, Diff]]:
        drift = reported_drift(self.plan)
        paths: dict[InstanceAddress, list[Path]] = {}
        for address, path in self.plan.relevant_attributes if drift else ():
            paths.setdefault(address, []).append(path)
        compared = (
            (change, self._compare(change, path_tree(paths[change.address.instance])))
            for change in drift
            if change.address.instance in paths
        )
        return [(change, diff) for change, diff in compared if diff.action is not Action.NO_OP]


def _compare_output(output: OutputChange, borrowed: BorrowedSecrets) -> Diff:
    sides = [
        to_display(side if output.sensitive else borrowed.marked_for_display(side))
        for side in (output.before, output.after)
    ]
    old, new = map(Secret, sides) if output.sensitive else sides
    return compare_values(ValuePair(old, new).without(None), DYNAMIC)
