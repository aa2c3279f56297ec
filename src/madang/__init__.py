"""An infrastructure-as-code engine for Terraform and OpenTofu configurations. docs/python.md is the manual.

Only the names in `__all__`, and the modules `policy`, `sdk` and `conformance`, are public.
"""

from madang._base.version import VERSION as __version__

# Not typing's, whose import would slow every command down.
TYPE_CHECKING = False

if TYPE_CHECKING:
    from madang import conformance as conformance
    from madang import policy as policy
    from madang import sdk as sdk
    from madang._library.errors import Diagnostic, Error
    from madang._library.history import StateDiff, StateVersion
    from madang._library.project import AsyncProject, Project
    from madang._library.reading import Module, Variable, evaluate, read_module
    from madang._library.results import (
        ApplyResult,
        Event,
        FoundObject,
        Plan,
        PolicyError,
        StackError,
        State,
        UnitResult,
    )
    from madang._library.scratch import Deployment
    from madang._library.stack import AsyncStack, Stack
    from madang._library.workers import Workers
    from madang._plans.policy_results import PolicyResult, Violation
    from madang._policy.views.objects import Action, Change, Resource
    from madang._policy.views.unknown import UNKNOWN, known
else:
    _HOMES = {
        "_library.errors": "Diagnostic Error",
        "_library.history": "StateDiff StateVersion",
        "_library.project": "AsyncProject Project",
        "_library.reading": "Module Variable evaluate read_module",
        "_library.results": "ApplyResult Event FoundObject Plan State UnitResult PolicyError StackError",
        "_library.scratch": "Deployment",
        "_library.stack": "AsyncStack Stack",
        "_library.workers": "Workers",
        "_plans.policy_results": "PolicyResult Violation",
        "_policy.views.objects": "Action Change Resource",
        "_policy.views.unknown": "UNKNOWN known",
    }

    def __getattr__(name):
        from importlib import import_module

        if name in ("conformance", "policy", "sdk"):
            return import_module(f"madang.{name}")
        for home, names in _HOMES.items():
            if name in names.split():
                globals()[name] = found = getattr(import_module(f"madang.{home}"), name)
                return found
        raise AttributeError(f"module 'madang' has no attribute {name!r}")

    def __dir__():
        return sorted([*__all__, "conformance", "policy", "sdk"])


__all__ = [
    "UNKNOWN",
    "Action",
    "ApplyResult",
    "AsyncProject",
    "AsyncStack",
    "Change",
    "Deployment",
    "Diagnostic",
    "Error",
    "Event",
    "FoundObject",
    "Module",
    "Plan",
    "PolicyError",
    "PolicyResult",
    "Project",
    "Resource",
    "Stack",
    "StackError",
    "State",
    "StateDiff",
    "StateVersion",
    "UnitResult",
    "Variable",
    "Violation",
    "Workers",
    "__version__",
    "evaluate",
    "known",
    "read_module",
]
