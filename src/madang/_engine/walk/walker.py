"""One pass over the configuration: its namespaces, and every node that needs no provider.

Validating, planning and applying all evaluate these nodes alike; they differ in resources only.
"""

from __future__ import annotations

import asyncio
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from enum import Enum, auto

from madang._base.diagnostics import Diagnostic, DiagnosticError, Diagnostics, Range, failure, warning
from madang._base.limits import MAX_INSTANCES
from madang._base.records import dataclass, replace
from madang._engine.graph.model import Graph, Node, NodeKind, ResourceInfo
from madang._engine.graph.ordering import reach
from madang._engine.walk.conditions import CheckRecord, CheckResults, check_conditions
from madang._engine.walk.expansion import UNKNOWN_EXPANSION, expand
from madang._engine.walk.functions import ModuleFunctions
from madang._engine.walk.namespaces import CallValues, EvalContext, InstanceScope, Namespace, ResourceValues
from madang._engine.walk.run import Run
from madang._language.addresses import ModuleInstance, ModulePath, format_module, format_module_path, qualified
from madang._language.config.inputs import Input, final_value
from madang._language.config.model import ModuleTree, Output, Variable
from madang._language.config.named_values import describe_dropped
from madang._language.eval.evaluator import evaluate
from madang._language.eval.functions.definition import Function
from madang._language.eval.functions.table import FunctionContext
from madang._language.hcl.expressions import Traversal
from madang._language.values.json_codec import why_unstorable
from madang._language.values.marks import EPHEMERAL, sensitive_if, unmark_deep, with_marks
from madang._language.values.model import UNKNOWN, Mark, Value, is_null
from madang._language.values.paths import PathError
from madang._state.model import CheckKind

_CHECK_KINDS = {
    NodeKind.VALIDATION: (CheckKind.VARIABLE, "var."),
    NodeKind.OUTPUT: (CheckKind.OUTPUT, "output."),
    NodeKind.CHECK: (CheckKind.CHECK, "check."),
    NodeKind.RESOURCE: (CheckKind.RESOURCE, ""),
}


class Phase(Enum):
    VALIDATE = auto()
    PLAN = auto()
    APPLY = auto()


@dataclass(frozen=True, slots=True)
class WalkSettings:
    phase: Phase
    inputs: Mapping[str, Input]
    timestamp: str | None = None
    lenient: bool = False  # failed conditions of resources and outputs only warn
    from_state: bool = False  # resources are as state has them, so expansions can be unknown


class Walk:
    """The namespaces of all module instances, and the evaluation of variables, locals, outputs and checks."""

    def __init__(self, run: Run, graph: Graph, settings: WalkSettings) -> None:
        self.run = run
        self.graph = graph
        self.settings = settings
        self.checks = CheckResults(self._check_key(node) for node in graph.order if self._condition_count(node))
        self.validating = settings.phase is Phase.VALIDATE
        applying, around = settings.phase is Phase.APPLY, run.working_context
        context = FunctionContext(
            around.folder, around.environment, not applying, settings.timestamp, remembered=run.remembered
        )
        eval_context = EvalContext(
            around, ModuleFunctions(context, run.providers, run.redactor), self.validating, applying
        )
        self.root = Namespace(eval_context, graph.root, (), None)
        self.namespaces: dict[ModuleInstance, Namespace] = {(): self.root}
        self._by_path: dict[ModulePath, list[Namespace]] = {path: [] for path in graph.trees} | {(): [self.root]}
        self._instance_count = 0

    async def start_function_providers(self) -> None:
        pool = self.run.providers
        sources = [source for source in self.graph.function_providers if pool.schemas[source].functions]
        await asyncio.gather(*(pool.any_of(source).ready() for source in sources))

    def namespaces_of(self, node: Node) -> Iterator[Namespace]:
        if self._condition_count(node):
            self.checks.reached(*self._check_key(node))
        return self.namespaces_at(node.module)

    def namespaces_at(self, module: ModulePath) -> Iterator[Namespace]:
        return iter(self._by_path[module])

    def namespace_for(self, module: ModuleInstance, needed: Collection[Node]) -> Namespace:
        """The namespace of a module instance, even of one that its call's count or for_each no longer gives.

        Such a one has only those of the variables and locals behind `needed` that can still be told.
        """
        if module in self.namespaces:
            return self.namespaces[module]
        caller, (name, key) = self.namespace_for(module[:-1], needed), module[-1]
        tree, wanted = caller.tree.children[name], reach(self.graph.needs, needed)
        namespace = Namespace(caller.eval_context, tree, module, InstanceScope(caller, key, UNKNOWN))
        for node in self.graph.order:
            if node in wanted and node.module == tree.path and node.kind in (NodeKind.VARIABLE, NodeKind.LOCAL):
                with suppress(DiagnosticError):
                    self.evaluate(node, namespace)
        return namespace

    def evaluate_everywhere(self, node: Node) -> None:
        problems = Diagnostics()
        for namespace in self.namespaces_of(node):
            with problems.collecting():
                self.evaluate(node, namespace)
        problems.raise_errors()

    def evaluate(self, node: Node, namespace: Namespace) -> None:
        module, name = namespace.tree.module, node.name
        match node.kind:
            case NodeKind.VARIABLE:
                namespace.variables[name] = self._variable(module.variables[name], namespace)
                if module.variables[name].is_secret:
                    self.run.redactor.learn(namespace.variables[name])
            case NodeKind.VALIDATION:
                self._validate_variable(module.variables[name], namespace, self.checked(node, namespace))
            case NodeKind.LOCAL:
                namespace.locals[name] = evaluate(module.locals[name].expression, namespace)
            case NodeKind.OUTPUT:
                namespace.outputs[name] = self._output(node, module.outputs[name], namespace)
            case NodeKind.CHECK:
                assertions, checked = module.checks[name].assertions, self.checked(node, namespace)
                warnings = Diagnostics() if self.validating else self.run.diagnostics
                check_conditions(assertions, namespace, "Check block assertion failed", checked, warnings)
            case NodeKind.EXPAND:
                self._expand_call(namespace, name)

    def expand_resource(self, info: ResourceInfo, namespace: Namespace) -> ResourceValues:
        repetition = info.block.repetition
        expansion = expand(repetition, namespace, allow_unknown=self.settings.from_state)
        self._count_instances(len(expansion.instances), info.block.range)
        values = ResourceValues(repetition, expansion, info.schema.block.type)
        namespace.resources[info.block.resource] = values
        return values

    def checked(self, node: Node, namespace: Namespace, key_text: str = "") -> CheckRecord:
        kind, block = self._check_key(node)
        address = qualified(format_module(namespace.instance), _CHECK_KINDS[node.kind][1] + node.name) + key_text
        return self.checks.entry(kind, block, address, self._condition_count(node))

    @property
    def condition_warnings(self) -> Diagnostics | None:
        return self.run.diagnostics if self.settings.lenient else None

    def _check_key(self, node: Node) -> tuple[CheckKind, str]:
        kind, prefix = _CHECK_KINDS[node.kind]
        return kind, qualified(format_module_path(node.module), prefix + node.name)

    def _condition_count(self, node: Node) -> int:
        module = self.graph.trees[node.module].module
        match node.kind:
            case NodeKind.VALIDATION:
                return len(module.variables[node.name].validations)
            case NodeKind.OUTPUT:
                return len(module.outputs[node.name].preconditions)
            case NodeKind.CHECK:
                return len(module.checks[node.name].assertions)
            case NodeKind.RESOURCE:
                lifecycle = self.graph.resources[node].block.lifecycle
                return len(lifecycle.preconditions) + len(lifecycle.postconditions)
        return 0

    def _count_instances(self, more: int, where: Range) -> None:
        self._instance_count += more
        if self._instance_count > MAX_INSTANCES + len(self.graph.order):
            detail = (
                f"With count and for_each the configuration has over {MAX_INSTANCES:,} instances, which is the limit."
            )
            self.run.stopping.set()
            raise failure("Too many instances", detail, where)

    def _expand_call(self, namespace: Namespace, name: str) -> None:
        call, child = namespace.tree.module.calls[name], namespace.tree.children[name]
        expansion = expand(call.repetition, namespace, allow_unknown=self.validating or self.settings.from_state)
        if self.validating:
            expansion = UNKNOWN_EXPANSION
        self._count_instances(len(expansion.instances), call.range)
        values = namespace.calls[name] = CallValues(expansion, {})
        for key, each_value in expansion.instances.items():
            instance = (*namespace.instance, (name, key))
            inner = Namespace(namespace.eval_context, child, instance, InstanceScope(namespace, key, each_value))
            values.namespaces[key] = inner
            test_overrides = None if self.validating else self.run.test_overrides
            if test_overrides and (outputs := test_overrides.outputs(instance)) is not None:
                inner.outputs.update(outputs)
                continue
            self.namespaces[instance] = inner
            self._by_path[child.path].append(inner)

    def _variable(self, variable: Variable, namespace: Namespace) -> Value:
        call = namespace.tree.call
        if call is None:
            given = self.settings.inputs.get(variable.name)
            if given is None:
                return final_value(variable, UNKNOWN if self.validating else None, None)
            value, where, origin, is_narrowing = given.value, given.where, given.origin, False
        elif variable.name in call.arguments:
            expression = call.arguments[variable.name].expression
            value, where, origin = evaluate(expression, namespace.caller), expression.range, ""
            # Passing a whole resource or module for a few of its attributes is an idiom, not a slip.
            is_narrowing = isinstance(expression, Traversal) and expression.root not in ("var", "local", "each")
        else:
            return final_value(variable, None, call.range)
        final = final_value(variable, value, where, origin)
        if self.settings.phase is not Phase.APPLY:
            self._warn_about(variable, namespace.tree, value, where or variable.range, is_narrowing)
        return final

    def _validate_variable(self, variable: Variable, namespace: Namespace, checked: CheckRecord) -> None:
        """A failure points at the argument that gave the value, or else at the variable."""
        scope, call = _ValidationScope(namespace, variable.name), namespace.tree.call
        argument = call.arguments.get(variable.name) if call else None

        def at_its_source(item: Diagnostic) -> Diagnostic:
            return replace(
                item,
                subject=argument.expression.range if argument else variable.range,
                detail=f"{item.detail}\n\nThe rule that {checked.address} fails is at {item.subject}.",
                show_excerpt=not variable.is_secret,
            )

        try:
            check_conditions(variable.validations, scope, "Invalid value for variable", checked, None)
        except DiagnosticError as problem:
            raise DiagnosticError(*(at_its_source(it) if it.check else it for it in problem.diagnostics)) from None

    def _warn_about(self, variable: Variable, tree: ModuleTree, value: Value, where: Range, is_narrowing: bool) -> None:
        found = []
        if variable.deprecated and not is_null(value) and self.run.deprecations.covers(tree):
            found.append(
                warning("Deprecated variable", f"var.{variable.name} is deprecated: {variable.deprecated}", where)
            )
        if not is_narrowing and (dropped := describe_dropped(value, variable)):
            found.append(warning("Attribute ignored", dropped, where))
        secret = variable.sensitive or variable.ephemeral
        self.run.diagnostics.add(*(item.without_excerpt() if secret else item for item in found))

    def _output(self, node: Node, output: Output, namespace: Namespace) -> Value:
        if output.preconditions:
            title, checked = "Module output value precondition failed", self.checked(node, namespace)
            check_conditions(output.preconditions, namespace, title, checked, self.condition_warnings)
        value = evaluate(output.value, namespace)
        if output.constraint:
            try:
                value = output.constraint.apply(value)
            except PathError as problem:
                detail = f"The value does not fit the output's type: {problem.reason}."
                raise failure("Invalid output value", detail, output.value.range) from None
        is_stored = namespace is self.root and not (output.ephemeral and self.run.is_test)
        if is_stored and (reason := why_unstorable(value)):
            raise failure("Invalid output value", f"It cannot be stored in state: {reason}.", output.value.range)
        _check_exposure(output, value, is_root=is_stored)
        value = sensitive_if(output.sensitive, value)
        return with_marks(value, EPHEMERAL) if output.ephemeral else value


def _check_exposure(output: Output, value: Value, *, is_root: bool) -> None:
    marks = unmark_deep(value)[1]
    if is_root and (output.ephemeral or Mark.EPHEMERAL in marks):
        detail = "The root module's outputs are stored in state, so they cannot be ephemeral."
        raise failure("Ephemeral output", detail, output.range)
    if Mark.EPHEMERAL in marks and not output.ephemeral:
        raise failure("Ephemeral output", "Its value is ephemeral, so it needs ephemeral = true.", output.range)
    if is_root and Mark.SENSITIVE in marks and not output.sensitive:
        detail = "So that no secret is shown by accident, an output that holds one needs sensitive = true."
        raise failure("Output refers to sensitive values", detail, output.range)


@dataclass(frozen=True, slots=True)
class _ValidationScope:
    """Shows a variable's value to its own validations even while validating, when others see unknown."""

    namespace: Namespace
    name: str

    def resolve(self, traversal: Traversal) -> tuple[Value, int]:
        if traversal.root == "var" and self.namespace.reference(traversal).name == self.name:
            return self.namespace.variables[self.name], 1
        return self.namespace.resolve(traversal)

    def function(self, name: str, where: Range) -> Function:
        return self.namespace.function(name, where)
