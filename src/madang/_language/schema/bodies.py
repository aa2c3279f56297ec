"""Matching a body against a schema once, so that each instance only has to evaluate it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property

from madang._base.diagnostics import Diagnostic, DiagnosticError, Diagnostics, Range, error, failure
from madang._base.records import dataclass, replace
from madang._language.hcl.body import Attribute, Block, Body, BodyContent, BodySchema
from madang._language.hcl.expressions import Expression, JsonObject
from madang._language.hcl.static import as_keyword, as_list
from madang._language.schema.model import AttributeSchema, BlockSchema, NestedSchema, Nesting
from madang._language.values.paths import Path, step_key
from madang._language.values.types import ListType, ObjectType, SetType, has_dynamic

_DYNAMIC = BodySchema({"for_each", "iterator", "labels"}, ("for_each",), {"content": ()})


@dataclass(frozen=True, slots=True, eq=False)
class DynamicHeader:
    """The for_each, iterator and label of a dynamic block."""

    for_each: Expression
    iterator: str
    label: Expression | None


@dataclass(frozen=True, slots=True, eq=False)
class MatchedBlock:
    """A nested block that has been matched against its schema. It may be a dynamic one."""

    body: MatchedBody
    range: Range
    label: str | None = None
    dynamic: DynamicHeader | None = None


@dataclass(frozen=True, eq=False)
class MatchedBody:
    """A body whose arguments and blocks have been matched against a schema, but not evaluated."""

    schema: BlockSchema
    range: Range
    attributes: Mapping[str, Attribute]
    # Every block type of the schema, and each attribute that is written as blocks.
    blocks: Mapping[str, tuple[NestedSchema, list[MatchedBlock]]]
    # What did not match. In the content of a dynamic block it matters only once a block is made.
    mistakes: tuple[Diagnostic, ...] = ()

    def dynamic_content(self, inside: bool = False) -> Iterator[Expression]:
        """The arguments that are evaluated only if a dynamic block makes a block."""
        if inside:
            yield from (attribute.expression for attribute in self.attributes.values())
        for _, blocks in self.blocks.values():
            for block in blocks:
                yield from block.body.dynamic_content(inside or block.dynamic is not None)

    def expressions(self, iterators: frozenset[str] = frozenset()) -> Iterator[tuple[Expression, frozenset[str]]]:
        """Each expression, with the names that enclosing dynamic blocks define for it."""
        for attribute in self.attributes.values():
            yield attribute.expression, iterators
        for _, blocks in self.blocks.values():
            for block in blocks:
                inner = iterators
                if block.dynamic:
                    yield block.dynamic.for_each, iterators
                    inner |= {block.dynamic.iterator}
                    if block.dynamic.label:
                        yield block.dynamic.label, inner
                yield from block.body.expressions(inner)

    @cached_property
    def is_empty(self) -> bool:
        return not self.attributes and not any(blocks for _, blocks in self.blocks.values())

    def range_of(self, path: Path) -> Range | None:
        """The closest place in the source to an attribute path."""
        name = step_key(path[0]) if path else None
        if not isinstance(name, str):
            return None
        if name in self.attributes:
            return self.attributes[name].expression.range
        nested, blocks = self.blocks.get(name, (None, []))
        if nested is None or not blocks:
            return None
        if nested.is_single:
            return blocks[0].body.range_of(path[1:]) or blocks[0].range
        position = step_key(path[1]) if len(path) > 1 else 0
        is_listed = nested.nesting is Nesting.LIST and not any(block.dynamic for block in blocks)
        block = blocks[position] if is_listed and isinstance(position, int) and position < len(blocks) else blocks[0]
        return (block.body.range_of(path[2:]) if is_listed or len(blocks) == 1 else None) or block.range


def match_body(body: Body, schema: BlockSchema, *, partial: bool = False) -> MatchedBody:
    """Match a body against a schema. With `partial`, the body's own required arguments may be missing."""
    matched = _match(body, schema, _is_legacy(schema), partial)
    if matched.mistakes:
        raise DiagnosticError(*matched.mistakes)
    return matched


def match_what_fits(body: Body, schema: BlockSchema) -> MatchedBody:
    """Match a body against a schema, and leave out what the schema does not have."""
    return _match(body, schema, _is_legacy(schema))


def _match(body: Body, schema: BlockSchema, legacy: bool, partial: bool = False) -> MatchedBody:
    nested = _written_as_blocks(body, schema, legacy)
    aliases = {alias: name for alias, name in schema.aliases.items() if _argument(body, alias)}
    names = [*(name for name in schema.attributes if name not in nested), *aliases]
    nested = {name: item for name, item in nested.items() if name not in aliases}
    labels = {name: ("key",) if item.nesting is Nesting.MAP else () for name, item in nested.items()}
    required = [name for name, item in schema.attributes.items() if item.required and name not in nested]
    required = [name for name in required if not partial and name not in aliases.values()]
    wanted = BodySchema(frozenset(names), required, labels | {"dynamic": ("type",)})
    content, problems = BodyContent({}, []), Diagnostics()
    body = _without_unsupported(body, schema, wanted, problems)
    try:
        content = body.content(wanted)
    except DiagnosticError as problem:
        problems.add(*problem.diagnostics)
        with suppress(DiagnosticError):
            content = body.partial_content(replace(wanted, required=()))[0]
    for alias, name in aliases.items():
        if (given := content.attributes.pop(alias, None)) and content.attributes.setdefault(name, given) is not given:
            problems.add(error("Duplicate argument", f'"{alias}" is another name for "{name}". Keep one.', given.range))
    blocks: dict[str, tuple[NestedSchema, list[MatchedBlock]]] = {name: (item, []) for name, item in nested.items()}
    for block in content.blocks:
        with problems.collecting():
            name = block.labels[0] if block.type == "dynamic" else block.type
            if name not in nested:
                detail = f'No "{name}" blocks are expected here. {schema.unsupported.get(name, "")}'.strip()
                raise failure("Unsupported block type", detail, block.label_ranges[0])
            blocks[name][1].append(matched := _match_block(block, nested[name], legacy))
            if matched.dynamic is None:
                problems.add(*matched.body.mistakes)
    return MatchedBody(schema, body.range, content.attributes, blocks, tuple(problems))


def _written_as_blocks(body: Body, schema: BlockSchema, legacy: bool) -> dict[str, NestedSchema]:
    """The schema's block types, and those of its attributes that this body writes as blocks."""
    nested = dict(schema.blocks)
    for name, attribute in schema.attributes.items():
        if (attribute.also_block or (legacy and _is_block_like(attribute))) and body.written_as_block(name):
            nested[name] = attribute.nested or _as_block(attribute)
    return nested


def _argument(body: Body, name: str) -> Attribute | None:
    """The argument of this name. An object in JSON may as well be a block, and does not count."""
    with suppress(DiagnosticError):
        if found := body.partial_content(BodySchema({name}))[0].attributes.get(name):
            first = next(iter(as_list(found.expression) or ()), found.expression)
            return None if isinstance(first, JsonObject) else found
    return None


def _without_unsupported(body: Body, schema: BlockSchema, wanted: BodySchema, problems: Diagnostics) -> Body:
    """Report the forms for which the schema has advice, and return the rest of the body."""
    for name, advice in schema.unsupported.items():
        is_argument = name not in wanted.attributes and (name not in wanted.blocks or _argument(body, name))
        forms = BodySchema({name} if is_argument else (), (), {} if name in wanted.blocks else {name: ()})
        if name in wanted.attributes and not body.written_as_block(name):
            continue
        with problems.collecting():
            found, rest = body.partial_content(forms)
            body = rest if found.attributes or found.blocks else body
            for item in found.attributes.values():
                problems.add(error("Unsupported argument", f'"{name} =" is not taken here. {advice}', item.name_range))
            for block in found.blocks:
                problems.add(error("Unsupported block type", f'There is no "{name}" block here. {advice}', block.range))
    return body


def _match_block(block: Block, nested: NestedSchema, legacy: bool) -> MatchedBlock:
    if block.type != "dynamic":
        return MatchedBlock(_match(block.body, nested.block, legacy), block.range, next(iter(block.labels), None))
    content = block.body.content(_DYNAMIC)
    if len(content.blocks) != 1:
        raise failure("Invalid dynamic block", "A dynamic block has exactly one content block.", block.range)
    iterator = block.labels[0]
    if written := content.attributes.get("iterator"):
        iterator = as_keyword(written.expression) or ""
        if not iterator:
            raise failure("Invalid dynamic block", "The iterator is one name, without quotes.", written.range)
    labels = as_list(content.attributes["labels"].expression) if "labels" in content.attributes else ()
    if labels is None or len(labels) != (nested.nesting is Nesting.MAP):
        wanted = "a list of one label" if nested.nesting is Nesting.MAP else "no labels"
        raise failure("Invalid dynamic block", f'"{block.labels[0]}" blocks take {wanted}.', block.range)
    dynamic = DynamicHeader(content.attributes["for_each"].expression, iterator, next(iter(labels), None))
    return MatchedBlock(_match(content.blocks[0].body, nested.block, legacy), block.range, None, dynamic)


def _is_legacy(schema: BlockSchema) -> bool:
    """Whether the schema could be the old SDK's, whose attributes may be written as blocks."""
    return not any(item.nested or has_dynamic(item.type) for item in schema.attributes.values()) and not any(
        item.nesting in (Nesting.MAP, Nesting.GROUP) for item in schema.blocks.values()
    )


def _is_block_like(attribute: AttributeSchema) -> bool:
    type_ = attribute.type
    return not attribute.nested and isinstance(type_, ListType | SetType) and isinstance(type_.element, ObjectType)


def _as_block(attribute: AttributeSchema) -> NestedSchema:
    type_ = attribute.type
    assert isinstance(type_, ListType | SetType) and isinstance(type_.element, ObjectType)
    fields = {name: AttributeSchema(item, optional=True) for name, item in type_.element.attributes.items()}
    return NestedSchema(BlockSchema(fields), Nesting.LIST if isinstance(type_, ListType) else Nesting.SET)
