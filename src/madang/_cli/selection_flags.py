"""The flags that say which units of a tree a command covers."""

from __future__ import annotations

from madang._cli.long_flags import LongFlag
from madang._cli.stack_call import NO_EFFECT
from madang._flags.parsing import Options
from madang._stacks.discovery.selection import EXCLUDES_FILE, FILTERS_FILE, UnitSelection

# Each older flag, and the filter that it stands for.
_OLDER = {
    "queue-include-dir": "{%s}",
    "queue-exclude-dir": "!{%s}",
    "queue-include-units-reading": "reading={%s}",
    "units-that-include": "reading={%s}",
}
ROOTS = LongFlag("roots", "Take plain root modules for units even in a tree that has Terragrunt's.")
FILTERING = (
    LongFlag("filter", "Only the units that this picks. Repeatable.", "FILTER", repeatable=True),
    LongFlag("filters-file", f"Read filters from here, one a line, and not from {FILTERS_FILE}.", "FILE"),
    LongFlag("no-filters-file", "Read no file of filters."),
    LongFlag("filter-affected", "Only the units that differ between the default branch and HEAD."),
    LongFlag("filter-allow-destroy", "Stop, and do not just warn, if a git range removes a unit."),
    LongFlag("queue-include-dir", "The same as --filter={GLOB}.", "GLOB", repeatable=True),
    LongFlag("queue-exclude-dir", "The same as --filter=!{GLOB}.", "GLOB", repeatable=True),
    LongFlag("queue-include-units-reading", "The same as --filter=reading=FILE.", "FILE", repeatable=True),
    LongFlag("units-that-include", "The same as --filter=reading=FILE.", "FILE", repeatable=True),
    LongFlag("queue-excludes-file", f"Leave out what this file lists. The default is {EXCLUDES_FILE}.", "FILE"),
    LongFlag("queue-include-external", "Also the dependencies outside the working folder."),
    LongFlag("queue-exclude-external", NO_EFFECT),
    LongFlag("queue-strict-include", NO_EFFECT),
)
SELECTING: tuple[LongFlag, ...] = (
    ROOTS,
    *FILTERING,
    LongFlag("graph", "The unit in the working folder, and all that depend on it."),
    LongFlag("graph-root", "Where --graph looks for units. The default is the git repository.", "DIR"),
)


def selection_of(options: Options) -> UnitSelection:
    older = (form % value for flag, form in _OLDER.items() for value in options.all(flag))
    return UnitSelection(
        filters=(*options.all("filter"), *older),
        filters_file=None if options.switch("no-filters-file") else options.text("filters-file") or FILTERS_FILE,
        excludes_file=options.text("queue-excludes-file") or EXCLUDES_FILE,
        affected=options.switch("filter-affected"),
        allow_destroy=options.switch("filter-allow-destroy"),
        external=options.switch("queue-include-external") or options.switch("external"),
        graph=options.switch("graph"),
        graph_root=options.text("graph-root"),
    )
