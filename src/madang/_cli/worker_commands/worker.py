"""worker."""

from __future__ import annotations

import asyncio
from functools import partial
from pathlib import Path

from madang._base.user_folders import user_folder
from madang._cli.stack_call import StackCall
from madang._cli.terminal.service_log import log_line
from madang._cli.worker_cluster import cluster_of
from madang._flags.parsing import usage_error
from madang._workers.keys import load_key
from madang._workers.settings import DEFAULT_POOL, MAX_PARALLELISM, checked_pool
from madang._workers.stores import open_store
from madang._workers.worker.pool_worker import PoolWorker
from madang._workers.worker.step_runner import WorkerResources
from madang._workers.worker.work_folder import WorkFolder

_DEFAULT_SLOTS = 4


def serve(call: StackCall) -> int:
    options, environment, cluster = call.options, call.environment, cluster_of(call)

    say = partial(log_line, call.view.console)

    if options.all("pool")[1:]:
        raise usage_error("A worker serves one pool. Start another for each further one.")
    if (slots := options.count("slots", _DEFAULT_SLOTS)) > MAX_PARALLELISM:
        raise usage_error(f"A worker has at most {MAX_PARALLELISM} slots.")
    pool = checked_pool(options.text("pool") or DEFAULT_POOL)
    cache = user_folder(environment, "XDG_CACHE_HOME", ".cache")
    folder = WorkFolder(Path(options.text("work-dir") or cache / "worker").expanduser().resolve())
    key, store = load_key(cluster.key_file, environment, say), open_store(cluster.artifacts, call.folder, environment)
    asyncio.run(PoolWorker(WorkerResources(store, key, folder, environment), pool, slots, say).serve(cluster.address))
    return 0
