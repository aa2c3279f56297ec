"""Keeping root outputs from naming a destroyed object.

An output keeps its old value until the changes behind it are made. If the plan changes it and destroys something that
it comes from, it leaves the backend's state before that delete starts, since the run may die before its new value is
known.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import asynccontextmanager
from typing import TypeAlias

from madang._engine.apply.state_writer import StateWriter
from madang._engine.graph.analyses import Upstream
from madang._engine.graph.model import Node, NodeKind
from madang._language.addresses import BlockAddress, Mode, ObjectAddress
from madang._language.values.model import is_wholly_known
from madang._plans.model import Action, Plan
from madang._state.model import StateOutput

# The blocks that an output comes from. None for one that has left the configuration, and could come from anything.
_Sources: TypeAlias = frozenset[BlockAddress] | None


class StaleOutputs:
    """Decides which root outputs the state may hold while an apply destroys objects."""

    def __init__(self, plan: Plan, upstream: Upstream, evaluated_later: Collection[str]) -> None:
        """Find the blocks that each changing output comes from.

        `evaluated_later` are the outputs that the apply evaluates, also those that a partial plan left out.
        """
        self._old = plan.previous.state.outputs
        planned = {item.name: item for item in plan.outputs}
        changing = {name for name, item in planned.items() if item.action is not Action.NO_OP}
        changing |= set(evaluated_later) - planned.keys()
        self._sources = {name: upstream.get(Node((), NodeKind.OUTPUT, name)) for name in changing & self._old.keys()}
        # Outputs with the same sources come and go together.
        self._names: dict[_Sources, list[str]] = {}
        for name, sources in self._sources.items():
            self._names.setdefault(sources, []).append(name)
        self._groups: dict[BlockAddress, list[_Sources]] = {}
        for sources in self._names:
            for block in sources or ():
                self._groups.setdefault(block, []).append(sources)
        self._renewed = {it.name for it in plan.outputs if it.action is Action.UPDATE and is_wholly_known(it.after)}
        gone = {item.address.instance.block for item in plan.drift if item.action is Action.DELETE}
        self._deletes = Counter(group for block in gone for group in self._from(block))  # begun, and not failed
        self._gone_from_snapshot: dict[_Sources, int] = {}

    def before_changes(self) -> dict[str, StateOutput]:
        """The stored outputs, less those that come from an object which the refresh found gone."""
        return {name: item for name, item in self._old.items() if not self._is_stale(name)}

    def during_changes(self, planned: Mapping[str, StateOutput]) -> dict[str, StateOutput]:
        """The same for the outputs of the prior state, which has the new values that the plan knows."""
        return {name: item for name, item in planned.items() if name in self._renewed or not self._is_stale(name)}

    def note_new_value(self, name: str) -> None:
        self._renewed.add(name)

    @asynccontextmanager
    async def deleting(self, address: ObjectAddress, writer: StateWriter) -> AsyncIterator[None]:
        """Withhold the outputs around a delete. They come back if the object is known to be still there."""
        groups = self._from(address.instance.block)
        self._deletes.update(groups)
        if first := [group for group in groups if group not in self._gone_from_snapshot]:
            names = [name for group in first for name in self._names[group]]
            writer.record_outputs({name: writer.outputs.get(name) if name in self._renewed else None for name in names})
            self._gone_from_snapshot |= dict.fromkeys(first, writer.next_snapshot)
        try:
            await writer.wait_for_snapshot(max((self._gone_from_snapshot[group] for group in groups), default=0))
            yield
        except Exception:
            if address in writer.objects and not writer.is_unanswered(address):
                self._deletes.subtract(groups)
                for group in (group for group in groups if not self._deletes[group]):
                    if back := {name: self._old[name] for name in self._names[group] if name not in self._renewed}:
                        del self._gone_from_snapshot[group]
                        writer.record_outputs(back)
            raise

    def _is_stale(self, name: str) -> bool:
        return name in self._sources and self._deletes[self._sources[name]] > 0

    def _from(self, block: BlockAddress) -> list[_Sources]:
        if block.resource.mode is not Mode.MANAGED:
            return []
        return [*self._groups.get(block, ()), *([None] if None in self._names else [])]
