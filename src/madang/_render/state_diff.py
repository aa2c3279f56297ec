"""The differences between two versions of a state, for people and for programs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, Final

from madang._base.diagnostics import DiagnosticError
from madang._base.records import dataclass
from madang._language.addresses import ObjectAddress
from madang._language.values.borrowed import BorrowedSecrets
from madang._language.values.model import Null
from madang._language.values.types import DYNAMIC
from madang._plans.model import Action
from madang._render.diff.compare import compare_blocks, compare_values
from madang._render.diff.value_pair import DisplayValue, Secret, ValuePair, to_display
from madang._render.diff.writer import DiffWriter, Layout, action_symbols, attribute_name, column_width
from madang._render.resource_values import Schemas, stored_value, with_data_output_marked
from madang._render.style import BOLD, Style
from madang._render.text.headings import block_header
from madang._state.borrowed_secrets import with_keys_hidden
from madang._state.history.differences import ObjectDifference, OutputDifference
from madang._state.model import StateOutput

_ACTIONS: Final = {"added": Action.CREATE, "removed": Action.DELETE}
_KINDS: Final = ("added", "changed", "replaced", "moved", "removed")
_ON_RESTORE: Final = {
    "removed": "These would be forgotten. Any that exists stays as it is, and is no longer managed:",
    "added": "These would come back into the state, whether or not they still exist:",
    "replaced": "Here the present object would be forgotten, and an earlier one with another id would come back:",
    "moved": "These would go back to an earlier address:",
    "changed": "These would be recorded as they were then:",
}


@dataclass(frozen=True, slots=True, repr=False)
class StateComparison:
    """What differs between two versions, with what it takes to show that."""

    names: tuple[str, str]  # as in "serial 7" and "the current state"
    objects: list[ObjectDifference]
    outputs: list[OutputDifference]
    borrowed: BorrowedSecrets
    secrets: frozenset[str]  # the texts to hide in values: the borrowed ones, and those that any version marks
    find_schemas: Callable[[], Schemas]  # starts providers, so it is called only to show values

    def shown(self, address: ObjectAddress) -> str:
        return str(address._replace(instance=with_keys_hidden(address.instance, self.borrowed)))


def comparison_json(comparison: StateComparison) -> dict[str, Any]:
    """Addresses and names, and no value."""
    objects = [
        {
            "address": comparison.shown(item.address),
            "change": item.kind,
            "previous_address": comparison.shown(item.moved_from) if item.moved_from else None,
            "attributes": item.attributes,
        }
        for item in comparison.objects
    ]
    return {"objects": objects, "outputs": [{"name": item.name, "change": item.kind} for item in comparison.outputs]}


def render_restore(comparison: StateComparison, style: Style) -> str:
    """What a restore would do to the state's objects. It shows no value, so it needs no provider."""
    parts = [style.wrap(f"Restoring {comparison.names[1]} changes the state, and no real object.")]
    for kind, lead in _ON_RESTORE.items():
        if found := [item for item in comparison.objects if item.kind == kind and item.is_managed]:
            parts.append("\n".join([style.wrap(lead), *(f"  {_listed(item, comparison)}" for item in found)]))
    if comparison.outputs:
        parts.append(style.wrap(f"These outputs would change: {', '.join(it.name for it in comparison.outputs)}."))
    return "\n\n".join(parts)


def _listed(item: ObjectDifference, comparison: StateComparison) -> str:
    address = comparison.shown(item.address)
    if item.moved_from:
        return f"{comparison.shown(item.moved_from)} -> {address}"
    return f"{address} ({', '.join(item.attributes)})" if item.kind == "changed" and item.attributes else address


def render_comparison(comparison: StateComparison, style: Style, *, show_sensitive: bool = False) -> str:
    """The differences in the manner of a plan. It does not end its last line."""
    before, after = comparison.names
    if not comparison.objects and not comparison.outputs:
        return f"There is no difference between {before} and {after}."
    writer = _ComparisonWriter(comparison, style, show_sensitive)
    counts = Counter(item.kind for item in comparison.objects)
    parts = [f"From {before} to {after}:", *map(writer.object, comparison.objects)]
    if comparison.outputs:
        parts.append("\n".join(["Outputs:", *writer.outputs()]))
    if counts:
        numbers = ", ".join(f"{counts[kind]} {kind}" for kind in _KINDS if counts[kind])
        parts.append(f"{style.paint('Objects in the state:', BOLD)} {numbers}.")
    return "\n\n".join(parts)


class _ComparisonWriter:
    def __init__(self, comparison: StateComparison, style: Style, show_sensitive: bool) -> None:
        self._comparison, self._style = comparison, style
        self._schemas = comparison.find_schemas() if comparison.objects else {}
        self._borrowed = BorrowedSecrets(() if show_sensitive else comparison.secrets)
        self._writer = DiffWriter(style, show_sensitive=show_sensitive)
        self._symbols = action_symbols(style)

    def object(self, item: ObjectDifference) -> str:
        shown = self._comparison.shown
        phrase = f"was moved from {shown(item.moved_from)}" if item.moved_from else f"was {item.kind}"
        lines = [f"{self._style.paint(f'  # {shown(item.address)}', BOLD)} {phrase}"]
        lines += [f"  # ({note})" for note in _notes(item)]
        if item.attributes or item.kind in _ACTIONS:
            lines.append(self._block(item))
        return "\n".join(lines)

    def _block(self, item: ObjectDifference) -> str:
        try:
            sides = [(it, *stored_value(item.address, it, self._schemas)) for it in (item.before, item.after) if it]
        except DiagnosticError:
            # Only the schema knows all that is sensitive.
            names = f"; these differ: {', '.join(item.attributes)}" if item.attributes else ""
            return f"  # (no installed provider has a schema that fits, so its values are hidden{names})"
        stored, schema, _ = sides[-1]
        values = with_data_output_marked(stored.provider.source, *(value for _, _, value in sides))
        absent = Null(schema.block.type)
        old, new = (
            to_display(self._borrowed.marked_for_display(value))
            for value in (values[0] if item.before else absent, values[-1] if item.after else absent)
        )
        body = self._writer.text(compare_blocks(ValuePair(old, new).without(None), schema.block), Layout())
        symbol = self._symbols[_ACTIONS.get(item.kind, Action.UPDATE)]
        return f"{symbol} {block_header(item.address.instance.resource)} {body}"

    def outputs(self) -> Iterator[str]:
        width = column_width([attribute_name(item.name) for item in self._comparison.outputs])
        for item in self._comparison.outputs:
            diff = compare_values(ValuePair(self._side(item.before), self._side(item.after)).without(None), DYNAMIC)
            symbol = self._symbols[_ACTIONS.get(item.kind, Action.UPDATE)]
            yield f"{symbol} {attribute_name(item.name):{width}} = {self._writer.text(diff, Layout())}"

    def _side(self, output: StateOutput | None) -> DisplayValue:
        if output is None:
            return None
        if output.sensitive:
            return Secret(to_display(output.value))
        return to_display(self._borrowed.marked_for_display(output.value))


def _notes(item: ObjectDifference) -> list[str]:
    """What differs beside the attributes."""
    if not (item.before and item.after):
        return []
    notes = []
    if item.before.tainted != item.after.tainted:
        notes.append("it became tainted" if item.after.tainted else "it is no longer tainted")
    if item.before.provider != item.after.provider:
        notes.append(f"its provider went from {item.before.provider} to {item.after.provider}")
    if not (notes or item.attributes or item.moved_from):
        notes.append("only in what is recorded beside its attributes, such as its dependencies")
    return notes
