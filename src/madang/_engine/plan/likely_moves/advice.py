"""Finding a plan's likely moves, and warning of them."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from typing import Final

from madang._base.diagnostics import Diagnostic, DiagnosticError, Diagnostics, warning
from madang._base.records import replace
from madang._engine.plan.draft import Draft
from madang._engine.plan.likely_moves.blocks import BlockChooser
from madang._engine.plan.likely_moves.candidates import Candidates
from madang._engine.plan.likely_moves.matching import Matcher, Matches
from madang._engine.plan.moves import MovedObjects
from madang._engine.walk.walker import Walk
from madang._language.addresses import InstanceAddress, ObjectAddress, Target
from madang._plans.model import LikelyMoves, PlanOptions, UnclearMove
from madang._state.model import StateObject

_LISTED: Final = 20
_NAMED: Final = 5


async def find_likely_moves(
    walk: Walk,
    draft: Draft,
    moved: MovedObjects,
    stored: Mapping[ObjectAddress, StateObject],
    options: PlanOptions,
    unplanned: Container[str],
) -> LikelyMoves:
    """Find the objects that the draft deletes and creates again, and add the warnings to the run.

    `stored` are the objects as the state has them, and `moved` is what the moved blocks made of those.
    Objects of the `unplanned` types are missing from the draft, so no match of such a type is sure to be the only one.
    """
    run, candidates = walk.run, Candidates(walk.graph, draft, moved.objects)
    if not candidates.created:
        return LikelyMoves()
    # What is said of a configuration that nobody wrote would only mislead.
    quiet = replace(run, diagnostics=Diagnostics(), emit=lambda _: None, redactor=run.redactor.for_unit())
    try:
        matches = await Matcher(quiet, walk, draft, moved.objects, candidates).match()
    except DiagnosticError as problem:
        # It is only advice, so the plan stands without it.
        causes = (item for item in problem.diagnostics if item.is_error)
        run.diagnostics.add(
            *(warning("Could not look for moved objects", f"{it.summary}: {it.detail}") for it in causes)
        )
        return LikelyMoves()

    def is_secret(target: Target) -> bool:
        return bool(run.redactor.borrowed) and run.redactor.borrowed.hide_keys(str(target)) != str(target)

    pairs = sorted(((old, new) for new, old in matches.pairs.items()), key=lambda pair: pair[0].order())
    doubts = {old: _INCOMPLETE for old, _ in pairs if old.resource.type in unplanned}
    doubts |= {old: _TAINTED for old, _ in pairs if candidates.is_tainted(old)}
    wanted = {old: new for old, new in pairs if old not in doubts}
    blocks, made = BlockChooser(walk, stored, moved, is_secret).choose(wanted) if wanted else ([], {})
    unwritten = (UnclearMove((old,), (new,), doubts.get(old, _UNWRITABLE)) for old, new in pairs if old not in made)
    found = LikelyMoves(tuple(made.items()), tuple(blocks), (*_ambiguous(matches), *unwritten))
    run.diagnostics.add(*_warnings(found, is_partial=bool(options.targets or options.excludes)))
    return found


_TAINTED: Final = "it is tainted, so it would be replaced anyway"
_INCOMPLETE: Final = "others of its type could not be planned yet, and might fit too"
_UNWRITABLE: Final = 'no moved block can be written for it, so use "madang state mv"'


def _ambiguous(matches: Matches) -> list[UnclearMove]:
    found = []
    for deleted, created in matches.twins.items():
        is_bare = matches.featureless.issuperset(created)
        reason = "there is no argument to compare" if is_bare else "the arguments fit more than one object"
        found.append(UnclearMove(_in_order(deleted), _in_order(created), reason))
    return sorted(found, key=lambda item: item.created[0].order())


def _in_order(addresses: Iterable[InstanceAddress]) -> tuple[InstanceAddress, ...]:
    return tuple(sorted(addresses, key=InstanceAddress.order))


def _warnings(found: LikelyMoves, *, is_partial: bool) -> Iterator[Diagnostic]:
    if found.pairs:
        listed = _listing([f"{old} -> {new}" for old, new in found.pairs])
        detail = (
            f"The plan destroys each of these objects, and has the same one at another address:{listed}\n"
            f"To keep them, plan {'everything ' * is_partial}with -generate-moves-out=moves.tf, "
            "which writes the moved blocks."
        )
        yield warning("Objects seem to have moved", detail)
    if found.unclear:
        listed = _listing([f"{_some(it.deleted)} -> {_some(it.created)}: {it.reason}" for it in found.unclear])
        detail = (
            f"The plan destroys objects that look like new ones:{listed}\n"
            "-generate-moves-out leaves these out. If they are the same objects, move them yourself."
        )
        yield warning("Objects may have moved", detail)


def _some(addresses: Sequence[InstanceAddress]) -> str:
    more = f" and {len(addresses) - _NAMED} more" if len(addresses) > _NAMED else ""
    return ", ".join(map(str, addresses[:_NAMED])) + more


def _listing(lines: Sequence[str]) -> str:
    more = [f"and {len(lines) - _LISTED} more"] if len(lines) > _LISTED else []
    return "".join(f"\n  {line}" for line in [*lines[:_LISTED], *more])
