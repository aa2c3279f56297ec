"""No running VM is restarted, stopped or replaced while people are likely to be using it."""

from datetime import datetime

from madang import policy

HOURS = range(8, 18)  # from Monday to Friday, in the time zone of the machine that runs madang
RESTARTS_IF = {"libvirt_domain": "restart_on_change", "proxmox_vm_qemu": "automatic_reboot"}


def is_working_time():
    now = datetime.now()
    return now.weekday() < 5 and now.hour in HOURS


def is_running(kind, vm):
    return vm["running"] if kind == "libvirt_domain" else vm["vm_state"] != "stopped"


def interrupts(change):
    if change.action in ("delete", "replace"):
        return True
    # The providers also warn of a restart that the VM's arguments leave to you.
    needs_restart = any(warning.summary == "Restart needed" for warning in change.warnings)
    return not is_running(change.type, change.after) or (needs_restart and change.after[RESTARTS_IF[change.type]])


@policy.soft_mandatory
def no_restart_in_working_hours(plan):
    for change in plan.changes if is_working_time() else ():
        is_running_vm = change.type in RESTARTS_IF and change.before and is_running(change.type, change.before)
        if is_running_vm and change.action != "forget" and interrupts(change):
            yield change, f"This would interrupt {change.before['name']}. Save the plan, and apply it after hours."
