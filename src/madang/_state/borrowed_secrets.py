"""The borrowed secrets that a state holds, and recording where they lie, so that a later command hides them too."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, Final

from madang._base.records import replace
from madang._language.addresses import BUILTIN_PROVIDER, InstanceAddress, InstanceKey, Mode, ObjectAddress
from madang._language.values.borrowed import BorrowedSecrets, text_at, texts_in
from madang._language.values.redaction import Redactor
from madang._language.values.secret_texts import HIDDEN
from madang._state.model import State, StateObject, StateOutput

_NONE: Final[frozenset[str]] = frozenset()


def is_remote_state(address: ObjectAddress, stored: StateObject) -> bool:
    return address.instance.resource.mode is Mode.DATA and stored.provider.source == BUILTIN_PROVIDER


def remote_outputs(stored: StateObject) -> dict[str, Any]:
    """The outputs of a stored terraform_remote_state, as JSON data."""
    match stored.attributes:
        case {"outputs": {"value": dict(outputs)}}:
            return outputs
    return {}


def keys_of(address: InstanceAddress) -> list[str]:
    return [key for key in (*(key for _, key in address.module), address.key) if isinstance(key, str)]


def with_keys_hidden(address: InstanceAddress, borrowed: BorrowedSecrets) -> InstanceAddress:
    """The address with its secret keys hidden.

    For display only. for_each takes a borrowed secret, since it has no mark.
    """

    def shown(key: InstanceKey) -> InstanceKey:
        return HIDDEN if isinstance(key, str) and borrowed.found_in(key) else key

    if not borrowed:
        return address
    return address._replace(module=tuple((name, shown(key)) for name, key in address.module), key=shown(address.key))


def hidden_in(state: State) -> frozenset[str]:
    holders: list[StateObject | StateOutput] = [*state.objects.values(), *state.outputs.values()]
    return _NONE.union(*(item.hidden for item in holders if item.hidden))


def learn_recorded_secrets(redactor: Redactor, state: State) -> None:
    """Give the redactor the secrets of the run's own state."""
    redactor.borrowed.add_recorded(hidden_in(state))
    redactor.learn_all([output.value for output in state.outputs.values() if output.sensitive])


def borrow_outputs(redactor: Redactor, outputs: Mapping[str, StateOutput]) -> None:
    """Give the redactor another state's secrets: its sensitive outputs, and what it has itself borrowed."""
    for output in outputs.values():
        if output.sensitive:
            redactor.borrow(output.value)
        redactor.borrowed.add(output.hidden)
        redactor.learn_all(list(output.hidden))
    for output in outputs.values():
        if not output.sensitive:
            redactor.borrowed.declare_public(output.value)


def with_object_secrets(address: ObjectAddress, stored: StateObject, borrowed: BorrowedSecrets) -> StateObject:
    """The object with the places of its borrowed secrets.

    With its `hidden` up to date. That of a remote state stays None until the other state has been read.
    """
    is_remote = is_remote_state(address, stored)
    if is_remote and stored.hidden is None and str(address) not in borrowed.sources:
        return stored
    found = borrowed.found_in(_searched(address, stored)) if borrowed else _NONE
    hidden = found if found or is_remote else None
    return stored if hidden == stored.hidden else replace(stored, hidden=hidden)


def with_output_secrets(outputs: Mapping[str, StateOutput], borrowed: BorrowedSecrets) -> dict[str, StateOutput]:
    return {name: replace(output, hidden=borrowed.found_in(output.value)) for name, output in outputs.items()}


def with_state_secrets(state: State, borrowed: BorrowedSecrets) -> State:
    objects = {address: with_object_secrets(address, stored, borrowed) for address, stored in state.objects.items()}
    return replace(state, objects=objects, outputs=with_output_secrets(state.outputs, borrowed))


def encode_hidden(state: State) -> dict[str, Any]:
    """One place for each secret of an object or output, as its path, start and end. No secret is written twice."""
    objects = {
        str(address): _places(stored.hidden, _searched(address, stored))
        for address, stored in state.objects.items()
        if stored.hidden is not None
    }
    outputs = {name: _places(item.hidden, item.value) for name, item in state.outputs.items() if item.hidden}
    return {name: dict(sorted(part.items())) for name, part in (("objects", objects), ("outputs", outputs)) if part}


def with_hidden(state: State, written: dict[str, Any]) -> State:
    """The state with the secrets that those places hold.

    Raises ValueError. A state that was edited by hand may have lost an object or a place.
    """
    of_objects, of_outputs = written.get("objects", {}), written.get("outputs", {})
    if not isinstance(of_objects, dict) or not isinstance(of_outputs, dict):
        raise _damaged()
    objects, outputs = dict(state.objects), dict(state.outputs)
    for address, stored in state.objects.items() if of_objects else ():
        if (places := of_objects.get(str(address))) is not None:
            objects[address] = replace(stored, hidden=_texts(places, _searched(address, stored)))
    for name in of_outputs.keys() & outputs.keys():
        outputs[name] = replace(outputs[name], hidden=_texts(of_outputs[name], outputs[name].value))
    return replace(state, objects=objects, outputs=outputs)


def _searched(address: ObjectAddress, stored: StateObject) -> list[Any]:
    """The attributes, and then the keys in the address."""
    return [stored.attributes or dict(stored.flat_attributes or {}), *keys_of(address.instance)]


def _places(secrets: Iterable[str], data: Any) -> list[Any]:
    texts = sorted(texts_in(data), key=lambda pair: repr(pair[0]))
    whole = {text: at for at, text in reversed(texts)}

    def place_of(secret: str) -> list[Any] | None:
        # Most are a whole text, and one output can hold thousands.
        holders = [(whole[secret], secret)] if secret in whole else texts
        starts = ((at, text.index(secret)) for at, text in holders if secret in text)
        return next(([list(at), start, start + len(secret)] for at, start in starts), None)

    return list(filter(None, map(place_of, sorted(secrets))))


def _texts(places: Any, data: Any) -> frozenset[str]:
    found = set()
    for place in places if isinstance(places, list) else [None]:
        match place:
            case [list(path), int(start), int(end)] if all(isinstance(step, str | int) for step in path):
                found.add(text_at(data, tuple(path))[start:end])
            case _:
                raise _damaged()
    return frozenset(found - {""})


def _damaged() -> ValueError:
    return ValueError("its record of where hidden values lie is damaged")
