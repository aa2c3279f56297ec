"""The flags of the commands that have a request. Those of the others stand with their commands."""

from __future__ import annotations

from typing import Final

from madang._flags import common
from madang._flags.parsing import Flag, Syntax

_TARGETING = (
    Flag("target", "Cover only this module or resource, and what it needs. Names can have *. Repeatable.", "ADDRESS"),
    Flag("target-file", "As -target, for each line of this file.", "PATH"),
    Flag("exclude", "Leave out this module or resource, and what needs it. Names can have *. Repeatable.", "ADDRESS"),
    Flag("exclude-file", "As -exclude, for each line of this file.", "PATH"),
)
_PLANNING = (
    Flag("destroy", "Plan to destroy everything in the state."),
    Flag("refresh-only", "Plan only to bring the state into line with what exists."),
    Flag("refresh", "Take the state on trust, without reading what exists.", default=True),
    Flag("minimal-refresh", "Read only the objects that would change, and look for no drift elsewhere."),
    Flag("replace", "Replace this instance even if nothing calls for it. Repeatable.", "ADDRESS"),
    Flag("invoke", "Change nothing, and only run this action. -target chooses among its callers.", "ADDRESS"),
    common.CONVERGE,
    *_TARGETING,
)
_RUNNING = (
    *common.VARIABLES,
    common.INPUT,
    *common.LOCKING,
    common.PARALLELISM,
    *common.POLICIES,
    common.TERRAFORM_POLICY,
    Flag("timings", "End with the slowest resources and providers, and the critical path."),
    Flag("concise", "Leave out the progress lines."),
    common.SHOW_SENSITIVE,
    *common.DIAGNOSTICS,
    Flag("deprecation", "Whose deprecations to warn of: module:all, module:local or module:none.", "WHICH"),
    *common.JSON_FORMS,
)
_APPLYING = (
    Flag("auto-approve", "Do not ask for approval."),
    Flag(
        "acknowledge", 'Confirm that what "may exist" at this address, or "all" of it, does not. Repeatable.', "ADDRESS"
    ),
    Flag("suppress-forget-errors", "Let a destroy succeed although destroy = false leaves objects in place."),
    *_PLANNING,
    *_RUNNING,
    *common.STATE_FILES,
)
_INIT = (
    Flag("upgrade", "Take the newest versions that the constraints allow, not the locked ones."),
    Flag("lockfile", "Check providers against the lock file, but do not change it.", "readonly"),
    Flag("plugin-dir", "Install providers only from this folder. Repeatable.", "PATH"),
    Flag("from-module", "First copy this module into the folder, which must be empty.", "SOURCE"),
    Flag("get", "Do not install modules.", default=True),
    Flag("backend", "Do not set up the backend.", default=True),
    Flag(
        "backend-config",
        "A setting of the backend as NAME=VALUE, or a file of them. Repeatable.",
        "SETTING",
    ),
    Flag("migrate-state", "Offer to copy the state to a changed backend."),
    Flag("force-copy", "Copy it without asking."),
    Flag("reconfigure", "Switch to a changed backend, and leave the state where it is."),
    common.TEST_DIRECTORY,
    common.IGNORE_REMOTE_VERSION,
    common.INPUT,
    *common.VARIABLES,
    *common.LOCKING,
    *common.DIAGNOSTICS,
    *common.JSON_FORMS,
)
_PLAN = (
    Flag("out", "Save the plan, for apply to carry out exactly.", "PATH"),
    Flag("generate-config-out", "Write resource blocks for the imports that lack one to this new file.", "PATH"),
    Flag("generate-moves-out", "Write moved blocks for the objects that were renamed to this new file.", "PATH"),
    Flag("detailed-exitcode", "Exit with 0 for no changes, 1 for an error and 2 for changes."),
    *_PLANNING,
    *_RUNNING,
    common.STATE,
)

SYNTAX: Final = {
    "init": Syntax(_INIT),
    "plan": Syntax(_PLAN),
    "apply": Syntax(_APPLYING, "[PLAN]"),
    "destroy": Syntax(
        [flag for flag in _APPLYING if flag.name not in ("destroy", "refresh-only", "replace", "invoke")]
    ),
    "refresh": Syntax((*_TARGETING, *_RUNNING, *common.STATE_FILES)),
}
