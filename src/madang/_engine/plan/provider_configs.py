"""The provider configurations of a saved plan. Its file leaves them out, since they hold credentials."""

from __future__ import annotations

from collections.abc import Mapping

from madang._base.diagnostics import Diagnostics
from madang._base.records import replace
from madang._engine.graph.analyses import needs_from_state
from madang._engine.graph.building import build_graph
from madang._engine.graph.model import Node, NodeKind
from madang._engine.walk.from_state import StoredValues
from madang._engine.walk.provider_setup import ProviderSetup
from madang._engine.walk.run import Run
from madang._engine.walk.walker import Phase, Walk, WalkSettings
from madang._language.addresses import ProviderAddress
from madang._language.config.inputs import Input
from madang._language.config.model import ModuleTree
from madang._language.values.model import Value
from madang._plans.model import Plan


async def provider_configs(
    run: Run, root: ModuleTree, plan: Plan, inputs: Mapping[str, Input]
) -> dict[ProviderAddress, Value]:
    """Evaluate the provider blocks against the plan's values, with no call to a provider.

    One that fails is left out: the apply reports that.
    """
    run = replace(run, diagnostics=Diagnostics(), timings=None)
    graph = build_graph(root, run.providers.schemas, plan.managed_providers, run.diagnostics)
    walk = Walk(run, graph, WalkSettings(Phase.PLAN, inputs, plan.timestamp, lenient=True, from_state=True))
    planned = {change.address: change.after for change in plan.changes if change.action.writes}
    values, setup, found = (
        StoredValues(plan.prior.objects, planned),
        ProviderSetup(walk),
        dict[ProviderAddress, Value](),
    )

    def visit(node: Node) -> None:
        if node.kind is NodeKind.PROVIDER:
            found.update(setup.configurations(node))
        elif node.kind is NodeKind.RESOURCE:
            for namespace in walk.namespaces_of(node):
                values.publish(graph.resources[node], namespace)
        else:
            walk.evaluate_everywhere(node)

    await walk.start_function_providers()
    await run.run_graph(needs_from_state(graph, graph.providers, ()), visit)
    return found
