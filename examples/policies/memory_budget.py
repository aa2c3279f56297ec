"""The VMs of each libvirt host, or Proxmox node, together stay within its share of memory."""

from collections import Counter

from madang import policy

BUDGETS_GIB = {"qemu+ssh://admin@gpu1.example.com/system": 480, "pve": 240}
DEFAULT_GIB = 120


@policy.soft_mandatory
def memory_budget(plan):
    used = Counter()
    for resource in plan.resources:
        if resource.type == "libvirt_domain":
            # A provider block with no uri takes it from the environment.
            used[resource.provider.config["uri"] or resource.provider.address] += resource.values["memory"] / 1024
        elif resource.type == "proxmox_vm_qemu":
            used[resource.values["target_node"] or resource.values["current_node"]] += resource.values["memory"] / 1024
    for host, gib in used.items():
        if gib > (budget := BUDGETS_GIB.get(host, DEFAULT_GIB)):
            yield f"The VMs on {host} would have {gib:g} GiB of memory, and its budget is {budget}."
