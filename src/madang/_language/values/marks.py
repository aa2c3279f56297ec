"""Putting marks on values and taking them off."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Final

from madang._language.values.model import LEAVES, ListValue, MapValue, Mark, Marked, Marks, Value, children
from madang._language.values.paths import Key, Path, step_key

NO_MARKS: Final[Marks] = frozenset()
SENSITIVE: Final[Marks] = frozenset({Mark.SENSITIVE})
EPHEMERAL: Final[Marks] = frozenset({Mark.EPHEMERAL})


def with_marks(value: Value, marks: Marks) -> Value:
    """The value with these marks added to its own."""
    if not marks:
        return value
    if isinstance(value, Marked):
        return Marked(value.value, value.marks | marks)
    return Marked(value, marks)


def sensitive_if(is_sensitive: bool, value: Value) -> Value:
    return with_marks(value, SENSITIVE) if is_sensitive else value


def unmark(value: Value) -> tuple[Value, Marks]:
    """Take off the outermost marks only."""
    return (value.value, value.marks) if isinstance(value, Marked) else (value, NO_MARKS)


def contains_marks(value: Value) -> bool:
    """Whether the value, or anything inside it, carries any mark."""
    if type(value) in LEAVES:
        return False
    # Objects and leaves are most of what providers handle, and are spared a call.
    for item in value.values() if type(value) is dict else children(value):
        if type(item) not in LEAVES and contains_marks(item):
            return True
    return type(value) is Marked


def unmark_deep(value: Value) -> tuple[Value, Marks]:
    """Take off the marks at every depth, and return them as one set."""
    plain, paths = unmark_paths(value)
    return plain, NO_MARKS.union(*paths.values())


def unmark_paths(value: Value) -> tuple[Value, dict[Path, Marks]]:
    """Take off all marks, and say where each was."""
    found: dict[Path, Marks] = {}
    return (_strip(value, (), found) if contains_marks(value) else value), found


def _strip(value: Value, path: Path, found: dict[Path, Marks]) -> Value:
    if isinstance(value, Marked):
        found[path] = value.marks
        value = value.value
    if isinstance(value, dict):
        return {name: _strip(item, (*path, name), found) for name, item in value.items()}
    if isinstance(value, MapValue):
        items = {key: _strip(item, (*path, Key(key)), found) for key, item in value.items.items()}
        return MapValue(value.element_type, items)
    if isinstance(value, tuple):
        return tuple(_strip(item, (*path, Key(index)), found) for index, item in enumerate(value))
    if isinstance(value, ListValue):
        elements = (_strip(item, (*path, Key(index)), found) for index, item in enumerate(value.items))
        return ListValue(value.element_type, tuple(elements))
    return value


def mark_paths(value: Value, paths: Mapping[Path, Marks]) -> Value:
    """Put marks on the value at each path, undoing `unmark_paths`. A path that leads nowhere is left out."""
    return _mark(value, list(paths.items()), 0) if paths else value


def mark_sensitive(value: Value, paths: Iterable[Path]) -> Value:
    return mark_paths(value, dict.fromkeys(paths, SENSITIVE)) if paths else value


def _mark(value: Value, paths: list[tuple[Path, Marks]], depth: int) -> Value:
    value, own = unmark(value)
    deeper: dict[int | str, list[tuple[Path, Marks]]] = {}
    for path, marks in paths:
        if len(path) == depth:
            own |= marks
        else:
            deeper.setdefault(step_key(path[depth]), []).append((path, marks))

    def child(key: int | str, item: Value) -> Value:
        return _mark(item, deeper[key], depth + 1) if key in deeper else item

    if deeper:
        if isinstance(value, dict):
            value = {name: child(name, item) for name, item in value.items()}
        elif isinstance(value, MapValue):
            value = MapValue(value.element_type, {key: child(key, item) for key, item in value.items.items()})
        elif isinstance(value, tuple):
            value = tuple(child(index, item) for index, item in enumerate(value))
        elif isinstance(value, ListValue):
            value = ListValue(value.element_type, tuple(child(*pair) for pair in enumerate(value.items)))
    return with_marks(value, own)


def paths_with(mark: Mark, paths: Mapping[Path, Marks]) -> frozenset[Path]:
    """The paths that carry the mark."""
    return frozenset([path for path, marks in paths.items() if mark in marks] if paths else ())


def has_mark(value: Value, mark: Mark) -> bool:
    """Whether the value, or anything inside it, carries the mark."""
    return mark in unmark_deep(value)[1]
