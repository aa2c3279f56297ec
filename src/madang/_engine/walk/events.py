"""What the engine tells of its progress. Each event passes the run's redactor on its way out."""

from __future__ import annotations

from collections.abc import Callable
from enum import StrEnum
from typing import TypeAlias

from madang._base.records import dataclass, replace
from madang._language.addresses import InstanceAddress, ObjectAddress
from madang._language.values.redaction import Redactor
from madang._plans.model import Triggering
from madang._state.borrowed_secrets import with_keys_hidden


class Step(StrEnum):
    REFRESH = "refresh"
    READ = "read"
    CREATE = "create"
    UPDATE = "update"
    DELETE = "delete"
    FORGET = "forget"
    FETCH_IMPORT = "fetch-import"  # while planning
    IMPORT = "import"  # while applying
    OPEN = "open"
    RENEW = "renew"
    CLOSE = "close"
    PROVISION = "provision"


class Stage(StrEnum):
    STARTED = "started"
    RUNNING = "running"  # repeated while a step takes long
    FINISHED = "finished"
    FAILED = "failed"


@dataclass(frozen=True, slots=True)
class Progress:
    step: Step
    stage: Stage
    address: ObjectAddress
    seconds: float = 0.0
    label: tuple[str, str] | None = None  # the attribute that identifies the object, as ("id", "i-1")
    provisioner: str | None = None
    seconds_left: float | None = None  # of the whole apply, if earlier runs tell that


@dataclass(frozen=True, slots=True)
class ProvisionerLine:
    address: ObjectAddress
    provisioner: str
    text: str


@dataclass(frozen=True, slots=True)
class ActionProgress:
    """An action starts or ends or, while it is RUNNING, has something to say."""

    stage: Stage
    action: InstanceAddress
    triggering: Triggering | None
    text: str = ""


@dataclass(frozen=True, slots=True)
class Notice:
    """A line about the run as a whole, such as a wait for the state lock."""

    text: str
    is_verbatim: bool = False  # data that must arrive whole, secrets included


Event: TypeAlias = Progress | ProvisionerLine | ActionProgress | Notice
EventSink: TypeAlias = Callable[[Event], None]


def redacted(event: Event, redactor: Redactor) -> Event:
    if isinstance(event, Notice):
        return event if event.is_verbatim else Notice(redactor.text(event.text))
    if isinstance(event, ActionProgress):
        why = event.triggering
        why = why and why._replace(caller=with_keys_hidden(why.caller, redactor.borrowed))
        return ActionProgress(
            event.stage, with_keys_hidden(event.action, redactor.borrowed), why, redactor.text(event.text)
        )
    if redactor.borrowed:
        instance = with_keys_hidden(event.address.instance, redactor.borrowed)
        event = replace(event, address=event.address._replace(instance=instance))
    if isinstance(event, ProvisionerLine):
        return replace(event, text=redactor.text(event.text))
    if event.label and (text := redactor.text(event.label[1])) != event.label[1]:
        return replace(event, label=(event.label[0], text))
    return event
