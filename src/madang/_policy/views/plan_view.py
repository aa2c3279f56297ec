"""The engine's plan and stored objects, turned into the objects that users see."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import Any

from madang._base.diagnostics import DiagnosticError, Range
from madang._language.addresses import InstanceAddress, Mode, ObjectAddress, ProviderAddress, module_path
from madang._language.config.inputs import final_value
from madang._language.config.model import ModuleTree
from madang._language.values.borrowed import BorrowedSecrets
from madang._language.values.json_codec import format_json, parse_json
from madang._language.values.marks import sensitive_if
from madang._language.values.model import Value
from madang._plans import model as engine
from madang._plans.model import PlanWithSchemas
from madang._policy.views.objects import ActionInvocation, Change, ChangeWarning, ProviderConfig, Resource
from madang._policy.views.unknown import UNKNOWN
from madang._policy.views.values import RedactedDict, to_python
from madang._render.resource_values import Schemas, displayed_values, stored_value, with_data_output_marked
from madang._render.summary import kind_of, reported_changes
from madang._state.model import StateObject


def block_range(root: ModuleTree, address: InstanceAddress) -> Range | None:
    """Where an instance's resource block is, or None if the configuration no longer has it."""
    tree = root.find(module_path(address.module))
    block = (tree.module.resources.get(address.resource) or tree.module.actions.get(address.resource)) if tree else None
    return block.range if block else None


def _place_of(where: Range | None) -> dict[str, Any]:
    return {"file": where.source.name, "line": where.source.line_at(where.start)} if where else {}


def stored_resource(
    address: ObjectAddress,
    stored: StateObject,
    root: ModuleTree,
    schemas: Schemas,
    provider: ProviderConfig | None = None,
) -> Resource:
    """An object of a state as users see it."""
    value = _stored(address, stored, schemas)
    if value is None:
        # Without a schema that fits, any attribute may be a secret.
        raw = parse_json(format_json(stored.attributes or dict(stored.flat_attributes or {})))
        values = RedactedDict(raw, raw)
    else:
        values = to_python(BorrowedSecrets(stored.hidden or ()).marked_for_display(value))
    provider = provider or ProviderConfig(str(stored.provider), UNKNOWN)
    return Resource(str(address), values, provider=provider, **_place_of(block_range(root, address.instance)))


def _stored(address: ObjectAddress, stored: StateObject, schemas: Schemas) -> Value | None:
    try:
        return with_data_output_marked(stored.provider.source, stored_value(address, stored, schemas)[1])[0]
    except DiagnosticError:
        return None


class PlanView:
    """Converts a plan to plain Python objects."""

    def __init__(self, planned: PlanWithSchemas) -> None:
        self.plan, self.root, self.schemas = planned.plan, planned.root, planned.schemas
        self._borrowed = BorrowedSecrets(self.plan.hidden)
        self._provider = cache(self._provider_config)

    def arguments(self) -> dict[str, Any]:
        """The arguments for `objects.Plan`. They are new each time, so that nobody's edits reach anyone else."""
        return {
            "changes": self.changes(),
            "unchanged": self._unchanged(),
            "invocations": list(map(self._invocation, self.plan.invocations)),
            "variables": to_python(self._marked(self._variables())),
            "outputs": to_python(self._marked(self._outputs())),
            "workspace": self.plan.location.workspace,
        }

    def changes(self) -> list[Change]:
        warnings: dict[str, list[ChangeWarning]] = {}
        for item in self.plan.warnings or ():
            warnings.setdefault(item.address, []).append(ChangeWarning(item.summary, item.detail))
        return [
            Change(
                str(change.address),
                kind_of(change),
                *map(to_python, self._before_and_after(change)),
                moved_from=str(change.moved_from) if change.moved_from else None,
                importing=change.importing is not None,
                provider=self._provider(change.provider),
                warnings=UNKNOWN if self.plan.warnings is None else warnings.get(str(change.address), []),
                **_place_of(block_range(self.root, change.address.instance)),
            )
            for change in reported_changes(self.plan)
        ]

    def values(self) -> Value:
        """Every value that can be reached from the plan, with its marks."""
        values = [side for change in self.plan.changes for side in self._before_and_after(change)]
        values += [_stored(address, stored, self.schemas) or "" for address, stored in self._unplanned()]
        return (*values, *(item.config for item in self.plan.invocations), self._variables(), self._outputs())

    def _provider_config(self, address: ProviderAddress) -> ProviderConfig:
        config = (self.plan.provider_configs or {}).get(address)
        # Providers do not mark all of their credentials, so no setting shows in a repr.
        return ProviderConfig(str(address), UNKNOWN if config is None else to_python(config, is_secret=True))

    def _invocation(self, item: engine.ActionInvocation) -> ActionInvocation:
        return ActionInvocation(
            str(item.action),
            to_python(self._borrowed.marked_for_display(item.config)),
            item.triggering and item.cause,
            item.event and item.event.value,
            **_place_of(block_range(self.root, item.action)),
        )

    def _before_and_after(self, change: engine.Change) -> list[Value]:
        return displayed_values(change, self.schemas, self._borrowed)[1]

    def _marked(self, named: dict[str, Value]) -> dict[str, Value]:
        return {name: self._borrowed.marked_for_display(value) for name, value in named.items()}

    def _unchanged(self) -> Iterator[Resource]:
        for change in self.plan.changes:
            is_idle = change.action is engine.Action.NO_OP and not change.moved_from and not change.importing
            if is_idle and _is_current(change.address):
                place = _place_of(block_range(self.root, change.address.instance))
                values = to_python(self._before_and_after(change)[1])
                yield Resource(str(change.address), values, provider=self._provider(change.provider), **place)
        for address, stored in self._unplanned():
            yield stored_resource(address, stored, self.root, self.schemas, self._provider(stored.provider))

    def _unplanned(self) -> list[tuple[ObjectAddress, StateObject]]:
        """The objects in state that targets or an earlier round leave out of the plan."""
        planned = {change.address for change in self.plan.changes}
        return [(at, item) for at, item in self.plan.prior.objects.items() if at not in planned and _is_current(at)]

    def _variables(self) -> dict[str, Value]:
        kept = (item for item in self.root.module.variables.values() if not item.ephemeral)
        return {item.name: final_value(item, self.plan.variables.get(item.name), None) for item in kept}

    def _outputs(self) -> dict[str, Value]:
        staying = (item for item in self.plan.outputs if item.action is not engine.Action.DELETE)
        return {item.name: sensitive_if(item.sensitive, item.after) for item in staying}


def _is_current(address: ObjectAddress) -> bool:
    return address.instance.resource.mode is Mode.MANAGED and not address.deposed
