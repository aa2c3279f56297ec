"""Evaluating a matched body to an object of its schema's type."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping

from madang._base.diagnostics import Diagnostic, DiagnosticError, Diagnostics, Range, failure, warning
from madang._base.limits import MAX_INSTANCES
from madang._base.records import dataclass, replace
from madang._language.eval.constraints import dropped_attributes
from madang._language.eval.evaluator import evaluate
from madang._language.eval.references import traversals
from madang._language.eval.scope import Scope, VariableScope
from madang._language.hcl.body import Attribute
from madang._language.hcl.expressions import Expression
from madang._language.schema.bodies import MatchedBlock, MatchedBody
from madang._language.schema.model import BlockSchema, NestedSchema, Nesting
from madang._language.schema.objects import collect_blocks, empty_object, written_type
from madang._language.values.conversion import convert
from madang._language.values.marks import NO_MARKS, has_mark, unmark, unmark_deep, with_marks
from madang._language.values.model import (
    UNKNOWN,
    Mark,
    Marks,
    Null,
    Unknown,
    Value,
    iteration,
    mapping_items,
    sequence_items,
    type_of,
)
from madang._language.values.paths import Path, PathError, format_path
from madang._language.values.types import DYNAMIC, STRING, Primitive, describe_type


def decode_body(
    body: MatchedBody,
    scope: Scope | None,
    warnings: Diagnostics,
    bad_references: Mapping[Expression, tuple[Diagnostic, ...]] | None = None,
    hide: Callable[[Value], None] | None = None,
) -> dict[str, Value]:
    """Evaluate a body to an object. Raises DiagnosticError with the mistakes of all its arguments.

    `bad_references` are raised if a dynamic block comes to use their expression. `hide` is given the values that come
    from a sensitive for_each and get no mark.
    """
    return _BodyDecoder(warnings, bad_references or {}, hide).body(body, scope, _Enclosing())


def latent_mistakes(mistakes: Iterable[Diagnostic]) -> Iterator[Diagnostic]:
    """Warnings for mistakes in the content of a dynamic block, which Terraform and OpenTofu pass over until then."""
    for item in mistakes:
        detail = f"{item.summary}: {item.detail}\n\nThis is an error as soon as the dynamic block makes a block."
        yield replace(warning("Mistake in a dynamic block", detail, item.subject), show_excerpt=item.show_excerpt)


@dataclass(frozen=True, slots=True)
class _Enclosing:
    """What the dynamic blocks around a body mean for it."""

    marks: Marks = NO_MARKS  # for each of its arguments
    secret_iterators: frozenset[str] = frozenset()
    is_tentative: bool = False  # a for_each is unknown, so the block may never be made

    def passes_secret_to(self, expression: Expression) -> bool:
        """Whether an argument that gets no mark uses the iterator of a sensitive for_each."""
        if not self.secret_iterators or Mark.SENSITIVE in self.marks:
            return False
        return any(found.root in self.secret_iterators for found in traversals(expression))

    def for_inner_block(self) -> _Enclosing:
        """A sensitive for_each marks the arguments of its own content, and not those of the blocks inside that."""
        return replace(self, marks=self.marks - {Mark.SENSITIVE}) if self.marks else self


@dataclass(frozen=True, slots=True)
class _BodyDecoder:
    warnings: Diagnostics
    bad_references: Mapping[Expression, tuple[Diagnostic, ...]]
    hide: Callable[[Value], None] | None

    def body(self, body: MatchedBody, scope: Scope | None, around: _Enclosing) -> dict[str, Value]:
        result = dict(empty_object(body.schema))
        problems = list(body.mistakes)
        for name, attribute in body.attributes.items():
            if self.bad_references and attribute.expression in self.bad_references:
                problems += () if around.is_tentative else self.bad_references[attribute.expression]
                continue
            try:
                result[name] = self._attribute(attribute, name, body.schema, scope, around)
            except DiagnosticError as problem:
                if around.is_tentative:
                    self.warnings.add(*latent_mistakes(problem.diagnostics))
                else:
                    problems += problem.diagnostics
        for name, (nested, blocks) in body.blocks.items():
            if blocks or nested.min_items:
                try:
                    result[name] = self._blocks(name, nested, blocks, scope, around.for_inner_block(), body)
                except DiagnosticError as problem:
                    problems += problem.diagnostics
        if problems:
            raise DiagnosticError(*problems)
        return result

    def _attribute(
        self, attribute: Attribute, name: str, block: BlockSchema, scope: Scope | None, around: _Enclosing
    ) -> Value:
        schema = block.attributes[name]
        value = with_marks(evaluate(attribute.expression, scope), around.marks)
        if self.hide and around.passes_secret_to(attribute.expression):
            self.hide(value)
        wanted, where = written_type(schema), attribute.expression.range
        if schema.closed and schema.nested:
            _refuse_unknown_keys(value, block, name, attribute)
        try:
            converted = convert(value, wanted)
        except PathError as problem:
            reason = problem.reason if has_mark(value, Mark.SENSITIVE) else problem
            detail = f'The value does not fit "{attribute.name}": {reason}. {_advice(block, (name, *problem.path))}'
            raise failure("Invalid argument value", detail.strip(), where) from None
        if not isinstance(wanted, Primitive) and not schema.sensitive:
            for path, hint in dropped_attributes(value, wanted)[:1]:
                detail = f'{format_path(path)} is left out, because "{attribute.name}" has no such attribute.{hint}'
                self.warnings.add(warning("Attribute ignored", detail, where))
        return converted

    def _blocks(
        self,
        name: str,
        nested: NestedSchema,
        blocks: list[MatchedBlock],
        scope: Scope | None,
        around: _Enclosing,
        parent: MatchedBody,
    ) -> Value:
        found: list[tuple[Value | None, Value, Range]] = []
        is_unknown = False
        for block in blocks:
            if block.dynamic is None:
                found.append((block.label, self.body(block.body, scope, around), block.range))
                continue
            collection, own_marks = unmark(evaluate(block.dynamic.for_each, scope))
            is_unknown |= isinstance(collection, Unknown)
            secret = {block.dynamic.iterator} if Mark.SENSITIVE in own_marks else set()
            inside = _Enclosing(
                around.marks | own_marks,
                around.secret_iterators - {block.dynamic.iterator} | secret,
                around.is_tentative or isinstance(collection, Unknown),
            )
            pairs = list(_iterate(collection, block.dynamic.for_each.range))
            if not pairs:
                self.warnings.add(*latent_mistakes(block.body.mistakes))
            for key, item in pairs:
                try:
                    found.append(self._generated(block, key, item, scope, inside))
                except DiagnosticError:
                    # The iterator is unmarked, as in OpenTofu. Fail again with marks, so that no secret is quoted.
                    if own_marks:
                        self._generated(block, with_marks(key, own_marks), with_marks(item, own_marks), scope, around)
                    raise
        if is_unknown or (around.is_tentative and found):
            return Unknown(nested.block_type)
        if not found and name not in parent.schema.blocks:
            # An attribute whose dynamic blocks make nothing is unset. Empty would tell the provider to clear it.
            return Null(nested.block_type)
        _check_count(name, nested, [where for _, _, where in found], parent.range)
        if nested.is_single:
            absent = empty_object(nested.block) if nested.nesting is Nesting.GROUP else Null(nested.block.type)
            return found[0][1] if found else absent
        if nested.nesting is not Nesting.MAP:
            return collect_blocks(nested, [value for _, value, _ in found])
        labelled: dict[str, Value] = {}
        for label, value, where in found:
            text = _label_text(label, where)
            if labelled.setdefault(text, value) is not value:
                raise failure("Duplicate block", f'There is already a "{name}" block labelled "{text}".', where)
        return collect_blocks(nested, labelled)

    def _generated(
        self, block: MatchedBlock, key: Value, item: Value, scope: Scope | None, around: _Enclosing
    ) -> tuple[Value | None, Value, Range]:
        assert block.dynamic is not None
        inner = VariableScope({block.dynamic.iterator: {"key": key, "value": item}}, parent=scope)
        label = evaluate(block.dynamic.label, inner) if block.dynamic.label else None
        return label, self.body(block.body, inner, around), block.range


def _refuse_unknown_keys(value: Value, block: BlockSchema, name: str, attribute: Attribute) -> None:
    """Raise for a key that the attribute's objects do not have.

    Conversion would drop it, or complain only that the right one is missing.
    """
    schema, (plain, marks) = block.attributes[name], unmark_deep(value)
    if dropped := dropped_attributes(plain, written_type(schema)):
        path, hint = dropped[0]
        if advice := _advice(block, (name, *path)):
            hint = f" {advice}"
        # The keys on the way to it may be part of a secret.
        what = f'A key in "{attribute.name}"' if marks or schema.sensitive else format_path((attribute.name, *path))
        raise failure("Unsupported attribute", f"{what} is not expected there.{hint}", attribute.expression.range)


def _advice(block: BlockSchema, path: Path) -> str:
    """What the provider says to write in place of the value at this path, or else of one around it."""
    advice = ""
    for name in (step for step in path if isinstance(step, str)):
        advice = block.unsupported.get(name, advice)
        if (nested := block.nested.get(name)) is None:
            break
        block = nested.block
    return advice


def _iterate(collection: Value, where: Range) -> Iterable[tuple[Value, Value]]:
    """The keys and items of a for_each. An unknown one gives one unknown pair, so that the content is still checked."""
    if len(mapping_items(collection) or sequence_items(collection) or ()) > MAX_INSTANCES:
        raise failure("Too many blocks", f"The limit is {MAX_INSTANCES:,}.", where)
    if (pairs := iteration(collection)) is not None:
        return pairs
    type_ = type_of(collection)
    if isinstance(collection, Null) or (isinstance(type_, Primitive) and type_ is not DYNAMIC):
        what = "null" if isinstance(collection, Null) else f"a {describe_type(type_)}"
        raise failure("Invalid dynamic block", f"for_each needs a collection, and this is {what}.", where)
    return [(UNKNOWN, UNKNOWN)]


def _label_text(label: Value | None, where: Range) -> str:
    try:
        text = None if label is None else convert(label, STRING)
    except PathError:
        text = None
    if not isinstance(text, str):
        raise failure("Invalid dynamic block", "A label must be a known string, and not sensitive.", where)
    return text


def _check_count(name: str, nested: NestedSchema, places: list[Range], parent: Range) -> None:
    most = 1 if nested.is_single else nested.max_items
    if len(places) < nested.min_items:
        raise failure("Missing block", f'At least {nested.min_items} "{name}" block must be given here.', parent)
    if most and len(places) > most:
        raise failure("Too many blocks", f'At most {most} "{name}" block can be given here.', places[most])
