"""Turning what a provider says, and what it does wrong, into diagnostics at the right place."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice

from madang._base.diagnostics import Diagnostic, DiagnosticError, Diagnostics, Range, error
from madang._language.addresses import ProviderAddress
from madang._language.schema.bodies import MatchedBody
from madang._language.values.paths import PathError, format_path
from madang._providers.protocol import ProviderDiagnostics

MAX_FAULTS = 10


def locate(
    provider_diagnostics: ProviderDiagnostics, address: str, where: Range | None, body: MatchedBody | None
) -> list[Diagnostic]:
    return [
        item.diagnostic.located((body.range_of(item.path) if body else None) or where, address)
        for item in provider_diagnostics
    ]


def report(
    provider_diagnostics: ProviderDiagnostics,
    warnings: Diagnostics,
    address: str,
    where: Range | None,
    body: MatchedBody | None,
) -> None:
    """Record the warnings and raise the errors."""
    found = locate(provider_diagnostics, address, where, body)
    warnings.add(*(item for item in found if not item.is_error))
    if errors := [item for item in found if item.is_error]:
        raise DiagnosticError(*errors)


def provider_faults(
    title: str, problems: Iterable[PathError], provider: ProviderAddress, blame: str = ""
) -> list[Diagnostic]:
    blame = blame or f"This is a bug in the provider {provider.source.short}; please report it to its authors."
    return [
        error(title, f"{format_path(problem.path) or 'The object'} {problem.reason}.\n\n{blame}")
        for problem in islice(problems, MAX_FAULTS)
    ]
