"""One folder's files to a Module: parse, merge the override files, read each block."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from madang._base.diagnostics import DiagnosticError, Diagnostics, Range, Source, failure
from madang._language.config.calls import provider_name, read_call, read_provider
from madang._language.config.model import Import, Module, ResourceBlock
from madang._language.config.named_values import read_output, read_variable
from madang._language.config.overrides import check_override, check_repetition, overridden
from madang._language.config.refactoring import check_import_provider, read_import, read_moved, read_removed
from madang._language.config.resources import read_action, read_check, read_list, read_resource
from madang._language.config.settings import SettingsReader, check_language, check_required_versions
from madang._language.config.sources import QUERY_ENDINGS, is_override
from madang._language.hcl.body import Block, Body, BodySchema
from madang._language.hcl.files import parse_file

_TYPED = ("type", "name")
_FILE = BodySchema(
    blocks=dict.fromkeys(("terraform", "language", "locals", "moved", "removed", "import"), ())
    | dict.fromkeys(("provider", "variable", "output", "module", "check"), ("name",))
    | dict.fromkeys(("resource", "data", "ephemeral", "action", "list"), _TYPED)
)
_QUERY_FILE = BodySchema(blocks={name: _FILE.blocks[name] for name in ("list", "provider", "variable", "locals")})
_NEVER_OVERRIDDEN = ("language", "moved", "removed", "import", "check")


def load_module(sources: Sequence[Source], default_host: str, diagnostics: Diagnostics) -> Module:
    """Read a module from its files. Warnings go to `diagnostics`; errors are raised, all of one stage together."""
    problems = Diagnostics()
    bodies: list[tuple[Body, bool]] = []
    for source in sources:
        with problems.collecting():
            bodies.append((parse_file(source), is_override(source)))
    problems.raise_errors()

    for body, _ in bodies:
        for block in body.partial_content(BodySchema(blocks={"language": ()}))[0].blocks:
            check_language(block)
    settings = BodySchema(blocks={"terraform": ()})
    found = [(block, overrides) for body, overrides in bodies for block in body.partial_content(settings)[0].blocks]
    check_required_versions(
        (block for block, overrides in found if not overrides),
        (block for block, overrides in found if overrides),
    )

    reader = _ModuleReader(default_host, problems)
    for body, overrides in sorted(bodies, key=lambda pair: pair[1]):
        with problems.collecting():
            is_query = body.range.source.name.endswith(QUERY_ENDINGS)
            reader.gather(body.content(_QUERY_FILE if is_query else _FILE).blocks, overrides)
    module = reader.finish()
    problems.raise_errors()
    diagnostics.add(*problems)
    return module


def _duplicate(what: str, first: Range, second: Range) -> DiagnosticError:
    return failure("Duplicate declaration", f"{what} is already declared at {first}. Rename or remove one.", second)


def _nothing_to_override(what: str, where: Range) -> DiagnosticError:
    return failure("Nothing to override", f"No ordinary file of this module declares {what}.", where)


class _ModuleReader:
    def __init__(self, default_host: str, diagnostics: Diagnostics) -> None:
        self._module = Module(default_host)
        self._diagnostics = diagnostics
        self._settings = SettingsReader(self._module)
        self._named: dict[str, Block] = {}
        self._imported: dict[str, Range] = {}

    def gather(self, blocks: Iterable[Block], overrides: bool) -> None:
        for block in blocks:
            with self._diagnostics.collecting():
                self._gather(block, overrides)

    def finish(self) -> Module:
        for block in self._named.values():
            with self._diagnostics.collecting():
                self._read_named(block)
        for item in self._module.imports:
            with self._diagnostics.collecting():
                check_import_provider(item, self._module.resources.get(item.resource))
        return self._module

    def _gather(self, block: Block, overrides: bool) -> None:
        if overrides and block.type in _NEVER_OVERRIDDEN:
            raise failure("Invalid override", f"An override file cannot hold {block.type} blocks.", block.range)
        match block.type:
            case "terraform":
                self._settings.read(block, overrides)
            case "language":
                pass  # checked before all else
            case "locals":
                self._gather_locals(block, overrides)
            case "moved":
                self._module.moved.append(read_moved(block))
            case "removed":
                removed = read_removed(block, self._diagnostics)
                self._module.removed.setdefault(removed.source, []).append(removed)
            case "import":
                self._add_import(read_import(block))
            case "list" if not block.range.source.name.endswith(QUERY_ENDINGS):
                raise failure("Unsupported block", "A list block belongs in a .tfquery.hcl file.", block.range)
            case _:
                self._gather_named(block, overrides)

    def _gather_locals(self, block: Block, overrides: bool) -> None:
        for name, attribute in block.body.attributes().items():
            earlier = self._module.locals.get(name)
            if earlier and not overrides:
                raise _duplicate(f"local.{name}", earlier.range, attribute.name_range)
            if overrides and not earlier:
                raise _nothing_to_override(f"local.{name}", attribute.name_range)
            self._module.locals[name] = attribute

    def _gather_named(self, block: Block, overrides: bool) -> None:
        labels = (str(provider_name(block)),) if block.type == "provider" else block.labels
        what = " ".join([block.type, *(f'"{label}"' for label in labels)])
        earlier = self._named.get(what)
        if earlier and not overrides:
            raise _duplicate(what, earlier.range, block.range)
        if earlier:
            check_override(block, self._diagnostics)
            block = overridden(earlier, block)
            check_repetition(block, self._diagnostics)
        elif overrides and (block.type != "provider" or labels != block.labels):
            # A default provider configuration always exists, if only as an empty one.
            raise _nothing_to_override(what, block.range)
        self._named[what] = block

    def _read_named(self, block: Block) -> None:
        module = self._module
        match block.type:
            case "variable":
                module.variables[block.labels[0]] = read_variable(block, self._diagnostics)
            case "output":
                module.outputs[block.labels[0]] = read_output(block)
            case "module":
                module.calls[block.labels[0]] = read_call(block)
            case "provider":
                provider = read_provider(block, self._diagnostics)
                module.providers[provider.name] = provider
            case "list":
                self._add_resource(read_list(block))
            case "action":
                action = read_action(block)
                module.actions[action.resource] = action
            case "check":
                check = module.checks[block.labels[0]] = read_check(block)
                if check.data:
                    self._add_resource(check.data)
            case _:
                self._add_resource(read_resource(block))

    def _add_import(self, block: Import) -> None:
        """Add an import block, refusing a repeated address. One with a key is checked only while planning."""
        if not block.repetition.for_each and not any(key for _, key in block.to):
            address = ".".join(name for name, _ in block.to)
            earlier = self._imported.setdefault(address, block.range)
            if earlier is not block.range:
                raise _duplicate(f"An import into {address}", earlier, block.range)
        self._module.imports.append(block)

    def _add_resource(self, block: ResourceBlock) -> None:
        earlier = self._module.resources.setdefault(block.resource, block)
        if earlier is not block:
            raise _duplicate(str(block.resource), earlier.range, block.range)
