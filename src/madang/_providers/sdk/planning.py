"""What the options of an object's attributes make of its plan. Nested items are paired by index or key."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from madang._language.schema.objects import map_nested, nested_items
from madang._language.values.equality import raw_equal
from madang._language.values.model import NULL, Null, Unknown, Value, is_wholly_known
from madang._language.values.paths import Key, Path, value_at
from madang._providers.sdk.conversion import default_value, to_python
from madang._providers.sdk.type_specs import Member, TypeSpec

# Given an attribute's value and its counterparts in other objects: its new value, or None to go on inside it.
Rule = Callable[..., Value | None]


def _rebuild(spec: TypeSpec, rule: Rule, value: Value, *others: Value) -> Value:
    if not isinstance(value, dict):
        return value
    result = {}
    for name, member in spec.members.items():
        twins = [_at(other, (name,)) for other in others]
        ruled = rule(member, value[name], *twins)
        result[name] = _rebuild_inside(spec, name, rule, value[name], twins) if ruled is None else ruled
    return result


def _rebuild_inside(spec: TypeSpec, name: str, rule: Rule, value: Value, others: list[Value]) -> Value:
    inner = spec.members[name].inner
    if inner is None or spec.block is None:
        return value

    def rebuild_item(key: int | str | None, item: Value) -> Value:
        return _rebuild(inner, rule, item, *(other if key is None else _at(other, (Key(key),)) for other in others))

    return map_nested(spec.block.nested[name], value, rebuild_item)


def _at(value: Value, path: Path) -> Value:
    found = value_at(value, path)
    return NULL if found is None else found


def differs(first: Value, second: Value, path: Path = ()) -> bool:
    """Whether two objects differ at the path. An unknown value counts as different."""
    ours, theirs = _at(first, path), _at(second, path)
    if isinstance(ours, Null) and isinstance(theirs, Null):
        return any(isinstance(_at(second, path[:depth]), Unknown) for depth in range(len(path)))
    return not raw_equal(ours, theirs)


def with_defaults(spec: TypeSpec, value: Value) -> Value:
    return _rebuild(spec, lambda member, item: default_value(member) if isinstance(item, Null) else None, value)


def without_defaults(spec: TypeSpec, value: Value) -> Value:
    """The object with null for each argument that has its default."""

    def rule(member: Member, item: Value) -> Value | None:
        is_default = member.default and not member.options.block and raw_equal(item, default_value(member))
        return Null(member.spec.type) if is_default else None

    return _rebuild(spec, rule, value)


def proposal(spec: TypeSpec, config: Value, prior: Value) -> Value:
    """The configuration, with defaults, and with the computed values that the prior object has."""

    def rule(member: Member, item: Value, before: Value, has_prior: Value) -> Value | None:
        if not isinstance(item, Null) or not member.options.computed:
            return None
        return Unknown(member.spec.type) if isinstance(has_prior, Null) else before

    proposed = _rebuild(spec, rule, with_defaults(spec, config), prior, _presence(spec, prior))
    return keeping_same(spec, proposed, prior)


def _presence(spec: TypeSpec, prior: Value) -> Value:
    """The object with no null attribute, which tells one that is null from one of an item that is new."""
    return _rebuild(spec, lambda _, item: True if isinstance(item, Null) else None, prior)


def keeping_same(spec: TypeSpec, new: Value, old: Value) -> Value:
    """`new`, with the old value wherever the author's `same` says that the difference means nothing."""

    def rule(member: Member, item: Value, before: Value) -> Value | None:
        same = member.options.same
        if same is None or any(isinstance(side, Null) or not is_wholly_known(side) for side in (item, before)):
            return None
        is_same = raw_equal(before, item) or same(to_python(member.spec, before), to_python(member.spec, item))
        return before if is_same else None

    return _rebuild(spec, rule, new, old)


def with_unstable_unknown(spec: TypeSpec, planned: Value, config: Value, prior: Value) -> Value:
    """The planned update, unknown wherever a value is not stable and neither the user nor the author has set it."""

    def rule(member: Member, item: Value, written: Value, before: Value) -> Value | None:
        is_open = not member.options.stable and isinstance(written, Null) and not differs(before, item)
        return Unknown(member.spec.type) if is_open else None

    return _rebuild(spec, rule, planned, config, prior)


def replace_paths(spec: TypeSpec, prior: Value, planned: Value, path: Path = ()) -> Iterator[Path]:
    """The changed attributes that have `replace`."""
    for name, member in spec.members.items():
        before, after, at = _at(prior, (name,)), _at(planned, (name,)), (*path, name)
        if not differs(before, after):
            continue
        if member.options.replace:
            yield at
        elif member.inner and spec.block and _can_force(member.inner):
            nested = spec.block.nested[name]
            items = dict(nested_items(nested, before)) | dict(nested_items(nested, after))
            for steps in [()] if isinstance(after, Unknown) else items:
                if isinstance(_at(after, steps), Unknown):
                    yield at
                else:
                    yield from replace_paths(member.inner, _at(before, steps), _at(after, steps), at + steps)


def _can_force(spec: TypeSpec) -> bool:
    return any(item.options.replace or (item.inner and _can_force(item.inner)) for item in spec.members.values())
