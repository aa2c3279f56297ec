"""What a resource's `timeouts` block means for its tasks."""

from madang._base.durations import seconds_in
from madang._providers.proxmox.api import Context
from madang._providers.proxmox.arguments import Timeouts
from madang._providers.proxmox.cluster import Cluster


def timed_cluster(ctx: Context, timeouts: Timeouts | None, action: str) -> Cluster:
    """The cluster, with the block's limit for this action in place of pm_timeout."""
    limit = timeouts and (getattr(timeouts, action) or timeouts.default)
    return Cluster(ctx, seconds_in(limit) if limit else None)
