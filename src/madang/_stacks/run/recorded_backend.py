"""Whether the backend that init recorded in a working copy is still the one that the unit's settings name."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from madang._base.records import replace
from madang._operations.backend_record import BackendRecord, is_unedited, read_record, selected_location, state_location
from madang._operations.backend_setup import completed, wanted_record
from madang._operations.configuration import Configuration
from madang._plans.model import StateLocation
from madang._state.backends.kinds import as_recorded, without_nulls

# The settings that choose a state, as against credentials, which may differ from run to run.
_PLACE = (
    *("path", "workspace_dir", "address", "bucket", "key", "prefix", "workspace_key_prefix"),
    *("storage_account_name", "container_name", "schema_name", "table_name", "namespace", "secret_suffix"),
    *("hostname", "organization", "workspaces"),
)


def _place(record: BackendRecord) -> dict[str, Any]:
    stated = without_nulls(as_recorded(record.type, record.settings, by_terraform=False))
    return {name: stated[name] for name in _PLACE if name in stated}


def has_moved(configuration: Configuration, settings: Sequence[str]) -> bool:
    """Whether the settings now name another state.

    `settings` are the values of -backend-config. What they leave open may have been typed at an init.
    """
    block, recorded = configuration.root.module.backend, read_record(configuration.context)
    if block is None or recorded is None:
        return False
    return not _place(wanted_record(configuration, block, settings)).items() <= _place(recorded).items()


def rests_on_record(configuration: Configuration, settings: Sequence[str]) -> bool:
    """Whether a fresh checkout would find another state, or none, than the one that init has recorded."""
    block, recorded = configuration.root.module.backend, read_record(configuration.context)
    if block is None or recorded is None:
        return False
    wanted = wanted_record(configuration, block, settings)
    return wanted.type != recorded.type or _place(wanted) != _place(recorded)


def location_for(configuration: Configuration, settings: Sequence[str]) -> StateLocation:
    """Where a dependency's state is.

    Nothing is recorded, since the unit's own next command must not be turned to another state.
    """
    context, block = configuration.context, configuration.root.module.backend
    if block is None:
        return state_location(configuration)
    record = read_record(context)
    if record is None or not is_unedited(block, configuration, record):
        record = completed(context, block, wanted_record(configuration, block, settings))
    elif settings:
        wanted = wanted_record(configuration, block, settings).settings
        given = {name: value for name, value in wanted.items() if value not in (None, [])}
        record = replace(record, settings=record.settings | given)
    return selected_location(configuration.storage, record)
