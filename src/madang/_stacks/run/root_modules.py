"""Downloading roots' modules ahead of a run, since the order rests on the states that those read."""

from __future__ import annotations

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from madang._base.diagnostics import DiagnosticError
from madang._base.records import replace
from madang._operations.configuration import host_of
from madang._operations.context import OperationContext
from madang._operations.init import install_modules
from madang._operations.services import Services
from madang._stacks.discovery.filter_syntax import Related
from madang._stacks.discovery.filtering import filters_of, parts_of
from madang._stacks.discovery.selection import UnitSelection
from madang._stacks.roots.repository_roots import forget_roots, roots_of
from madang._stacks.roots.root import Root
from madang._stacks.run.resources import RunResources
from madang._stacks.unit_names import is_root


def download_modules(
    shared: RunResources, selection: UnitSelection, queued: Collection[Path], *, is_destroy: bool
) -> bool:
    """Download the modules of the queued roots, or of all if a filter follows the graph. True if any is new.

    A root whose download fails will fail in its turn. In a destroy that is too late for those that it needs.
    """
    roots = roots_of(shared.reader)
    parts = (part for terms in filters_of(shared.context, selection) for term in terms for part in parts_of(term))
    follows_graph = selection.graph or any(isinstance(part, Related) for part in parts)
    configs = [config for config in (roots.in_use if follows_graph else queued) if is_root(config)]
    # A root's workspaces share its modules.
    wanted = {config.parent: roots.all[config] for config in configs if roots.all[config].has_remote_modules}

    def download(root: Root) -> bool:
        seen = root.static.downloaded
        try:
            _install(shared, root)
        except DiagnosticError:
            if is_destroy and root.config in queued:
                raise
        return root.static.read_downloaded() != seen

    with ThreadPoolExecutor(shared.settings.parallelism, "modules") as pool:
        has_news = any(list(pool.map(download, wanted.values())))
    if has_news:
        forget_roots(shared.reader)
    return has_news


def _install(shared: RunResources, root: Root) -> None:
    settings = replace(
        root.settings(shared.outputs.environment_in(root.config.parent)), input_sources=tuple(root.input_sources)
    )
    services = Services(cancellation=shared.cancellation, redactor=shared.context.redactor.for_unit())
    context = OperationContext(settings, services)
    install_modules(context, host_of(context), None, (), upgrade=False)
