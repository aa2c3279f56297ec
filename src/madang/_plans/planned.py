"""A plan with what it takes to read it."""

from __future__ import annotations

from collections.abc import Mapping

from madang._addresses import ProviderSource
from madang._config.model import ModuleTree
from madang._plans.model import Plan
from madang._records import dataclass
from madang._schema.model import ProviderSchema


@dataclass(frozen=True, slots=True, repr=False)
class Planned:
    plan: Plan
    root: ModuleTree
    schemas: Mapping[ProviderSource, ProviderSchema]
