"""What a worker needs to know of a run besides its files. It is an artifact, and has the run's format."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Final

# Stands for the folder into which a worker unpacks the files. No real word has this character.
HOME: Final = "\0"
PID_FILE: Final = "pid"  # in the folder of a workspace's step


@dataclass(kw_only=True)
class UnitSpec:
    config: str  # from the run's working folder
    related: list[str] = field(default_factory=list)  # the folders of the plain roots that it is or needs
    is_needed_later: bool = False


@dataclass(kw_only=True, repr=False)
class RunSpec:
    sources: str  # a digest
    folder: str  # the working folder, among the sources
    words: dict[str, list[str]]  # the engine's command, for each kind of step
    presets: dict[str, list[str]]  # what TF_CLI_ARGS adds, for each command
    units: list[dict[str, Any]]  # each as a UnitSpec
    environment: dict[str, str]  # the part of the caller's that goes along
    context: dict[str, Any]  # fields of StackContext
    settings: dict[str, Any]  # fields of RunSettings
    implied_flags: list[str] = field(default_factory=list)
    source: str | None = None
    source_map: dict[str, str] = field(default_factory=dict)
    role: dict[str, Any] | None = None
    policies: list[str] = field(default_factory=list)
    overridden_policies: list[str] = field(default_factory=list)
    display: dict[str, Any] = field(default_factory=dict)  # fields of UnitFrontend
    columns: int = 0  # of the caller's terminal, if it has one
    out_dir: str | None = None  # on the client
    saves_plans: bool = False
    saves_json: bool = False
    left_out: list[list[str]] = field(default_factory=list)  # the config, reason and cause of each excluded unit
    is_whole_tree: bool = False
    checkout: str = ""  # names the folder that its steps run in, if their units do not
    workspace: dict[str, Any] | None = None  # a WorkspaceSpec, if its one unit stands for a server's whole workspace


@dataclass(kw_only=True, repr=False)
class WorkspaceSpec:
    """One step of a server's run: it plans all units of a workspace, or applies their saved plans."""

    name: str
    server_url: str
    token: str  # opens the workspace's states
    top: str  # the repository's folder, among the sources
    is_stack: bool
    is_destroy: bool
    takes_locks: bool
    variables: list[list[Any]]  # the name and text of each, and whether that is HCL and is secret
    secrets: list[str]  # those in the environment
    policies: dict[str, str]  # the source of each file
    lock_note: str  # what its locks name it by
    ended_runs: list[str]  # the notes of the locks that it may release
    units: list[str] | None = None  # if not all are to be planned
    journals: dict[str, bytes] = field(default_factory=dict)  # of an earlier run, to be replayed
    # For an apply. It is what the plan's step gave, and what an approver has said.
    saved: dict[str, Any] | None = None
    overridden: list[str] = field(default_factory=list)
    acknowledged: list[list[str]] = field(default_factory=list)  # each a unit and an address
    has_ended: bool = False  # for an inspection: the process of the apply is known to be gone
