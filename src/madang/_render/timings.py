"""What -timings shows: the phases, the slowest resources and providers, and each phase's critical path."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Final

from madang._engine.walk.timings import Call, TimedPhase
from madang._render.style import BOLD, Style

_LISTED: Final = 10
_LISTED_STEPS: Final = 20
_SHORT_SECONDS: Final = 0.005

Json = dict[str, Any]


def timings_json(phases: Sequence[TimedPhase], hide: Callable[[str], str]) -> Json:
    """The summary as data. `hide` takes the secrets out of an address."""
    calls = [call for phase in phases for call in phase.calls]
    of_objects = (call for call in calls if call.address)
    return {
        "phases": [
            {
                "name": phase.name,
                "seconds": round(phase.end - phase.start, 3),
                "critical_path": [
                    {"name": hide(it.name), "seconds": round(it.end - it.start, 3), "queued": round(it.queued, 3)}
                    for it in phase.critical_path
                    if it.end - it.start >= _SHORT_SECONDS
                ],
            }
            for phase in phases
        ],
        "resources": list(_slowest(of_objects, lambda call: call.address, hide)),
        "providers": list(_slowest(calls, lambda call: call.provider, hide)),
    }


def timings_text(summary: Mapping[str, Any], style: Style) -> str:
    phases = ", ".join(f"{phase['name']} {phase['seconds']:.2f}s" for phase in summary["phases"])
    lines = ["", f"{style.paint('Timings:', BOLD)} {phases}"]
    for kind in ("resources", "providers"):
        lines += ["", f"Slowest {kind}, by the sum of their calls:"] if summary[kind] else []
        for item in summary[kind]:
            parts = ", ".join(f"{name} {seconds:.2f}s" for name, seconds in list(item["methods"].items())[:3])
            count = f"{item['calls']} calls: " if kind == "providers" else ""
            lines.append(f"{item['seconds']:10.2f}s  {item['name']} ({count}{parts})")
    for phase in (phase for phase in summary["phases"] if phase["critical_path"]):
        steps = phase["critical_path"]
        longest = {id(step) for step in sorted(steps, key=lambda step: -step["seconds"])[:_LISTED_STEPS]}
        lines += ["", f"Critical path of the {phase['name']}:"]
        for step in (step for step in steps if id(step) in longest):
            queued = f" ({step['queued']:.2f}s of it waiting for a slot)" if step["queued"] >= 0.05 else ""
            lines.append(f"{step['seconds']:10.2f}s  {step['name']}{queued}")
        lines += [f"{'':13}and {len(steps) - _LISTED_STEPS} shorter steps"] if steps[_LISTED_STEPS:] else []
    return "\n".join(lines)


def _slowest(calls: Iterable[Call], key: Callable[[Call], object], hide: Callable[[str], str]) -> Iterator[Json]:
    seconds: dict[object, dict[str, float]] = {}
    counts: Counter[object] = Counter()
    for call in calls:
        methods = seconds.setdefault(key(call), {})
        methods[call.method] = methods.get(call.method, 0.0) + call.end - call.start
        counts[key(call)] += 1
    for name in sorted(seconds, key=lambda name: -sum(seconds[name].values()))[:_LISTED]:
        ranked = sorted(seconds[name].items(), key=lambda pair: -pair[1])
        yield {
            "name": hide(str(name)),
            "seconds": round(sum(seconds[name].values()), 3),
            "calls": counts[name],
            "methods": {method: round(spent, 3) for method, spent in ranked},
        }
