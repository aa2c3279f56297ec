"""The units and stacks of a tree, as `find`, `list` and `dag graph` show them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from madang._base.records import dataclass, field
from madang._render.json_values import Json
from madang._render.text.columns import cells, padded
from madang._render.text.graphs import dot_name
from madang._render.text.trees import Branch, branch_lines


@dataclass(frozen=True, slots=True, kw_only=True)
class ListedUnit:
    """One unit or stack in a listing."""

    path: str
    kind: str  # unit or stack
    workspace: str | None = None
    dependencies: Sequence[str] = ()
    includes: Mapping[str, str] = field(default_factory=dict)
    reading: Sequence[str] = ()
    exclude: Json | None = None
    is_excluded: bool = False


class FolderVerdict(NamedTuple):
    """Whether a folder is a root, and why."""

    path: str
    is_root: bool
    reason: str


def verdicts_text(items: Sequence[FolderVerdict]) -> str:
    cell = max((cells(item.path) for item in items), default=0) + 2
    return "".join(
        f"{padded(item.path, cell)}{'a root' if item.is_root else 'not a root'}: {item.reason}\n" for item in items
    )


def listed_json(item: ListedUnit, wanted: Sequence[str]) -> Json:
    details = {
        "exclude": item.exclude,
        "include": dict(item.includes),
        "dependencies": list(item.dependencies),
        "reading": list(item.reading),
    }
    return (
        {"type": item.kind, "path": item.path}
        | ({"workspace": item.workspace} if item.workspace else {})
        | {key: details[key] for key in details if key in wanted and details[key]}
    )


def columns_text(items: Sequence[ListedUnit], width: int) -> str:
    cell = max((len(item.path) for item in items), default=0) + 2
    cells, count = [item.path.ljust(cell) for item in items], max(width // cell, 1)
    return "\n".join("".join(cells[start : start + count]) for start in range(0, len(cells), count)) + "\n"


def long_text(items: Sequence[ListedUnit], *, dependencies: bool) -> str:
    cell = max((len(item.path) for item in items), default=0) + 2
    rows = [("Type", "Path", "Dependencies"), *((item.kind, item.path, ", ".join(item.dependencies)) for item in items)]
    return "".join(
        f"{kind:6}{path.ljust(cell) + needs if dependencies and needs else path}\n" for kind, path, needs in rows
    )


def folders_text(items: Sequence[ListedUnit]) -> str:
    inside: dict[tuple[str, ...], list[Branch]] = {(): []}
    for parts in (tuple(item.path.split("/")) for item in items if item.path != "."):
        for place in (parts[:end] for end in range(1, len(parts) + 1) if parts[:end] not in inside):
            inside[place] = []
            inside[place[:-1]].append(Branch(place[-1], inside[place]))
    return _tree(inside[()])


def dependents_text(items: Sequence[ListedUnit]) -> str:
    """A tree of dependents.

    Each unit under all that it needs, with its own dependents under its last mention. The smallest tree is first.
    """
    roots: list[Branch] = []
    last: dict[str, tuple[list[Branch], str]] = {}  # the branches under a unit, and the root that they are in
    sizes: Counter[str] = Counter()
    for item in items:
        for above, root in [last[path] for path in item.dependencies if path in last] or [(roots, item.path)]:
            last[item.path] = ([], root)
            above.append(Branch(item.path, last[item.path][0]))
            sizes[root] += 1
    return _tree(sorted(roots, key=lambda root: (sizes[root.label], root.label)))


def _tree(branches: Sequence[Branch]) -> str:
    return ".\n" + "".join(branch_lines(branches, corner="╰──"))


def units_dot(items: Sequence[ListedUnit]) -> str:
    lines = []
    for item in sorted(items, key=lambda item: item.path):
        lines.append(f"\t{dot_name(item.path)} {'[color=red]' if item.is_excluded else ''};\n")
        lines += [f"\t{dot_name(item.path)} -> {dot_name(other)};\n" for other in item.dependencies]
    return f"digraph {{\n{''.join(lines)}}}\n"
