"""The terraform and language blocks: required versions and providers, the backend, provider_meta."""

from __future__ import annotations

from collections.abc import Iterable

from madang._base.diagnostics import DiagnosticError, Range, failure, suggestion
from madang._base.version import OPENTOFU_LEVELS, TERRAFORM_LEVELS
from madang._base.versions import Constraints, Version
from madang._language.addresses import BUILTIN_PROVIDER, ProviderSource
from madang._language.config import arguments
from madang._language.config.model import BackendBlock, Module, Requirement
from madang._language.eval.address_syntax import AddressError, implied_source, is_provider_name, parse_provider_source
from madang._language.eval.evaluator import evaluate
from madang._language.eval.references import calls, traversals
from madang._language.eval.scope import Scope
from madang._language.hcl.body import Attribute, Block, Body, BodyContent, BodySchema
from madang._language.hcl.expressions import Expression
from madang._language.hcl.static import as_keyword, as_list, as_map
from madang._language.values.model import Marked, Unknown, Value
from madang._language.values.types import STRING

_SETTINGS = BodySchema(
    {"required_version", "experiments", "language"},
    blocks={
        "backend": ("type",),
        "provider_meta": ("provider",),
        "required_providers": (),
        "encryption": (),
        "cloud": (),
    },
)
_LANGUAGE = BodySchema({"edition", "experiments"}, blocks={"compatible_with": ()})
_REQUIREMENT_FIELDS = ("source", "version", "configuration_aliases")


def check_required_versions(primary: Iterable[Block], overrides: Iterable[Block]) -> None:
    """Check required_version. This comes first, since a newer language would explain any other error."""
    for attribute in _required_versions(overrides)[-1:] or _required_versions(primary):
        written = arguments.constant(attribute, STRING)
        constraints = arguments.version_constraints(written, attribute.expression.range)
        if not any(constraints.allows_core(Version.parse(level)) for level in (*OPENTOFU_LEVELS, *TERRAFORM_LEVELS)):
            detail = (
                f'The configuration asks for "{written}". madang stands in for '
                f"OpenTofu {', '.join(OPENTOFU_LEVELS)} and Terraform {', '.join(TERRAFORM_LEVELS)}, and none fits."
            )
            raise failure("Unsupported language version", detail, attribute.expression.range)


def check_language(block: Block) -> None:
    """Check a language block. What it asks of other programs than OpenTofu is passed over."""
    for compatible in block.body.partial_content(_LANGUAGE)[0].blocks:
        for attribute in compatible.body.partial_content(BodySchema({"opentofu"}))[0].attributes.values():
            written = arguments.constant(attribute, STRING)
            constraints = arguments.version_constraints(written, attribute.expression.range)
            if not any(constraints.allows_core(Version.parse(level)) for level in OPENTOFU_LEVELS):
                levels = ", ".join(OPENTOFU_LEVELS)
                detail = f'The configuration asks for OpenTofu "{written}", and madang stands in for {levels}.'
                raise failure("Unsupported language version", detail, attribute.expression.range)
    content = block.body.content(_LANGUAGE)
    arguments.single_block(content, "compatible_with")
    _check_edition(content, "edition", "tofu2024")


def _check_edition(content: BodyContent, argument: str, only: str) -> None:
    if (experiments := content.attributes.get("experiments")) and arguments.items(experiments):
        raise arguments.invalid(experiments, "There are no language experiments; remove the argument.")
    if (edition := content.attributes.get(argument)) and as_keyword(edition.expression) != only:
        raise arguments.invalid(edition, f"The only edition of the language is {only}, without quotes.")


def _required_versions(blocks: Iterable[Block]) -> list[Attribute]:
    schema = BodySchema({"required_version"})
    return [found for block in blocks for found in block.body.partial_content(schema)[0].attributes.values()]


class SettingsReader:
    """Reads the terraform blocks of one module into it."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self._seen: dict[tuple[str, ...], Range] = {}

    def read(self, settings: Block, overrides: bool) -> None:
        content = settings.body.content(_SETTINGS)
        _check_edition(content, "language", "TF2021")
        for block in content.blocks:
            if not overrides:
                self._refuse_repeat(block)
            if block.type == "cloud":
                self._module.backend = BackendBlock("cloud", block.body, block.range)
            elif block.type == "backend":
                if block.labels[0] == "cloud":
                    raise failure("Unknown backend", 'Write a cloud block, with no "backend" before it.', block.range)
                self._module.backend = BackendBlock(block.labels[0], block.body, block.range)
            elif block.type == "encryption":
                self._module.encryption.append(block.body)
            elif block.type == "provider_meta":
                self._module.provider_metas[block.labels[0]] = _provider_meta(block)
            else:
                for name, attribute in block.body.attributes().items():
                    self._read_requirement(name, attribute)

    def _read_requirement(self, name: str, attribute: Attribute) -> None:
        fields, module = _requirement_fields(attribute), self._module
        module.computed_requirements.pop(name, None)
        if any(traversals(fields[key]) or calls(fields[key]) for key in ("source", "version") if key in fields):
            module.computed_requirements[name] = attribute
        else:
            module.requirements[name] = read_requirement(attribute, module.default_host, None)

    def _refuse_repeat(self, block: Block) -> None:
        kind = "backend" if block.type == "cloud" else block.type
        key = (kind, *block.labels) if kind == "provider_meta" else (kind,)
        if key in self._seen:
            detail = f"A module has only one, and there is another at {self._seen[key]}."
            raise failure(f"Duplicate {kind} block", detail, block.range)
        self._seen[key] = block.range


def _provider_meta(block: Block) -> Body:
    if not is_provider_name(block.labels[0]):
        raise failure("Invalid provider name", "The label is a provider's local name.", block.label_ranges[0])
    for attribute in block.body.attributes().values():
        evaluate(attribute.expression, None)  # Only constants are allowed.
    return block.body


def _invalid(detail: str, where: Range) -> DiagnosticError:
    return failure("Invalid provider requirement", detail, where)


def _requirement_fields(attribute: Attribute) -> dict[str, Expression]:
    name, written = attribute.name, attribute.expression
    arguments.check_local_name(name, attribute.name_range)
    pairs = as_map(written)
    fields: dict[str, Expression] = {"version": written} if pairs is None else {}
    for key, value in pairs or ():
        field = str(evaluate(key, None))
        if field not in _REQUIREMENT_FIELDS:
            hint = suggestion(field, _REQUIREMENT_FIELDS)
            raise _invalid(f"A requirement takes {', '.join(_REQUIREMENT_FIELDS)}.{hint}", key.range)
        fields[field] = value
    return fields


def read_requirement(attribute: Attribute, default_host: str, scope: Scope | None) -> Requirement:
    """Read an entry of required_providers. With a scope, its source and version can use variables and locals."""
    name, fields = attribute.name, _requirement_fields(attribute)
    version = fields.get("version")
    requirement = Requirement(
        _source(fields["source"], default_host, scope) if "source" in fields else implied_source(name, default_host),
        arguments.version_constraints(_public(version, scope), version.range) if version else Constraints(),
        _aliases(name, fields["configuration_aliases"]) if "configuration_aliases" in fields else frozenset(),
        attribute.range,
    )
    if requirement.source == BUILTIN_PROVIDER and requirement.constraints:
        raise _invalid("The built-in provider has no versions. Use required_version instead.", attribute.range)
    return requirement


def _public(written: Expression, scope: Scope | None) -> Value:
    value = evaluate(written, scope)
    if isinstance(value, Marked | Unknown):
        raise _invalid("It must be known before planning, and cannot be sensitive or ephemeral.", written.range)
    return value


def _source(written: Expression, default_host: str, scope: Scope | None) -> ProviderSource:
    text = _public(written, scope)
    try:
        return parse_provider_source(text if isinstance(text, str) else "", default_host)
    except AddressError as problem:
        raise _invalid(str(problem), written.range) from None


def _aliases(name: str, written: Expression) -> frozenset[str]:
    listed = as_list(written)
    uses = [arguments.provider_use(item) for item in listed or ()]
    if listed is None or any(use.name.name != name or use.key for use in uses):
        raise _invalid(f"configuration_aliases is a list such as [{name}.west].", written.range)
    return frozenset(use.name.alias for use in uses if use.name.alias)
