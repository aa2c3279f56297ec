from madang import policy


@policy.hard_mandatory
def small_machines(plan):
    for machine in plan.resources:
        if machine.values["input"].get("cpus", 0) > 16:
            yield machine, "A machine has at most 16 CPUs."
