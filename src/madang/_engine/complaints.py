"""Turning what a provider says, and what it does wrong, into diagnostics at the right place."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice

from madang._addresses import ProviderAddress
from madang._diagnostics import Diagnostic, DiagnosticError, Diagnostics, Range, error
from madang._plugins.protocol import Complaints
from madang._schema.bodies import ShapedBody
from madang._values.marks import unmark
from madang._values.model import Marked, Value, children
from madang._values.paths import PathError, format_path

# Shorter text turns up in any message by chance, and hiding it would give it away.
_SHORTEST_SECRET = 4


def locate(
    complaints: Complaints,
    address: str,
    where: Range | None,
    body: ShapedBody | None,
    marked: Iterable[Value] = (),
) -> list[Diagnostic]:
    """Providers quote values freely, so the text of the marked parts of `marked` is taken out."""
    secrets = sorted({text for value in marked for text in _secret_texts(value, False)}, key=len, reverse=True)

    def redacted(text: str) -> str:
        for secret in secrets:
            # Providers often quote with escapes, which for text are those of JSON.
            for spelling in (json.dumps(secret, ensure_ascii=False)[1:-1], secret):
                text = text.replace(spelling, "(sensitive value)")
        return text

    return [
        replace(
            item.diagnostic,
            summary=redacted(item.diagnostic.summary),
            detail=redacted(item.diagnostic.detail),
        ).located((body.range_of(item.path) if body else None) or where, address)
        for item in complaints
    ]


def report(
    complaints: Complaints,
    warnings: Diagnostics,
    address: str,
    where: Range | None,
    body: ShapedBody | None,
    marked: Iterable[Value] = (),
) -> None:
    """Record the warnings and raise the errors."""
    found = locate(complaints, address, where, body, marked)
    warnings.add(*(item for item in found if not item.is_error))
    if errors := [item for item in found if item.is_error]:
        raise DiagnosticError(*errors)


def _secret_texts(value: Value, is_secret: bool) -> Iterable[str]:
    is_secret |= isinstance(value, Marked)
    plain = unmark(value)[0]
    if isinstance(plain, str):
        # Line by line too, since providers spell a line end in many ways.
        return [text for text in {plain, *plain.splitlines()} if is_secret and len(text) >= _SHORTEST_SECRET]
    return [text for child in children(plain) for text in _secret_texts(child, is_secret)]


def provider_faults(
    title: str, problems: Iterable[PathError], provider: ProviderAddress, blame: str = ""
) -> list[Diagnostic]:
    blame = blame or f"This is a bug in the provider {provider.source.short}; please report it to its authors."
    return [
        error(title, f"{format_path(problem.path) or 'The object'} {problem.reason}.\n\n{blame}")
        for problem in islice(problems, 10)
    ]
