"""Write policies: functions that check a plan before it is applied. docs/policies.md is the manual."""

from madang._policy.authoring import Policy, advisory, hard_mandatory, soft_mandatory
from madang._policy.views.objects import ActionInvocation, Change, ChangeWarning, Plan, ProviderConfig, Resource
from madang._policy.views.unknown import UNKNOWN, known

__all__ = [
    "UNKNOWN",
    "ActionInvocation",
    "Change",
    "ChangeWarning",
    "Plan",
    "Policy",
    "ProviderConfig",
    "Resource",
    "advisory",
    "hard_mandatory",
    "known",
    "soft_mandatory",
]
