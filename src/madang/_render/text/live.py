"""The lines that stay at the foot of a terminal during an apply: progress, what is running, and what failed."""

from __future__ import annotations

import time
from typing import Final

from madang._engine.walk.events import Progress, Stage, Step
from madang._language.addresses import ObjectAddress
from madang._plans.model import Action, Plan
from madang._render.style import BOLD, GREEN, RED, Style
from madang._render.summary import count_changes
from madang._render.text.progress import CHANGE_STEPS, STEP_WORDS, duration

_BAR: Final = 24
_DONE_BEFORE_GUESSING: Final = 5
_MAX_RUNNING, _MAX_FAILED = 10, 3


class LiveProgress:
    """Tracks an apply's progress for the live view. `note` and `lines` may be called from different threads."""

    def __init__(self, plan: Plan, style: Style) -> None:
        counts = count_changes(plan)
        self.total = counts.add + counts.change + counts.remove + sum(at.action is Action.READ for at in plan.changes)
        self._style = style
        self._started = time.monotonic()
        self._done = 0
        self._expected_end: float | None = None
        self._running: dict[tuple[ObjectAddress, Step], float] = {}
        self._failed: list[tuple[ObjectAddress, Step]] = []

    def note(self, event: Progress) -> bool:
        """Take in an event. Returns whether the live lines cover it, so that it needs no line of its own."""
        key = (event.address, event.step)
        if event.step not in CHANGE_STEPS:
            return False
        if event.seconds_left is not None:
            self._expected_end = time.monotonic() + event.seconds_left
        elif event.stage is Stage.FINISHED and self._done + 1 >= _DONE_BEFORE_GUESSING:
            # With no earlier run to go by, the rest is taken to go as fast as what is done.
            self._expected_end = self._started + (time.monotonic() - self._started) * self.total / (self._done + 1)
        if event.stage is Stage.STARTED:
            self._running[key] = time.monotonic()
        elif event.stage is not Stage.RUNNING:
            self._running.pop(key, None)
            self._done += event.stage is Stage.FINISHED
            self._failed += [key] * (event.stage is Stage.FAILED)
        return event.stage is not Stage.FINISHED

    def lines(self) -> list[str]:
        style, now, running, failed = self._style, time.monotonic(), self._running.copy(), self._failed.copy()
        filled = _BAR * min(self._done, self.total) // self.total
        counts = [f"{self._done} of {self.total} done", f"{len(running)} running"]
        counts += [style.paint(f"{len(failed)} failed", RED)] if failed else []
        bar = f"[{style.paint('#' * filled, GREEN)}{'.' * (_BAR - filled)}]"
        lines = [f"{bar} {', '.join(counts)}, {duration(now - self._started)}"]
        if self._expected_end and self._expected_end - now >= 1 and not failed:
            lines[0] += f", about {duration(self._expected_end - now)} left"
        for (address, step), since in list(running.items())[:_MAX_RUNNING]:
            lines.append(f"  {STEP_WORDS[step][0]:10} {duration(now - since):>6}  {style.paint(str(address), BOLD)}")
        lines += [f"  and {len(running) - _MAX_RUNNING} more"] if len(running) > _MAX_RUNNING else []
        return lines + [style.paint(f"  {'Failed':18} {address}", RED) for address, _ in failed[-_MAX_FAILED:]]
