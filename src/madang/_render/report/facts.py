"""The facts of the run that made a plan. They hold no variable and no backend setting, which can be secret."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Final

from madang._language.addresses import OPENTOFU_REGISTRY, TERRAFORM_REGISTRY
from madang._plans.model import Plan, PlanMode

_PLANNED: Final = "Planned"
_PROVIDERS: Final = "Providers"
_STATE: Final = "State"
Facts = Mapping[str, Sequence[str]]


def facts_of(plan: Plan, hide_keys: Callable[[str], str]) -> Facts:
    """Each fact that the plan has, by its label."""

    def addresses(items: Iterable[object]) -> list[str]:
        return [hide_keys(str(item)) for item in items]

    options, previous = plan.options, plan.previous
    mode = "invoke" if options.invoke else options.mode.value
    is_refresh_off = not options.refresh and options.mode is not PlanMode.REFRESH_ONLY
    facts = {
        _PLANNED: [plan.timestamp.replace("T", " ").replace("Z", " UTC")] if plan.timestamp else [],
        "Workspace": [plan.location.workspace],
        "Backend": [plan.location.backend],
        _STATE: [f"serial {previous.serial}" if previous.lineage else "none yet"],
        "Mode": [mode + ", without a refresh" * is_refresh_off],
        "Targets": addresses(options.targets),
        "Excluded": addresses(options.excludes),
        "Replace": addresses(options.replace),
        _PROVIDERS: sorted(f"{_short(source)} {version}" for source, version in plan.provider_versions.items()),
    }
    return {label: values for label, values in facts.items() if values}


def shared_facts(each: Sequence[Facts]) -> Facts:
    """What can be said of all plans of a stack at once: their span of time, their providers, and what they agree on."""
    shared = {}
    for label, values in each[0].items() if each else ():
        if len(each) == 1 or (label != _STATE and all(other.get(label) == values for other in each)):
            shared[label] = values
    if times := sorted({time for facts in each for time in facts.get(_PLANNED, ())}):
        shared = {_PLANNED: [_span(times[0], times[-1])], **{at: it for at, it in shared.items() if at != _PLANNED}}
    if providers := sorted({name for facts in each for name in facts.get(_PROVIDERS, ())}):
        shared[_PROVIDERS] = providers
    return shared


def _span(first: str, last: str) -> str:
    day = first.partition(" ")[0]
    return first if first == last else f"{first.removesuffix(' UTC')} to {last.removeprefix(f'{day} ')}"


def _short(source: str) -> str:
    return source.removeprefix(f"{OPENTOFU_REGISTRY}/").removeprefix(f"{TERRAFORM_REGISTRY}/")
