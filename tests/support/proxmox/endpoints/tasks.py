"""Following a task."""

from tests.support.proxmox.routing import NODE, endpoint


@endpoint(f"GET {NODE}/tasks/{{upid}}/status", source="pve-manager, API2/Tasks.pm: read_task_status")
def status(cluster, *, upid):
    return dict(cluster.tasks[upid])


@endpoint(
    f"GET {NODE}/tasks/{{upid}}/log",
    "start,limit=int:0.. download=bool",
    source="pve-manager, API2/Tasks.pm: read_task_log",
)
def log(cluster, *, upid, limit="50"):
    return [{"n": number, "t": text} for number, text in enumerate(cluster.logs[upid][: int(limit)], 1)]
