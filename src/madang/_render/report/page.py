"""One web page that needs nothing but itself. It can be read without its script, which filters and draws the graph."""

from __future__ import annotations

import hashlib
import json
import re
from base64 import b64encode
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape
from importlib.resources import files
from typing import Final

from madang._base.version import VERSION
from madang._language.addresses import ModulePath, format_module_path
from madang._render.report.facts import Facts, shared_facts
from madang._render.report.graph import graph_data
from madang._render.report.model import (
    DESTRUCTIVE,
    KINDS,
    PENDING_TITLE,
    ChangeEntry,
    UnitReport,
    counted,
    destructive_first,
    headline,
    policies_worst_first,
    totals,
)
from madang._render.text.policy_results import verdict

_SYMBOL: Final = re.compile(r"^ *(-/\+|\+/-|[-+~]) .*", re.MULTILINE)
_MODULES: Final = re.compile(r'(module\.[^.\[]+(\[(\d+|"([^"\\]|\\.)*")\])?\.)+')
_LINE_STYLES: Final = {"+": "create", "-": "delete", "~": "update", "-/+": "replace", "+/-": "replace"}
_OPEN_AT_FIRST: Final = 5
_SCREEN_LINES: Final = 15
_LISTED_AT_FIRST: Final = 100
_SCRIPTS: Final = ("layout.js", "graph.js", "page.js")


def render_page(units: Sequence[UnitReport], name: str) -> str:
    """The page of one plan, or of a stack's. `name` is that of the root module's folder, or of the stack's."""
    style, *scripts = (files(__package__).joinpath(file).read_text("utf-8") for file in ("page.css", *_SCRIPTS))
    script = "".join(scripts)
    policy = f"default-src 'none'; img-src data:; style-src {_digest(style)}; script-src {_digest(script)}"
    return "\n".join(
        [
            '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">',
            f'<meta http-equiv="Content-Security-Policy" content="{policy}">',
            '<meta name="viewport" content="width=device-width, initial-scale=1"><link rel="icon" href="data:,">',
            f"<title>Plan of {escape(name)}: {headline(units)}</title><style>{style}</style></head>",
            '<body class="long">' if sum(len(unit.entries) for unit in units) > _LISTED_AT_FIRST else "<body>",
            *_header(units, name),
            *_notes(units),
            *_controls(units),
            *_changes(units),
            f"<script>{script}</script></body></html>",
        ]
    )


def _digest(text: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _unit(unit: UnitReport) -> str:
    return f'<span class="unit">{escape(unit.name)}</span> ' if unit.name else ""


def _header(units: Sequence[UnitReport], name: str) -> Iterator[str]:
    def coloured(kind: str, count: int) -> str:
        return f'<span class="{kind}">{counted(kind, count)}</span>'

    facts = dict(_shared(units))
    if is_stack := any(unit.name for unit in units):
        facts["Units"] = [f"{len(units):,}, of which {sum(bool(unit.entries) for unit in units):,} with changes"]
    unchanged = sum(block.unchanged for unit in units for block in unit.blocks.values())
    facts |= {"Unchanged objects": [f"{unchanged:,}"]} if unchanged else {}
    facts["Shown by"] = [f"madang {VERSION}"]
    yield f'<header><p id="name">Plan of {"the stack " * is_stack}<code>{escape(name)}</code></p>'
    yield f"<h1>{headline(units, coloured)}</h1><dl>"
    yield from (f"<div><dt>{label}</dt><dd>{escape(', '.join(values))}</dd></div>" for label, values in facts.items())
    yield "</dl></header>"


def _shared(units: Sequence[UnitReport]) -> Facts:
    return shared_facts([unit.facts for unit in units if unit.facts])


def _counts(counts: Mapping[str, int]) -> str:
    parts = (f'<span class="{kind}">{counts[kind]:,} {kind}</span>' for kind in KINDS if kind in counts)
    return f'<span class="said">{" ".join(parts)}</span>'


def _units(units: Sequence[UnitReport]) -> Iterator[str]:
    """The units of a stack, the gravest first. Those with nothing to review are folded away."""
    if not any(unit.name for unit in units):
        return
    shared, quiet, others = _shared(units), list[str](), list[str]()
    for unit in sorted(units, key=lambda unit: (min(map(KINDS.index, totals([unit])), default=len(KINDS)), unit.name)):
        is_quiet = not (unit.entries or unit.outputs or unit.notes or unit.deferred or unit.pending_creates)
        (quiet if is_quiet else others).append(_unit_row(unit, shared))
    if others:
        yield f"<table>{''.join(others)}</table>"
    if quiet:
        yield f"<details><summary>{len(quiet):,} with no changes</summary><table>{''.join(quiet)}</table></details>"


def _unit_row(unit: UnitReport, shared: Facts) -> str:
    """A unit's counts, and those of its facts that the header cannot give for all."""
    own = " · ".join(f"{label}: {', '.join(values)}" for label, values in unit.facts.items() if label not in shared)
    said = _counts(totals([unit])) if unit.entries else headline([unit]) if unit.facts else "No plan"
    name = f'<th scope="row"><code>{escape(unit.name)}</code></th>'
    return f'<tr>{name}<td>{said}</td><td class="why">{escape(own)}</td></tr>'


def _notes(units: Sequence[UnitReport]) -> Iterator[str]:
    yield from (f'<p class="alert">{_unit(unit)}{escape(note)}</p>' for unit in units for note in unit.notes)
    pending = (f'<p class="alert">{_unit(at)}{escape(text)}</p>' for at in units for text in at.pending_creates)
    yield from _section("pending", PENDING_TITLE, pending)
    if blocking := sorted({result.name for unit in units for result in unit.policies if result.blocks}):
        yield f'<p class="alert">Stopped by policy: {escape(", ".join(blocking))}. <a href="#policies">Why</a></p>'


def _controls(units: Sequence[UnitReport]) -> Iterator[str]:
    if not (counts := totals(units)):
        return
    yield '<nav><input id="search" type="search" placeholder="Search addresses and values" aria-label="Search">'
    for kind, count in counts.items():
        yield f'<label class="tag {kind}"><input type="checkbox" value="{kind}" checked> {count:,} {kind}</label>'
    if len(units) > 1:
        options = "".join(f'<option value="{escape(unit.name)}">{escape(unit.name)}</option>' for unit in units)
        yield f'<select id="unit" aria-label="Unit"><option value="">All units</option>{options}</select>'
    yield '<button id="unfold">Unfold all</button><button id="picked" hidden></button>'
    yield '<span id="shown" role="status"></span></nav>'


def _changes(units: Sequence[UnitReport]) -> Iterator[str]:
    entries = destructive_first(units)
    destructive = [pair for pair in entries if pair[1].kind in DESTRUCTIVE]
    # Open diffs must not push a deletion out of sight.
    is_open = len(entries) <= _OPEN_AT_FIRST
    is_short = is_open and sum(entry.diff.count("\n") for _, entry in destructive[:-1]) <= _SCREEN_LINES
    yield from _section("destructive", "Deletions and replacements", (_entry(*pair, is_short) for pair in destructive))
    yield from _section("policies", "Policies", _policies(units))
    yield from _section("units", "Units", _units(units))
    yield from _section("graph", "What the changes touch", _graph(units))
    yield from _section(
        "other",
        "Other changes" if destructive else "Changes",
        _by_module(entries[len(destructive) :], is_open),
    )
    waiting = (
        f"<p>{_unit(unit)}<code>{escape(item.address)}</code>: {escape(item.reason)}</p>"
        for unit in units
        for item in unit.deferred
    )
    yield from _section("deferred", "Deferred", waiting)
    yield from _section("outputs", "Outputs", (f"{_unit(at)}{_diff(at.outputs)}" for at in units if at.outputs))


def _by_module(entries: Sequence[tuple[UnitReport, ChangeEntry]], is_open: bool) -> Iterator[str]:
    groups: dict[tuple[str, ModulePath], list[tuple[UnitReport, ChangeEntry]]] = defaultdict(list)
    for unit, entry in entries:
        groups[unit.name, unit.blocks[entry.block].address.module].append((unit, entry))
    if list(groups) == [("", ())]:
        yield from (_entry(*pair, is_open) for pair in entries)
        return
    is_listed = len(entries) <= _LISTED_AT_FIRST or len(groups) == 1
    for (_, module), members in sorted(groups.items()):
        title = f"{_unit(members[0][0])}<code>{escape(format_module_path(module) or 'root module')}</code>"
        counts = _counts(Counter(entry.kind for _, entry in members))
        yield f'<details class="module"{" open" * is_listed}><summary>{title} {counts}</summary>'
        yield from (_entry(*pair, is_open, names_unit=False) for pair in members)
        yield "</details>"


def _section(name: str, title: str, parts: Iterable[str]) -> Iterator[str]:
    if body := "\n".join(parts):
        yield f'<section id="{name}"><h2>{title}</h2>\n{body}\n</section>'


def _entry(unit: UnitReport, entry: ChangeEntry, is_open: bool, *, names_unit: bool = True) -> str:
    about = f'data-kind="{entry.kind}" data-unit="{escape(unit.name)}" data-block="{escape(entry.block)}"'
    summary = f'<span class="tag {entry.kind}">{entry.kind}</span> {_unit(unit) * names_unit}{_address(entry.address)}'
    why = f' <span class="why">{escape(entry.why)}</span>' if entry.why else ""
    start = f'<details class="change" {about}{" open" * is_open}>'
    return f"{start}<summary>{summary}{why}</summary>{_diff(entry.diff)}</details>"


def _address(address: str) -> str:
    """The whole address, with its modules fainter, and with places to break it on a narrow screen."""
    within = found[0] if (found := _MODULES.match(address)) else ""
    modules, rest = (escape(part).replace(".", ".<wbr>") for part in (within, address.removeprefix(within)))
    return f'<code><span class="within">{modules}</span>{rest}</code>' if within else f"<code>{rest}</code>"


def _diff(text: str) -> str:
    coloured = _SYMBOL.sub(lambda line: f'<span class="{_LINE_STYLES[line[1]]}">{line[0]}</span>', escape(text, False))
    return f"<pre>{coloured}</pre>"


def _policies(units: Sequence[UnitReport]) -> Iterator[str]:
    for unit, result in policies_worst_first(units):
        style = "create" if result.passed else "delete" if result.blocks else "update"
        title = f'<span class="tag {style}">{verdict(result)}</span> {_unit(unit)}<code>{escape(result.name)}</code>'
        title += f' <span class="why">{escape(result.level)}</span>'
        items = "".join(f"<li>{escape(str(violation))}</li>" for violation in result.violations)
        is_open = len(result.violations) <= _OPEN_AT_FIRST
        yield (
            f"<details{' open' * is_open}><summary>{title}</summary><ul>{items}</ul></details>"
            if items
            else f"<p>{title}</p>"
        )


def _graph(units: Sequence[UnitReport]) -> Iterator[str]:
    if not any(unit.entries for unit in units):
        return
    data = graph_data(units)
    yield '<noscript><p class="why">The graph needs JavaScript.</p></noscript><div class="drawing" hidden><menu>'
    yield '<button name="out" aria-label="Zoom out">−</button><button name="in" aria-label="Zoom in">+</button>'
    yield '<button name="fit">Fit</button><button name="open">Open all</button><button name="close">Close all</button>'
    yield '</menu><div class="window"><div class="sizer"><div class="canvas"></div></div></div><p class="why">'
    yield "Arrows lead to dependents. A dashed box does not change, but depends on one that does. "
    yield "Pick a box to list only its changes and those of its dependents."
    yield f" {data.left_out:,} more blocks are not drawn. The gravest changes are." if data.left_out else ""
    # Inside a script element, only "<" can end the text.
    text = json.dumps(data.boxes, separators=(",", ":")).replace("<", "\\u003c")
    yield f'</p></div><script type="application/json">{text}</script>'
