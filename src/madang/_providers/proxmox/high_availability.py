"""A VM's HA resource, and its group. Version 9 has node affinity rules in place of groups."""

from typing import Any, Final
from urllib.parse import quote

from madang import sdk
from madang._base.diagnostics import suggestion
from madang._providers.proxmox.api import Refused
from madang._providers.proxmox.cluster import Cluster

_RESOURCES: Final = "/cluster/ha/resources"
_FROM_GROUP: Final = "ha-group-"  # The upgrade to version 9 names a group's rule so.
Rule = dict[str, Any]


class HaResource:
    """What HA knows of one VM."""

    def __init__(self, cluster: Cluster, vmid: int, kind: str = "vm") -> None:
        self._cluster, self._sid = cluster, f"{kind}:{vmid}"

    def read(self, group: str) -> tuple[str, str]:
        """The requested state and the group, or empty strings. The group is looked up only if there was one."""
        if (entry := self._resources().get(self._sid)) is None:
            return "", ""
        if group and (rules := _rules(self._cluster)) is not None:
            own = self._own(rules)
            entry["group"] = own and (group if own is _named(rules, group) else own["rule"].removeprefix(_FROM_GROUP))
        return entry.get("state", "started"), group and (entry.get("group") or "")

    def set(self, state: str, group: str, old_group: str) -> None:
        """Put the VM under HA, or change how it is. With neither group, one that was given by hand stays."""
        with self._cluster.api.changing_ha:
            has_rules = bool(group or old_group) and _rules(self._cluster) is not None
            parameters: dict[str, object] = {"state": state, "group": None if has_rules else group or None}
            if self._sid in self._resources():
                parameters["delete"] = "group" if old_group and not group and not has_rules else None
                self._cluster.run("PUT", f"{_RESOURCES}/{self._sid}", parameters)
            else:
                self._cluster.run("POST", _RESOURCES, {"sid": self._sid, **parameters})
            if has_rules:
                self._join(group)

    def remove(self, group: str) -> None:
        """Take the VM out of HA, and leave it running or stopped."""
        with self._cluster.api.changing_ha:
            if self._sid in self._resources():
                own = self._own(_rules(self._cluster) or []) if group else None
                # The server would delete a rule with its last VM, and a replacement could not join it.
                is_last = own and _members(own) == {self._sid}
                self._cluster.run("DELETE", f"{_RESOURCES}/{self._sid}", {"purge": 0 if is_last else None})

    def _resources(self) -> dict[str, dict[str, Any]]:
        return {entry["sid"]: entry for entry in self._cluster.get(_RESOURCES)}

    def _own(self, rules: list[Rule]) -> Rule | None:
        return next((rule for rule in rules if self._sid in _members(rule)), None)

    def _join(self, group: str) -> None:
        rules = _rules(self._cluster) or []
        own, wanted = self._own(rules), _named(rules, group) if group else None
        if group and not wanted:
            raise _not_found(group, [rule["rule"] for rule in rules])
        if own and own is not wanted:
            if not (others := (_members(own) & self._resources().keys()) - {self._sid}):
                detail = f'A rule cannot be empty. Delete "{own["rule"]}" under Datacenter > HA, and apply again.'
                raise sdk.Error("VM is the last of its HA rule", detail, at="hagroup")
            self._set_members(own, others)
            wanted = _named(_rules(self._cluster) or [], group) if group else None  # for its digest
        if wanted and self._sid not in _members(wanted):
            self._set_members(wanted, (_members(wanted) & self._resources().keys()) | {self._sid})

    def _set_members(self, rule: Rule, members: "frozenset[str]") -> None:
        parameters = {"type": rule["type"], "resources": ",".join(sorted(members)), "digest": rule.get("digest")}
        self._cluster.run("PUT", f"/cluster/ha/rules/{quote(rule['rule'], safe='')}", parameters)


def check_group(cluster: Cluster, group: str) -> None:
    """Fail if the cluster has no such group or rule."""
    rules = _rules(cluster)
    if rules is None:
        if group not in (names := [entry["group"] for entry in cluster.get("/cluster/ha/groups")]):
            raise _not_found(group, names)
    elif not _named(rules, group):
        raise _not_found(group, [rule["rule"] for rule in rules])


def _rules(cluster: Cluster) -> list[Rule] | None:
    """The node affinity rules, or None if the cluster still has groups."""
    try:
        cluster.get("/cluster/ha/groups")
    except Refused as problem:
        if "migrated to rules" not in problem.reason:
            raise
        return list(cluster.get("/cluster/ha/rules", type="node-affinity"))
    return None


def _named(rules: list[Rule], group: str) -> Rule | None:
    return next((rule for name in (group, _FROM_GROUP + group) for rule in rules if rule["rule"] == name), None)


def _members(rule: Rule) -> frozenset[str]:
    return frozenset(filter(None, rule.get("resources", "").split(",")))


def _not_found(group: str, names: list[str]) -> sdk.Error:
    detail = f'The cluster has no HA group or node affinity rule "{group}". Make it under Datacenter > HA.'
    return sdk.Error("HA group not found", detail + suggestion(group, names), at="hagroup")
