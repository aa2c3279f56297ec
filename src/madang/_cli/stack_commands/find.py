"""find, list and dag graph."""

from __future__ import annotations

import shutil
import sys
from typing import TYPE_CHECKING

from madang._cli.long_flags import LongFlag
from madang._cli.output_forms import chosen_form, named_for
from madang._cli.selection_flags import FILTERING, ROOTS, selection_of
from madang._cli.stack_call import NO_EFFECT, READING, StackCall, StackCommand, idle

if TYPE_CHECKING:
    from madang._render.text.unit_lists import ListedUnit

_DETAILS = ("exclude", "include", "dependencies", "reading")
_IDLE = idle(
    "backend-bootstrap backend-require-bootstrap disable-bucket-update no-discovery-auth-provider-cmd "
    "queue-ignore-dag-order queue-ignore-errors"
)
_LISTING = (
    ROOTS,
    LongFlag("dag", "Put each unit after those that it needs."),
    LongFlag("queue-construct-as", "Order and exclude units as for this command.", "COMMAND", aliases=("as",)),
    LongFlag("dependencies", "Show what each unit needs, in the formats that have a place for it."),
    LongFlag("external", "Also the dependencies outside the working folder."),
    LongFlag("no-hidden", "Leave out folders whose names start with a dot."),
    LongFlag("hidden", NO_EFFECT),
)


def _is_ordered(call: StackCall) -> bool:
    return call.options.switch("dag") or bool(call.options.text("queue-construct-as"))


def _items(call: StackCall, *, detailed: bool) -> list[ListedUnit]:
    from madang._stacks.discovery.listing import list_tree
    from madang._stacks.terragrunt.reader import TerragruntReader

    options, ordered = call.options, _is_ordered(call)
    command = (options.text("queue-construct-as") or "").split()
    items = list_tree(
        TerragruntReader(call.context(command)),
        selection_of(options),
        hidden=not options.switch("no-hidden"),
        detailed=detailed or ordered,
        with_files=options.switch("reading"),
        ordered=ordered,
        command=command,
    )
    call.view.diagnostics(call.diagnostics, beside_data=True)
    return items


def _find(call: StackCall) -> int:
    from madang._render.text.unit_lists import listed_json

    is_json = chosen_form(call.options, ("text", "json")) == "json"
    if call.options.switch("why"):
        return _explain(call, as_json=is_json)
    wanted = [name for name in _DETAILS if is_json and call.options.switch(name)]
    items = [item for item in _items(call, detailed=bool(wanted)) if not item.is_excluded]
    if is_json:
        call.view.documents([[listed_json(item, wanted) for item in items]], indent=2)
    else:
        call.view.console.out("".join(f"{item.path}\n" for item in items), end="")
    return 0


def _explain(call: StackCall, *, as_json: bool) -> int:
    from madang._render.text.unit_lists import verdicts_text
    from madang._stacks.discovery.listing import explain_folders
    from madang._stacks.terragrunt.reader import TerragruntReader

    items = explain_folders(TerragruntReader(call.context()))
    if as_json:
        call.view.documents([[{"path": it.path, "root": it.is_root, "reason": it.reason} for it in items]], indent=2)
    else:
        call.view.console.out(verdicts_text(items), end="")
    return 0


def _list(call: StackCall) -> int:
    from madang._render.text import unit_lists

    form = chosen_form(call.options, ("text", "long", "tree", "dot"))
    dependencies = call.options.switch("dependencies")
    items = [item for item in _items(call, detailed=dependencies) if form == "dot" or not item.is_excluded]
    match form:
        case "dot":
            text = unit_lists.units_dot(items)
        case "tree":
            text = unit_lists.dependents_text(items) if _is_ordered(call) else unit_lists.folders_text(items)
        case "long":
            text = unit_lists.long_text(items, dependencies=dependencies)
        case _:
            text = unit_lists.columns_text(items, shutil.get_terminal_size().columns if sys.stdout.isatty() else 80)
    call.view.console.out(text, end="")
    return 0


def _graph(call: StackCall) -> int:
    from madang._render.text.unit_lists import units_dot

    call.view.console.out(units_dot(_items(call, detailed=True)), end="")
    return 0


FIND = StackCommand(
    _find,
    "Name the units and stacks in the working folder and below it, one a line or as JSON.",
    (
        LongFlag("format", "text or json.", "FORMAT"),
        LongFlag("json", "The same as --format=json.", aliases=("j",)),
        *_LISTING,
        LongFlag("why", "Say of each folder with .tf files whether it is a root module, and why."),
        LongFlag("exclude", "Add each unit's exclude block to the JSON."),
        LongFlag("include", "Add the files that each unit includes to the JSON."),
        LongFlag("reading", "Add the files that each unit reads to the JSON."),
        *_IDLE,
        *FILTERING,
        *READING,
    ),
)
LIST = StackCommand(
    _list,
    "Show the units and stacks in the working folder and below it, for people.",
    (
        *named_for(
            "list",
            LongFlag("format", "text, long, tree or dot.", "FORMAT"),
            LongFlag("long", "The same as --format=long.", aliases=("l",)),
            LongFlag("tree", "The same as --format=tree.", aliases=("T",)),
            *_LISTING,
        ),
        *_IDLE,
        *FILTERING,
        *READING,
    ),
)
DAG_GRAPH = StackCommand(
    _graph, "Show which units need which, in Graphviz's DOT language.", (ROOTS, *_IDLE, *FILTERING, *READING)
)
