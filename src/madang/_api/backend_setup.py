"""The backend step of `init`: record where state lives, and move it there if asked."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from madang._addresses import quote
from madang._api.backend_record import IMPLIED, BackendRecord, read_record, record_of, write_record
from madang._api.configuration import Configuration
from madang._api.project import Project
from madang._api.state_access import held
from madang._backends.catalogue import backend_schema, open_backend
from madang._backends.context import StatePaths
from madang._backends.protocol import Backend
from madang._config.model import BackendBlock
from madang._config.overrides import OverriddenBody
from madang._diagnostics import Source, failure, warning
from madang._hcl.body import Body
from madang._hcl.files import is_identifier, parse_file, read_source
from madang._state.model import Snapshot
from madang._values.types import Primitive


@dataclass(frozen=True, slots=True)
class BackendOptions:
    settings: Sequence[str] = ()  # each NAME=VALUE, or the name of a file
    reconfigure: bool = False
    migrate: bool = False
    force_copy: bool = False


def set_up_backend(configuration: Configuration, options: BackendOptions) -> None:
    project, block = configuration.project, configuration.root.module.backend
    migrate = options.migrate or options.force_copy
    if options.reconfigure and migrate:
        raise failure("Conflicting options", "-reconfigure leaves the state where it is, and -migrate-state moves it.")
    if block is None and any(options.settings):
        project.diagnostics.add(warning("-backend-config ignored", "The configuration has no backend block."))
    recorded = None if options.reconfigure else read_record(project)
    wanted = record_of(block, configuration, _extended(project, block, options.settings)) if block else None
    if (
        wanted
        and recorded
        and not options.settings
        and (wanted.type, wanted.block_hash) == (recorded.type, recorded.block_hash)
    ):
        return  # What an earlier -backend-config gave still holds.
    if not (wanted or IMPLIED).same_place(recorded or IMPLIED):
        if recorded and not migrate:
            detail = 'To move the state there, run "madang init -migrate-state". To leave it behind, use -reconfigure.'
            raise failure("Backend configuration changed", detail, block.range if block else None)
        _migrate(project, _open(project, recorded), _open(project, wanted), force=options.force_copy)
    write_record(project, wanted)


def _open(project: Project, record: BackendRecord | None) -> Backend:
    record = record or IMPLIED
    return open_backend(record.type, record.settings, replace(project.backend_context, paths=StatePaths()))


def _extended(project: Project, block: BackendBlock, settings: Sequence[str]) -> Body:
    schema, body = backend_schema(block.type, block.range), block.body
    for setting in filter(None, settings):
        name, is_assignment, text = setting.partition("=")
        if not is_assignment:
            source = read_source(project.folder / setting, setting)
        elif not is_identifier(name.strip()):
            raise failure("Invalid -backend-config", "Give NAME=VALUE, or the name of a file.")
        else:
            is_text = isinstance(schema.type.attributes.get(name.strip(), Primitive.STRING), Primitive)
            source = Source("<-backend-config>", f"{name} = {quote(text) if is_text else text}\n")
        body = OverriddenBody(body, parse_file(source))
    return body


def _migrate(project: Project, old: Backend, new: Backend, *, force: bool) -> None:
    for workspace in old.workspaces():
        source, destination = old.store(workspace), new.store(workspace)
        if (project.folder / source.name).resolve() == (project.folder / destination.name).resolve() or _is_blank(
            source.read()
        ):
            continue
        with (
            held(project, source, "migration source") as origin,
            held(project, destination, "migration") as target,
        ):
            if target.current.lineage == origin.current.lineage and target.current.serial >= origin.current.serial:
                continue  # It was copied before, and may have moved on since.
            replaces = " That replaces the state that is there." if not _is_blank(target.current) else ""
            if force or _agrees(project, f"Copy the state from {source.name} to {destination.name}?{replaces}"):
                target.replace(origin.current)
                project.notify(f"Copied the state from {source.name} to {destination.name}.")


def _is_blank(snapshot: Snapshot | None) -> bool:
    return snapshot is None or not (snapshot.state.objects or snapshot.state.outputs)


def _agrees(project: Project, question: str) -> bool:
    if project.prompts is None:
        raise failure("Approval needed", f"{question} Input is off, so say yes with -force-copy.")
    while (answer := project.prompts.ask(question, 'Answer "yes" or "no".').strip()) not in ("yes", "no"):
        pass
    return answer == "yes"
