"""Writing one resource block with for_each or count for several imported objects.

What the objects share is written in the block. What differs goes into a local value, with an entry for each.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import NamedTuple, TypeAlias

from madang._engine.plan.generated_text import (
    argument_text,
    block_of,
    blocks_text,
    formatted,
    is_generated,
    is_unset,
    written_blocks,
)
from madang._language.addresses import InstanceKey, ResourceName, key_order, quote
from madang._language.config.model import ProviderName
from madang._language.schema.model import BlockSchema, NestedSchema, Nesting
from madang._language.values.marks import unmark
from madang._language.values.model import Value, mapping_items

_Entry: TypeAlias = dict[str, str]  # the expressions that are particular to one object, by name


class ImportedObject(NamedTuple):
    value: Value  # with its marks, so that nothing sensitive is written
    provider_key: InstanceKey


def repeated_resource_text(
    resource: ResourceName,
    provider: ProviderName | None,
    schema: BlockSchema,
    objects: Mapping[InstanceKey, ImportedObject],
    local: str,
) -> tuple[str, str]:
    """The resource block, and the locals block that defines `local`. The keys are strings, or count from 0."""
    keys = sorted(objects, key=key_order)
    has_count = isinstance(keys[0], int)
    own = f"local.{local}[count.index]" if has_count else "each.value"
    lines, entries = _shared_body(schema, [objects[key].value for key in keys], own)
    head = [f"count = length(local.{local})" if has_count else f"for_each = local.{local}"]
    if provider and objects[keys[0]].provider_key is not None:
        head.append(f"provider = {provider}[{own}.provider]")
        for key, entry in zip(keys, entries, strict=True):
            entry["provider"] = quote(str(objects[key].provider_key))
    elif provider:
        head.append(f"provider = {provider}")
    by_key = {quote(str(key)): _object(entry) for key, entry in zip(keys, entries, strict=True)}
    table = _list(entries) if has_count else _object(by_key)
    return block_of(resource, [*head, "", *lines]), formatted(["locals {", f"{local} = {table}", "}"])


def _shared_body(schema: BlockSchema, values: Sequence[Value], own: str) -> tuple[list[str], list[_Entry]]:
    """The body for all of the objects, and the entry of each, to which the body refers as `own`."""
    objects = [mapping_items(unmark(value)[0]) or {} for value in values]
    lines, entries = list[str](), [_Entry() for _ in objects]
    for name, attribute in sorted(schema.attributes.items()):
        if not is_generated(name, attribute, schema.is_exact) or all(is_unset(schema, item[name]) for item in objects):
            continue
        texts = [argument_text(schema, name, item[name]) for item in objects]
        if len(set(texts)) == 1:
            lines.append(f"{name} = {texts[0]}")
        else:
            lines.append(f"{name} = {own}.{name}")
            _note(entries, name, texts)
    for name, nested in sorted(schema.blocks.items()):
        blocks = [item[name] for item in objects]
        if len({tuple(blocks_text(name, nested, value)) for value in blocks}) == 1:
            lines += blocks_text(name, nested, blocks[0])
        else:
            block, texts = _shared_blocks(name, nested, blocks, f"{own}.{name}")
            lines += block
            _note(entries, name, texts)
    return lines, entries


def _shared_blocks(name: str, nested: NestedSchema, values: Sequence[Value], own: str) -> tuple[list[str], list[str]]:
    """The lines for a block type in which the objects differ, and the expression that each gives it."""
    written = [written_blocks(nested, value) for value in values]
    if any(unmark(value)[1] for value in values):
        # As for a single object, one empty block marks the place.
        return _dynamic(name, "", own, ["# sensitive"]), ["[{}]" if blocks else "[]" for blocks in written]
    if nested.nesting is not Nesting.MAP:
        return _blocks_labelled(name, "", nested.block, [[item for _, item in blocks] for blocks in written], own)
    # OpenTofu refuses a label that comes from each.value, so each label has a block of its own.
    lines, entries, by_label = list[str](), [_Entry() for _ in values], list(map(dict, written))
    for label in sorted({label for blocks in by_label for label in blocks}):
        items = [[blocks[label]] if label in blocks else [] for blocks in by_label]
        block, texts = _blocks_labelled(name, label, nested.block, items, f"{own}[{label}]")
        lines += block
        _note(entries, label, texts)
    return lines, list(map(_object, entries))


def _blocks_labelled(
    name: str, label: str, schema: BlockSchema, blocks: Sequence[Sequence[Value]], own: str
) -> tuple[list[str], list[str]]:
    """A plain block if each object has one, and otherwise a dynamic one."""
    items = [item for some in blocks for item in some]
    if all(len(some) == 1 for some in blocks):
        body, entries = _shared_body(schema, items, own)
        return [f"{name} {label} {{", *body, "}"], list(map(_object, entries))
    body, entries = _shared_body(schema, items, f"{name}.value")
    left = iter(entries)
    return _dynamic(name, label, own, body), [_list(list(islice(left, len(some)))) for some in blocks]


def _dynamic(name: str, label: str, source: str, body: Sequence[str]) -> list[str]:
    labels = [f"labels = [{label}]"] if label else []
    return [f"dynamic {quote(name)} {{", f"for_each = {source}", *labels, "content {", *body, "}", "}"]


def _note(entries: Sequence[_Entry], name: str, texts: Sequence[str]) -> None:
    for entry, text in zip(entries, texts, strict=True):
        # After a brace, the bare word would start a for expression.
        entry[quote(name) if name == "for" else name] = text


def _object(entry: _Entry) -> str:
    return "\n".join(["{", *(f"{name} = {text}" for name, text in entry.items()), "}"]) if entry else "{}"


def _list(entries: Sequence[_Entry]) -> str:
    return "\n".join(["[", *(f"{_object(entry)}," for entry in entries), "]"]) if entries else "[]"
