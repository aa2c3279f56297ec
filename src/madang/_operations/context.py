"""One operation's settings and services, as the steps of an operation pass them on."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from madang._base.diagnostics import Diagnostics
from madang._base.records import dataclass, field, replace
from madang._engine.walk.events import Event, Notice, redacted
from madang._operations.requests import OperationSettings
from madang._operations.services import Services


@dataclass(frozen=True, slots=True)
class OperationContext:
    settings: OperationSettings
    services: Services = field(default_factory=Services)

    @property
    def folder(self) -> Path:
        return self.settings.folder

    @property
    def environment(self) -> Mapping[str, str]:
        return self.settings.environment

    @property
    def diagnostics(self) -> Diagnostics:
        return self.services.diagnostics

    def with_settings(self, **changes: Any) -> OperationContext:
        return OperationContext(replace(self.settings, **changes), self.services)

    def with_services(self, **changes: Any) -> OperationContext:
        return OperationContext(self.settings, replace(self.services, **changes))

    def phase(self, name: str) -> AbstractContextManager[None]:
        """Time the enclosed work under this name, if timings are recorded."""
        return self.services.timings.phase(name) if self.services.timings else nullcontext()

    def tell(self, event: Event) -> None:
        """Pass an event of the engine on, with no secret in it."""
        self.services.emit(redacted(event, self.services.redactor))

    def notify(self, text: str) -> None:
        self.tell(Notice(text))
