"""Empty values. Modules pass "" for an argument that they do not mean to set, and dmacvicar's provider stores it so."""

from collections.abc import Iterable, Iterator
from typing import Any

from madang import sdk


def optional(description: str = "") -> Any:
    """An argument for which null and an empty value both mean "not set". A plan keeps whichever the state has."""
    return sdk.field(default=None, fill=True, description=description)


def _plain(value: object) -> object:
    if isinstance(value, sdk.Object):
        return {name: _plain(item) for name, item in vars(value).items()}
    if isinstance(value, list):
        return [_plain(item) for item in value] or None
    return value or None


def differ(new: object, old: object) -> bool:
    """Whether two values differ in more than how they say "not set". An unknown value counts as different."""
    return not sdk.known(new) or _plain(new) != _plain(old)


def _leaves(new: sdk.Object, old: sdk.Object, names: Iterable[str]) -> Iterator[tuple[sdk.Object, str, Any]]:
    """Each attribute of `new`, in blocks too, as its owner, its name, and the value that `old` has in that place."""
    for name in names:
        now, had = getattr(new, name), getattr(old, name)
        yield new, name, had
        for item, twin in zip(*(side if isinstance(side, list) else [side] for side in (now, had)), strict=False):
            if isinstance(item, sdk.Object) and isinstance(twin, sdk.Object):
                yield from _leaves(item, twin, vars(item))


def keep_blanks(new: sdk.Object, old: sdk.Object, names: Iterable[str]) -> None:
    """Where `new` has null and `old` an empty value, keep that, so that it shows as no change."""
    for owner, name, had in _leaves(new, old, names):
        if getattr(owner, name) is None and not had:
            setattr(owner, name, had)


def restore_blanks(new: sdk.Object, planned: sdk.Object) -> None:
    """Put back the empty values that the apply has filled in, as it must keep to its plan. A refresh fills them in."""
    for owner, name, had in _leaves(new, planned, vars(new)):
        if had in ("", []):
            setattr(owner, name, had)


def forget_unplanned(found: sdk.Object, planned: sdk.Object, names: Iterable[str]) -> None:
    """Take out of the blocks that were read back what libvirt chose because the plan left it open."""
    for owner, name, had in _leaves(found, planned, names):
        if had in (None, "") and owner is not found:
            setattr(owner, name, had)


def paired(planned: Any, written: Any) -> list[tuple[int, Any, Any]]:
    """The blocks that are not wholly unknown: the index of each, and the block as planned and as configured."""
    both = () if planned is sdk.UNKNOWN else zip(planned, written, strict=True)
    return [(index, item, given) for index, (item, given) in enumerate(both) if item is not sdk.UNKNOWN]
