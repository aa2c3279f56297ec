"""Ctrl-C during tests. The first lets calls in flight finish and then cleans up; the second gives up."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from madang._api.project import Project
from madang._diagnostics import Diagnostics
from madang._records import replace


class Interruption:
    def __init__(self, project: Project) -> None:
        self.count = 0
        self._project = project
        self._working: dict[int, tuple[Project, bool]] = {}

    def interrupt(self) -> bool:
        """Safe in a signal handler. Only the third ends the command wherever it is."""
        self.count += 1
        if self.count == 1:
            self._project.notify("Stopping, and then destroying what the tests made. Interrupt again to give that up.")
        for project, cleaning in list(self._working.values()):
            # The engine stops in good order when it is first asked, and at once when it is asked again.
            for _ in range(2 if self.count > 1 else 0 if cleaning else 1):
                project.interrupt()
        return self.count < 3

    @contextmanager
    def quiet_project(self, *, cleaning: bool) -> Iterator[Project]:
        """The project for one run or clean-up: with diagnostics of its own, no progress lines and no prompts."""
        project = replace(self._project, emit=lambda _: None, prompts=None, diagnostics=Diagnostics())
        self._working[id(project)] = project, cleaning
        try:
            yield project
        finally:
            del self._working[id(project)]
