"""What the units of one run share."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path

from madang._operations.cancellation import Cancellation
from madang._operations.provider_budget import ProviderBudget
from madang._stacks.run.backend_bootstrap import Bootstrapper
from madang._stacks.run.frontend import Frontend
from madang._stacks.run.old_copies import AbandonedCopies
from madang._stacks.run.outputs import AsOutput, DependencyOutputs
from madang._stacks.run.settings import RunSettings
from madang._stacks.terragrunt.context import StackContext, is_destroying
from madang._stacks.terragrunt.reader import TerragruntReader
from madang._stacks.workdir.sources import Packages


class RunResources:
    """The run's settings and caches, which the threads of all its units use."""

    def __init__(
        self,
        context: StackContext,
        settings: RunSettings,
        frontend: Frontend,
        cancellation: Cancellation,
        as_output: AsOutput,
    ) -> None:
        self.context = context
        self.settings = settings
        self.frontend = frontend
        self.reader = TerragruntReader(context)
        self.outputs = DependencyOutputs(self.reader, settings, as_output)
        self.packages = Packages()
        self.bootstrapper = Bootstrapper(settings, frontend)
        self.budget = ProviderBudget(settings.provider_limit)
        self.abandoned = AbandonedCopies(self.reader)
        self.needed_later: Collection[Path] = ()  # in an apply, the units that others wait for
        self.cancellation = cancellation  # then no further unit starts, and those that are running stop

    @property
    def is_planning(self) -> bool:
        return self.context.command == "plan" and not is_destroying(self.context.arguments)

    @property
    def explains_drift(self) -> bool:
        return self.settings.in_tree and self.is_planning

    def close(self) -> None:
        self.packages.close()
