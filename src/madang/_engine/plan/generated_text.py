"""Writing the resource block that would describe an imported object."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress

from madang._base.diagnostics import Source
from madang._language.addresses import ResourceName, quote
from madang._language.eval.functions.tfvars import encode_expr
from madang._language.hcl.formatting import format_source
from madang._language.hcl.tokens import is_identifier
from madang._language.schema.model import AttributeSchema, BlockSchema, NestedSchema, Nesting
from madang._language.schema.objects import nested_items
from madang._language.values.json_codec import implied_value, parse_json
from madang._language.values.marks import contains_marks, unmark
from madang._language.values.model import Null, Value
from madang._language.values.paths import Path, step_key


def resource_text(resource: ResourceName, provider: str | None, schema: BlockSchema, value: Value) -> str:
    """The resource block for an object. `value` carries its marks, so that nothing sensitive is written."""
    return block_of(resource, [*([f"provider = {provider}"] if provider else []), *_body(schema, value)])


def block_of(resource: ResourceName, lines: Iterable[str]) -> str:
    return formatted([f"resource {quote(resource.type)} {quote(resource.name)} {{", *lines, "}"])


def formatted(lines: Iterable[str]) -> str:
    return format_source(Source("generated.tf", "\n".join(lines)))


def is_generated(name: str, attribute: AttributeSchema, is_exact: bool = False) -> bool:
    """Whether a generated block has this argument."""
    # The old SDK calls `id` optional, though it can never be set.
    is_settable = (attribute.required or attribute.optional) and (is_exact or name != "id" or not attribute.computed)
    return is_settable and not attribute.deprecated


def is_unset(schema: BlockSchema, value: Value) -> bool:
    """Whether an argument with this value needs no line."""
    return schema.is_exact and isinstance(unmark(value)[0], Null)


def _body(schema: BlockSchema, value: Value) -> Iterator[str]:
    fields = unmark(value)[0]
    assert isinstance(fields, dict)
    for name, attribute in sorted(schema.attributes.items()):
        if is_generated(name, attribute, schema.is_exact) and not is_unset(schema, fields[name]):
            yield f"{name} = {argument_text(schema, name, fields[name])}"
    for name, nested in sorted(schema.blocks.items()):
        yield from blocks_text(name, nested, fields[name])


def written_blocks(nested: NestedSchema, value: Value) -> list[tuple[str, Value]]:
    """The nested blocks to write, each with its label in quotes if it has one."""
    items = () if nested.block.deprecated else sorted(nested_items(nested, unmark(value)[0]), key=_label)
    return [
        (quote(str(step_key(steps[0]))) if nested.nesting is Nesting.MAP else "", item)
        for steps, item in items
        if not isinstance(item, Null)
    ]


def blocks_text(name: str, nested: NestedSchema, value: Value) -> Iterator[str]:
    for label, item in written_blocks(nested, value):
        if unmark(value)[1]:
            yield f"{name} {{}} # sensitive"
            break
        yield from (f"{name} {label} {{", *_body(nested.block, item), "}")


def _label(pair: tuple[Path, Value]) -> list[int | str]:
    return [step_key(step) for step in pair[0]]


def argument_text(schema: BlockSchema, name: str, value: Value) -> str:
    attribute, (plain, marks) = schema.attributes[name], unmark(value)
    if marks or attribute.sensitive or (attribute.nested is None and contains_marks(plain)):
        return "null # sensitive" + (" write-only" if attribute.write_only else "")
    if isinstance(plain, Null) or (plain == "" and attribute.optional and not schema.is_exact):
        return "null" + (" # write-only" if attribute.write_only else "")
    if attribute.nested:
        return _nested(attribute.nested, plain)
    if isinstance(plain, str) and plain.lstrip()[:1] in ("{", "[") and not schema.is_exact:
        with suppress(ValueError):
            return f"jsonencode({encode_expr(implied_value(parse_json(plain)))})"
    return encode_expr(plain)


def _nested(nested: NestedSchema, value: Value) -> str:
    pairs = sorted(nested_items(nested, value), key=_label)
    objects = [
        "null" if isinstance(item, Null) else "\n".join(["{", *_body(nested.block, item), "}"]) for _, item in pairs
    ]
    if nested.nesting is Nesting.SINGLE:
        return objects[0]
    if nested.nesting is Nesting.MAP:
        keys = [str(step_key(steps[0])) for steps, _ in pairs]
        keys = [key if is_identifier(key) else quote(key) for key in keys]
        return "\n".join(["{", *(f"{key} = {text}" for key, text in zip(keys, objects, strict=True)), "}"])
    return "\n".join(["[", *(f"{text}," for text in objects), "]"])
