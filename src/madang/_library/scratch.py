"""A module applied for the length of one test."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from madang._api import project as api
from madang._library.arguments import FilePath, Paths, Variables
from madang._library.errors import Error
from madang._library.project import Project
from madang._plans.model import StateLocation
from madang._records import dataclass, field


@dataclass(frozen=True, slots=True)
class Deployment:
    """What the `madang_apply` fixture returns. `project` works on the test's own state."""

    outputs: dict[str, Any]
    project: Project = field(repr=False)


class ScratchProject(Project):
    """It runs in the module's folder, for relative paths to hold, but never uses that folder's backend or state."""

    def __init__(
        self,
        folder: FilePath,
        scratch: Path,
        variables: Variables | None,
        var_files: Paths,
        environment: Mapping[str, str] | None,
    ) -> None:
        super().__init__(folder, workspace="default", variables=variables, var_files=var_files, environment=environment)
        self._scratch = scratch
        self._state_file = scratch / "terraform.tfstate"
        self._is_cleaning_up = False

    def _describe(self) -> api.Project:
        project = super()._describe()
        project.environment = {**project.environment, "TF_DATA_DIR": str(self._scratch / "data")}
        settings = {"path": str(self._state_file), "workspace_dir": str(self._scratch / "workspaces")}
        project.scratch_state = StateLocation("local", settings)
        # A policy against deletes is not meant to keep a test's objects alive.
        project.policies = None if self._is_cleaning_up else project.policies
        return project

    def _clean_up(self) -> None:
        self._is_cleaning_up = True
        try:
            for workspace in self.workspaces() if any(self._scratch.rglob("*.tfstate")) else ():
                self._workspace = workspace
                try:
                    self.destroy()
                except Error:
                    # What broke the test may break a refresh too.
                    self.destroy(refresh=False)
        except Error as problem:
            problem.add_note(f"Objects of {self.folder} may be left. Their state is in {self._scratch}.")
            raise
