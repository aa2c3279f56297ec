"""The boxes of the page's graph, as data for its script: units, the modules in them, and the blocks in those."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Final

from madang._base.records import dataclass
from madang._engine.graph.reduction import cycle_edges, reduced
from madang._language.addresses import ModulePath, format_module_path
from madang._render.report.model import KINDS, UnitReport, headline, totals

MAX_BLOCKS: Final = 600
_CHANGED, _DEPENDENT, _NEEDED = range(3)


@dataclass(frozen=True, slots=True)
class GraphData:
    boxes: list[dict[str, Any]]  # a group comes before its members; `parent` and `needs` are positions in this list
    left_out: int


def graph_data(units: Sequence[UnitReport]) -> GraphData:
    """The blocks that change, those that depend on them, and those that they depend on. The gravest come first."""
    ranked = sorted((rank, at, name) for at, unit in enumerate(units) for name, rank in _ranks(unit).items())
    chosen: dict[int, dict[str, int]] = defaultdict(dict)
    for (role, _), at, name in ranked[:MAX_BLOCKS]:
        chosen[at][name] = role
    boxes: list[dict[str, Any]] = []
    is_stack = any(unit.name for unit in units)
    if is_stack:
        positions = {unit.name: at for at, unit in enumerate(units)}
        changed = {unit.name for unit in units if unit.entries}
        direct = _direct({unit.name: unit.needs for unit in units})
        for unit in units:
            box = _box("unit", unit.name, unit, None, totals([unit]), not changed.isdisjoint(unit.needs))
            if not unit.entries:
                box["said"] = [["idle", headline([unit]).lower()] if unit.facts else ["delete", "no plan"]]
            boxes.append(box | {"label": [unit.name], "needs": [positions[name] for name in direct[unit.name]]})
    for at, unit in enumerate(units):
        _add_blocks(boxes, unit, chosen[at], at if is_stack else None)
    return GraphData(boxes, len(ranked[MAX_BLOCKS:]))


def _ranks(unit: UnitReport) -> dict[str, tuple[int, int]]:
    gravest: dict[str, int] = {}
    for entry in unit.entries:
        gravest[entry.block] = min(KINDS.index(entry.kind), gravest.get(entry.block, len(KINDS)))
    ranks = {name: (_NEEDED, 0) for block in gravest for name in unit.blocks[block].needs}
    ranks |= {name: (_DEPENDENT, 0) for name, it in unit.blocks.items() if not gravest.keys().isdisjoint(it.needs)}
    return ranks | {name: (_CHANGED, kind) for name, kind in gravest.items()}


def _add_blocks(boxes: list[dict[str, Any]], unit: UnitReport, roles: Mapping[str, int], top: int | None) -> None:
    by_block: dict[str, Counter[str]] = defaultdict(Counter)
    by_module: dict[ModulePath, Counter[str]] = defaultdict(Counter)
    for entry in unit.entries:
        by_block[entry.block][entry.kind] += 1
    for name, block in unit.blocks.items():
        by_block[name]["unchanged"] = block.unchanged
        for depth in range(len(block.address.module)):
            by_module[block.address.module[: depth + 1]].update(by_block[name])
    groups: dict[ModulePath, int | None] = {(): top}
    positions = {}
    for name in sorted(roles):
        path, resource = unit.blocks[name].address
        is_dependent = roles[name] == _DEPENDENT
        for module in (path[: depth + 1] for depth in range(len(path))):
            if module not in groups:
                groups[module] = len(boxes)
                box = _box("module", format_module_path(module), unit, groups[module[:-1]], by_module[module], False)
                boxes.append(box | {"label": [f"module.{module[-1]}"]})
            if is_dependent and (group := boxes[groups[module] or 0])["tone"] == "idle":
                group["tone"] = "dependent"
        positions[name] = len(boxes)
        label = [str(resource).removesuffix(resource.name), resource.name]
        boxes.append(_box("block", name, unit, groups[path], by_block[name], is_dependent) | {"label": label})
    for name, needs in _direct({name: unit.blocks[name].needs for name in positions}).items():
        boxes[positions[name]]["needs"] = sorted(positions[other] for other in needs)


def _box(
    sort: str, name: str, unit: UnitReport, parent: int | None, counts: Mapping[str, int], is_dependent: bool
) -> dict[str, Any]:
    said = [[kind, f"{counts[kind]:,} {kind}"] for kind in KINDS if counts.get(kind)]
    tone = said[0][0] if said else "dependent" if is_dependent else "idle"
    said += [["idle", f"{counts['unchanged']:,} unchanged"]] if counts.get("unchanged") else []
    return {"sort": sort, "name": name, "unit": unit.name, "parent": parent, "tone": tone, "said": said, "needs": []}


def _direct(needs: Mapping[str, Collection[str]]) -> dict[str, list[str]]:
    """The edges among these names that no longer path implies."""
    among = {name: sorted(needs.keys() & others) for name, others in needs.items()}
    # What a state remembers can form a cycle.
    backward = {(name, other) for name, other in cycle_edges(among) if name <= other}
    return reduced({name: [it for it in others if (name, it) not in backward] for name, others in among.items()}, among)
