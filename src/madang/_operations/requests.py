"""What an operation is asked to do. A request is frozen, plain data, so it can be sent to another process."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Final, TypeAlias

from madang._base.diagnostics import failure
from madang._base.records import dataclass, field
from madang._language.addresses import Target
from madang._language.config.deprecations import Deprecations
from madang._language.config.inputs import InputSource
from madang._language.config.working_context import WorkingContext
from madang._language.values.model import Value, is_wholly_known
from madang._plans.model import Plan, PlanOptions, PresumedInputs, StateLocation
from madang._policy.settings import PolicySettings
from madang._state.backends.context import StatePaths
from madang._state.backends.protocol import DEFAULT_WORKSPACE
from madang._state.planned_states import KnownStates

WORKSPACE_FILE: Final = "environment"
DEFAULT_TEST_DIRECTORY: Final = "tests"
_WORKSPACE_NAME: Final = re.compile(r"[A-Za-z0-9_.~$&+:=@-]+")


@dataclass(frozen=True, slots=True)
class Locking:
    enabled: bool = True
    timeout: float = 0.0


@dataclass(frozen=True, slots=True, kw_only=True)
class UnitSettings:
    """What a stack knows of one of its units, beyond the unit's own folder."""

    folder: Path | None = None  # the unit's own, if it runs in a working copy
    unknown_inputs: Mapping[str, Value] = field(default_factory=dict, repr=False)  # too unknown to go in TF_VAR_*
    presumed: PresumedInputs = PresumedInputs()
    inputs_from_outputs: frozenset[str] = frozenset()  # of other units
    keeps_workspace: bool = False  # init leaves the selection as it is, even if that workspace is gone
    outer_environment: Mapping[str, str] | None = field(default=None, repr=False)  # without its inputs and its role
    has_listed_workspace: bool = False  # then TF_WORKSPACE is no slip, and its first apply makes it
    remote_states: KnownStates = KnownStates()
    explains_drift: bool = False  # a plan also finds out which of its changes come from the files

    @property
    def has_unknowns(self) -> bool:
        return bool(self.unknown_inputs) or not all(is_wholly_known(it.outputs) for it in self.remote_states.planned)


@dataclass(frozen=True, slots=True, kw_only=True)
class OperationSettings:
    """The part that all requests share: which root module, with which variables, and how its state is reached."""

    folder: Path  # absolute
    launch_folder: Path
    environment: Mapping[str, str] = field(repr=False)
    input_sources: tuple[InputSource, ...] = ()
    locking: Locking = Locking()
    state_paths: StatePaths = StatePaths()
    scratch_state: StateLocation | None = None  # for a test, in place of the backend
    parallelism: int = 10
    policies: PolicySettings | None = PolicySettings()  # None for plans that nobody is to approve
    deprecations: Deprecations = Deprecations.ALL
    shows_timings: bool = False
    unit: UnitSettings = UnitSettings()
    via: str | None = None  # "library", "stack" or "watch", for the state's history

    @property
    def data_dir(self) -> Path:
        return self.folder / (self.environment.get("TF_DATA_DIR") or ".terraform")

    @property
    def workspace(self) -> str:
        return checked_workspace_name(self.environment.get("TF_WORKSPACE") or self.selected_workspace)

    @property
    def selected_workspace(self) -> str:
        """The workspace that `workspace select` chose, which TF_WORKSPACE overrides."""
        path = self.data_dir / WORKSPACE_FILE
        return (path.read_text(errors="replace").strip() if path.is_file() else "") or DEFAULT_WORKSPACE

    @property
    def working_context(self) -> WorkingContext:
        return WorkingContext(self.folder, self.launch_folder, self.environment, self.workspace)


@dataclass(frozen=True, slots=True)
class BackendOptions:
    settings: tuple[str, ...] = field(default=(), repr=False)  # each NAME=VALUE, or the name of a file
    reconfigure: bool = False
    migrate: bool = False
    force_copy: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class InitRequest:
    """Set up the backend, and install modules and providers."""

    settings: OperationSettings
    backend: BackendOptions | None = BackendOptions()  # None to leave the backend alone
    creates_workspace: bool = False  # the one that TF_WORKSPACE names, whatever others there are
    from_module: str | None = field(default=None, repr=False)  # a source to copy into the folder first
    get_modules: bool = True
    upgrade: bool = False
    plugin_dirs: tuple[str, ...] = ()
    readonly_lock: bool = False
    test_directory: str = DEFAULT_TEST_DIRECTORY


@dataclass(frozen=True, slots=True, kw_only=True)
class PlanRequest:
    """Make a plan, and perhaps save it."""

    settings: OperationSettings
    options: PlanOptions = PlanOptions()
    out: str | None = None  # the file to save the plan in
    generate_config_out: str | None = None
    generate_moves_out: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class ApplyRequest:
    """Apply a saved plan, or plan first.

    With `saved`, the options may only repeat that plan's, and their `defer` asks for the rounds after it.
    """

    settings: OperationSettings
    options: PlanOptions = PlanOptions()
    saved: Plan | str | None = None  # a plan, or the name of its file
    acknowledged: tuple[Target | None, ...] = ()  # pending creates that made nothing; None stands for all
    suppress_forget_errors: bool = False  # a destroy succeeds although destroy = false leaves objects


@dataclass(frozen=True, slots=True, kw_only=True)
class RefreshRequest:
    """Update the state to match what exists."""

    settings: OperationSettings
    options: PlanOptions


Request: TypeAlias = InitRequest | PlanRequest | ApplyRequest | RefreshRequest


def asks_for_traces(environment: Mapping[str, str]) -> bool:
    """Whether the OTEL_* variables name the OTLP exporter, or give it an endpoint and name no other."""
    has_endpoint = any(environment.get(f"OTEL_EXPORTER_OTLP_{name}") for name in ("ENDPOINT", "TRACES_ENDPOINT"))
    exporters = environment.get("OTEL_TRACES_EXPORTER") or "otlp" * has_endpoint
    return "otlp" in exporters.lower() and environment.get("OTEL_SDK_DISABLED", "").lower() != "true"


def checked_workspace_name(name: str) -> str:
    if not _WORKSPACE_NAME.fullmatch(name) or name in (".", ".."):
        detail = "A workspace's name becomes part of paths and URLs, so keep to ASCII letters, digits and dashes."
        raise failure("Invalid workspace name", detail)
    return name
