"""How a run over units is to go."""

from __future__ import annotations

from pathlib import Path

from madang._base.records import dataclass
from madang._policy.settings import PolicySettings
from madang._stacks.terragrunt.model import AssumedRole

DEFAULT_PARALLELISM = 16
DEFAULT_PROVIDER_LIMIT = 16
PLAN_FILE, JSON_FILE = "tfplan.tfplan", "tfplan.json"  # of each unit, under --out-dir and --json-out-dir


@dataclass(frozen=True, slots=True, kw_only=True)
class RunSettings:
    in_tree: bool = False  # as with --all
    parallelism: int = DEFAULT_PARALLELISM
    provider_limit: int = DEFAULT_PROVIDER_LIMIT
    planned_outputs: bool = False
    plans_other_units: bool = True  # for planned outputs, those that are not part of the run
    auto_init: bool = True
    auto_approve: bool = True
    may_ask: bool = True  # questions about the tree
    auto_retry: bool = True
    source_update: bool = False
    bootstrap: bool = False
    may_create_bucket: bool = True
    may_update_bucket: bool = True
    fail_fast: bool = False
    ignore_errors: bool = False
    ignore_order: bool = False
    inputs_debug: bool = False
    hook_context: bool = False  # as with the experiment hook-context-env
    out_dir: Path | None = None
    json_out_dir: Path | None = None
    policies: PolicySettings = PolicySettings()  # beside those that a unit's own flags name
    role: AssumedRole | None = None
    auth_command: str | None = None
