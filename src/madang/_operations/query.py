"""`query`: finding existing objects with list blocks, and writing the blocks that adopt them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from madang._base.diagnostics import Source, failure, warning
from madang._base.records import dataclass
from madang._engine.graph.building import build_graph
from madang._engine.plan.adoption import Adopter, Adoption
from madang._engine.plan.make_plan import now
from madang._engine.plan.query import Listing, run_queries, waiting_imports
from madang._engine.walk.walker import Phase, Walk, WalkSettings
from madang._install.modules import InstalledModules
from madang._language.addresses import Mode, ResourceName
from madang._language.config.sources import read_query_files
from madang._operations.configuration import Configuration, host_of
from madang._operations.context import OperationContext
from madang._operations.generate_config import GENERATED_HEADER, check_generated_name
from madang._operations.requests import Locking
from madang._operations.session import Session, open_session


@dataclass(frozen=True, slots=True)
class QueryResult:
    """What one instance of a list block has found, and the blocks for each object that got some."""

    listing: Listing
    adoptions: tuple[Adoption | None, ...]


class _WithQueryFiles(InstalledModules):
    def __init__(self, context: OperationContext, host: str) -> None:
        super().__init__(context.folder, context.settings.data_dir, default_host=host)
        self._queries = read_query_files(context.folder)
        if not self._queries:
            raise failure("No query files", "This folder has no .tfquery.hcl file. Write list blocks in one.")

    def read(self, folder: str) -> Sequence[Source]:
        return [*super().read(folder), *(self._queries if folder == "." else ())]


def with_query_files(context: OperationContext) -> Configuration:
    """The folder's configuration, with its .tfquery.hcl files as part of the root module."""
    host = host_of(context)
    return Configuration(context, _WithQueryFiles(context, host), host)


def query(context: OperationContext, *, generate: bool = False, out: str | None = None) -> list[QueryResult]:
    """Run the list blocks. With `generate` or `out` each new object gets its blocks, and `out` is the file for them."""
    if out and (context.folder / out).exists():
        raise failure("File exists", f"-generate-config-out writes only a new file, and {out} is there already.")
    if out:
        check_generated_name("-generate-config-out", out, "found.tf")
    # The state is only read, so nobody need be kept from it.
    context = context.with_settings(locking=Locking(enabled=False), policies=None)
    with open_session(with_query_files(context).load_calls(), "query") as session:
        results = session.runtime.wait(_find(session, generate or bool(out)))
    context.diagnostics.raise_errors()
    adoptions = [item for result in results for item in result.adoptions]
    if out and any(adoptions):
        blocks = "".join(f"\n{item.resource}\n\n{item.importing}\n" for item in adoptions if item)
        try:
            with open(context.folder / out, "x", encoding="utf-8") as file:
                file.write(GENERATED_HEADER + blocks)
        except OSError as problem:
            raise failure("File not written", f"{out} could not be written: {problem.strerror}.") from None
    if out:
        written = sum(map(bool, adoptions))
        context.notify(f"Wrote blocks for {written} objects to {out}." if written else f"Nothing to write to {out}.")
        if written < len(adoptions):
            context.notify(
                f"Left out {len(adoptions) - written} that the state, an import or an earlier list has already."
            )
    return results


async def _find(session: Session, generate: bool) -> list[QueryResult]:
    run, configuration, stored = session.runtime.run, session.configuration, session.previous.state.objects
    graph = build_graph(configuration.root, session.schemas, (), run.diagnostics)
    walk = Walk(run, graph, WalkSettings(Phase.PLAN, configuration.inputs, now(), lenient=True, from_state=True))
    listings = await run_queries(walk, stored, with_objects=generate)
    if not any(name.mode is Mode.LIST for name in configuration.root.module.resources):
        run.diagnostics.add(warning("No list blocks", "The .tfquery.hcl files have none, so nothing was looked for."))
    adopter = Adopter(configuration.root, stored, waiting_imports(walk, stored))
    results, places = [], Counter[ResourceName]()
    for listing in listings:
        _, name, key = listing.address
        stem = name.name if key is None else f"{name.name}_{places[name]}"
        places[name] += 1
        adoptions = [await adopter.adopt(listing, stem, item) if generate else None for item in listing.objects]
        results.append(QueryResult(listing, tuple(adoptions)))
    return results
