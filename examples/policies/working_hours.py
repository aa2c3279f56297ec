"""No running VM is restarted, stopped or replaced while people are likely to be using it."""

from datetime import datetime

from madang import policy

HOURS = range(8, 18)  # from Monday to Friday, in the time zone of the machine that runs madang


def is_working_time():
    now = datetime.now()
    return now.weekday() < 5 and now.hour in HOURS


def interrupts(change):
    if change.action in ("delete", "replace"):
        return True
    # The provider also warns of a restart that restart_on_change = false leaves to you.
    needs_restart = any(warning.summary == "Restart needed" for warning in change.warnings)
    return not change.after["running"] or (needs_restart and change.after["restart_on_change"])


@policy.soft_mandatory
def no_restart_in_working_hours(plan):
    for change in plan.changes if is_working_time() else ():
        is_running_vm = change.type == "libvirt_domain" and change.before and change.before["running"]
        if is_running_vm and change.action != "forget" and interrupts(change):
            yield change, f"This would interrupt {change.before['name']}. Save the plan, and apply it after hours."
