"""Evaluating the configuration again, as it would be if some created objects were existing ones."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Final, TypeAlias

from madang._base.diagnostics import DiagnosticError
from madang._engine.graph.model import Node, NodeKind
from madang._engine.graph.ordering import reach
from madang._engine.plan.draft import Draft
from madang._engine.walk.instances import Instance, instances_of
from madang._engine.walk.run import Job, Run
from madang._engine.walk.walker import Walk
from madang._language.addresses import ObjectAddress
from madang._language.schema.objects import with_schema_marks
from madang._language.values.model import Value
from madang._plans.model import Action, Change

# Gives the value that an instance with a change would have instead, or None to keep the planned one.
Revision: TypeAlias = Callable[[Instance, Change], Awaitable[Value | None]]

_EVALUATED: Final = (NodeKind.VARIABLE, NodeKind.LOCAL, NodeKind.OUTPUT, NodeKind.EXPAND)


async def rehearse(run: Run, planned: Walk, draft: Draft, ends: Iterable[Node], revise: Revision) -> None:
    """Walk to `ends`, and let `revise` give each changing instance another value for those after it to see.

    Nothing is read, and the draft stays as it is. What cannot be evaluated is unknown, or keeps its planned value.
    """
    graph = planned.graph
    walk = Walk(run, graph, planned.settings)
    changing = {
        at.instance.containing for at, it in draft.changes.items() if it.action is not Action.NO_OP or it.importing
    }

    async def revise_one(instance: Instance, change: Change) -> None:
        with suppress(DiagnosticError):
            if (value := await revise(instance, change)) is not None:
                instance.publish(with_schema_marks(instance.info.schema.block, value))

    def visit(node: Node) -> Job | None:
        jobs: list[Job] = []
        for namespace in walk.namespaces_at(node.module):
            if node.kind in _EVALUATED:
                with suppress(DiagnosticError):
                    walk.evaluate(node, namespace)
            elif node.kind is NodeKind.RESOURCE and (before := planned.namespaces.get(namespace.instance)):
                resource = graph.resources[node].block.resource
                if (values := before.resources.get(resource)) is None:
                    continue
                namespace.resources[resource] = values
                with suppress(DiagnosticError):
                    is_changing = (namespace.instance, resource) in changing
                    for instance in instances_of(walk, node, namespace) if is_changing else ():
                        instance.publish(values.get(instance.key))
                        change = draft.changes.get(ObjectAddress(instance.address))
                        if change and (change.action is not Action.NO_OP or change.importing):
                            jobs.append(partial(revise_one, instance, change))
        return partial(run.run_all, jobs) if jobs else None

    walked = reach(graph.needs, ends)
    if not await run.run_graph({node: graph.needs[node] for node in graph.order if node in walked}, visit):
        raise DiagnosticError(*run.diagnostics)
