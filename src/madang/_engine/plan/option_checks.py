"""Checking the addresses of -target, -exclude and -replace against what exists."""

from __future__ import annotations

from collections.abc import Iterable

from madang._base.diagnostics import Diagnostics, failure, suggestion, warning
from madang._engine.graph.model import Graph
from madang._language.addresses import BlockAddress, InstanceAddress, quote
from madang._language.eval.selector_index import SelectorIndex
from madang._language.eval.target_patterns import Selector, TargetPattern
from madang._plans.model import PlanOptions


def refuse_doubtful_stars(options: PlanOptions, stored: set[InstanceAddress]) -> None:
    """Refuse a `[*]` where there is a key "*". A shell that takes the quotes off would widen one instance to all."""
    patterns = [target for target in (*options.targets, *options.excludes) if isinstance(target, TargetPattern)]
    starred = [at for at in stored if "*" in (at.key, *(key for _, key in at.module))] if patterns else []
    for target in patterns:
        if any(map(target.takes_star_key, starred)):
            detail = (
                f'{target} could mean every instance, or the one with the key "*". For that one, write ["*"] and put '
                "the address in single quotes. For all of them, leave out the brackets."
            )
            raise failure("Ambiguous pattern", detail)


def hint_for(target: Selector, names: Iterable[str]) -> str:
    """A sentence, with its leading space, on what an address that matches nothing may have meant; or nothing."""
    keys = (
        [step.key for step in target.steps if not step.is_key_pattern]
        if isinstance(target, TargetPattern)
        else [target.key, *(key for _, key in target.module)]
    )
    for key in keys:
        if isinstance(key, str) and "*" in key:
            return f" A key in quotes is taken as it is. To match keys by a pattern, write [~{quote(key)}]."
    return suggestion(str(target), names)


def warn_of_options(
    options: PlanOptions,
    known: set[InstanceAddress],
    expanded: set[BlockAddress],
    graph: Graph,
    diagnostics: Diagnostics,
) -> None:
    """Warn of each address that matches nothing. `known` has all instances of the `expanded` blocks."""
    names = {str(info.address) for info in graph.resources.values()}
    for flag, targets in (("-target", options.targets), ("-exclude", options.excludes)):
        index = SelectorIndex(targets)
        members, blocks = index.members(known), index.blocks(info.address for info in graph.resources.values())
        for target in targets:
            # The instances of a block that is left out are never learnt.
            is_wholly_excluded = flag == "-exclude" and any(
                not (isinstance(target, TargetPattern) and block in expanded) for block in blocks.get(target, ())
            )
            if not is_wholly_excluded and target not in members:
                hint = hint_for(target, names - {str(target)})
                detail = f"Nothing in the configuration or the state is at {target}.{hint}"
                diagnostics.add(warning(f"{flag} matches nothing", detail))
    for address in options.replace:
        if address not in known:
            detail = f"No instance is at {address}.{suggestion(str(address), map(str, known))}"
            diagnostics.add(warning("-replace matches nothing", detail))
    if options.targets or options.excludes:
        detail = "This plan covers only part of the configuration, so other changes may be waiting."
        diagnostics.add(warning("Resource targeting is in effect", detail))
