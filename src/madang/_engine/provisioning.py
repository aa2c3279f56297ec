"""Running the provisioners of one object."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable
from dataclasses import replace
from importlib import import_module

from madang._addresses import ObjectAddress
from madang._diagnostics import DiagnosticError, Severity, failure
from madang._engine.events import Progress, ProvisionerLine, Stage, Step
from madang._engine.run import Run
from madang._graph.model import ShapedProvisioner
from madang._lang.scope import Scope
from madang._provisioners.call import ProvisionerCall
from madang._schema.bodies import ShapedBody
from madang._schema.decoding import decode_body
from madang._values.marks import contains_marks, unmark_deep
from madang._values.model import Value


async def run_provisioners(
    run: Run, provisioners: Iterable[ShapedProvisioner], address: ObjectAddress, scope: Scope
) -> None:
    for provisioner in provisioners:
        block = provisioner.block
        call = _prepare(run, provisioner, address, scope)
        run.emit(Progress(Step.PROVISION, Stage.STARTED, address, provisioner=block.type))
        try:
            await _until_stopped(run, block.type, call)
        except DiagnosticError as problem:
            run.emit(Progress(Step.PROVISION, Stage.FAILED, address, provisioner=block.type))
            found = [item.located(block.range, str(address)) for item in problem.diagnostics]
            if not block.continue_on_failure or run.stopping.is_set():
                raise DiagnosticError(*found) from None
            run.diagnostics.add(*(replace(item, severity=Severity.WARNING) for item in found))
        else:
            run.emit(Progress(Step.PROVISION, Stage.FINISHED, address, provisioner=block.type))


def _prepare(run: Run, provisioner: ShapedProvisioner, address: ObjectAddress, scope: Scope) -> ProvisionerCall:
    def decode(body: ShapedBody) -> dict[str, Value]:
        return decode_body(body, scope, run.diagnostics)

    def plain(fields: dict[str, Value]) -> dict[str, Value]:
        return {name: unmark_deep(value)[0] for name, value in fields.items()}

    config = decode(provisioner.body)
    secret = contains_marks(config)

    def say(text: str) -> None:
        shown = "(output suppressed, since the configuration has a sensitive or ephemeral value)" if secret else text
        run.emit(ProvisionerLine(address, provisioner.block.type, shown))

    connection = plain(decode(provisioner.connection)) if provisioner.connection else None
    return ProvisionerCall(
        plain(config), connection, run.surroundings.folder, run.surroundings.environment, say, secret
    )


async def _until_stopped(run: Run, type_name: str, call: ProvisionerCall) -> None:
    # Imported by name, since the SSH library is slow to load.
    module = import_module(f"madang._provisioners.{type_name.replace('-', '_')}")
    work, stop = asyncio.create_task(module.provision(call)), asyncio.create_task(run.stopping.wait())
    try:
        await asyncio.wait([work, stop], return_when=asyncio.FIRST_COMPLETED)
    finally:
        stop.cancel()
        work.cancel()
    await asyncio.wait([work])
    if work.cancelled():
        raise failure("Provisioner interrupted", "It was stopped before it finished.")
    work.result()
