"""The commands on a state's earlier versions."""

from madang._cli.command import Command
from madang._cli.invocation import Invocation
from madang._cli.terminal.approval import is_approved
from madang._flags import common
from madang._flags.parsing import Flag
from madang._operations.state_history import DEFAULT_ENTRIES, compare_serials, list_history
from madang._operations.state_restore import restore
from madang._render.state_diff import StateComparison, comparison_json, render_comparison, render_restore
from madang._render.state_history import entry_json, render_history


def _history(call: Invocation) -> int:
    view, limit = call.view, call.options.count("limit", DEFAULT_ENTRIES)
    entries, has_more = list_history(call.context, limit)
    if view.has_json:
        view.documents([list(map(entry_json, entries))])
    if view.has_text:
        view.console.out(render_history(entries, view.style) if entries else "Nothing has been applied here yet.")
        if has_more:
            view.console.out(f"There are older ones. -limit={limit * 5} shows more.")
    view.diagnostics(call.context.diagnostics, beside_data=True)
    return 0


def _diff(call: Invocation) -> int:
    view, (older, *newer) = call.view, call.options.arguments
    comparison = compare_serials(call.context, older, newer[0] if newer else None)
    if view.has_json:
        view.documents([comparison_json(comparison)])
    if view.has_text:
        view.console.out(render_comparison(comparison, view.style, show_sensitive=view.shows_sensitive))
    view.diagnostics(call.context.diagnostics, beside_data=True)
    return 0


def _restore(call: Invocation) -> int:
    view, reference = call.view, call.options.arguments[0]

    def approve(comparison: StateComparison) -> bool:
        view.for_people(render_restore(comparison, view.style) + "\n")
        view.message("state_restore", f"Restoring serial {reference}", **comparison_json(comparison))
        call.show_diagnostics()
        question, workspace = f"Do you want to restore serial {reference}", call.context.settings.workspace
        question += "?" if workspace == "default" else f' in workspace "{workspace}"?'
        return call.options.switch("auto-approve") or is_approved(
            call.context.services.prompts, question, "approve with -auto-approve"
        )

    restored = restore(call.context, reference, approve, force=call.options.switch("force"))
    if restored is None:
        view.text("Cancelled.")
        return 1
    if restored.serial is None:
        view.text(f"The state is the same as serial {reference}, so nothing was written.")
    else:
        view.text(
            f'Restored serial {reference} as serial {restored.serial}. "madang plan" compares it with what exists.'
        )
    return 0


HISTORY = Command(
    _history,
    "List the versions of the state, newest first, with who wrote each, when, and with which command. "
    'The current one has a "*".',
    (
        Flag("json", "Write one JSON array."),
        common.JSON_INTO,
        Flag("limit", f"List at most N versions. The default is {DEFAULT_ENTRIES}.", "N"),
        common.STATE,
        *common.VARIABLES,
    ),
)
DIFF = Command(
    _diff,
    "Show what changed in the state from one serial to another, or to the current state.",
    (
        Flag("json", "Write JSON, with the addresses and the names of attributes, and no value."),
        common.JSON_INTO,
        common.SHOW_SENSITIVE,
        common.STATE,
        *common.VARIABLES,
    ),
    "SERIAL [SERIAL]",
)
RESTORE = Command(
    _restore,
    "Store an earlier version of the state as its next serial. It first shows which objects would be forgotten or "
    "come back, and asks. No real object is changed.",
    (
        Flag("auto-approve", "Do not ask for approval."),
        Flag("force", "Restore even if the current state cannot be read, or has another lineage."),
        common.INPUT,
        common.STATE,
        *common.LOCKING,
        *common.VARIABLES,
        *common.JSON_FORMS,
    ),
    "SERIAL",
)
