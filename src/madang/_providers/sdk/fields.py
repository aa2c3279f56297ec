"""The options of an attribute, kept in its dataclass field."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from dataclasses import MISSING, dataclass
from typing import Any


@dataclass(frozen=True, slots=True, kw_only=True)
class FieldOptions:
    """What `field` or `computed` says of an attribute."""

    name: str | None = None
    description: str = ""
    deprecated: str = ""
    sensitive: bool = False
    replace: bool = False
    block: bool = False
    also_block: bool = False
    fill: bool = False
    alias: str | None = None
    same: Callable[[Any, Any], bool] | None = None
    env: str | None = None
    computed: bool = False
    settable: bool = True
    stable: bool = True


def field(
    *,
    default: Any = MISSING,
    default_factory: Any = MISSING,
    name: str | None = None,
    description: str = "",
    deprecated: str = "",
    sensitive: bool = False,
    replace: bool = False,
    block: bool = False,
    also_block: bool = False,
    fill: bool = False,
    alias: str | None = None,
    same: Callable[[Any, Any], bool] | None = None,
    env: str | None = None,
) -> Any:
    """An argument, which is required unless it has a default.

    name: what the configuration calls it, if that is not its Python name.
    deprecated: the advice in the warning that its use gives.
    replace: a change replaces the object.
    block: an Object, or a list of them, is written as nested blocks.
    also_block: an Object, or a list of them, is an argument that may be written as nested blocks too.
    fill: where the configuration does not set it, or has no such block, `plan` may give it a value.
    alias: another name under which the argument may be set. A block may have that name too.
    same: given the old and the new value, says whether they mean the same. Then the old one stays.
    env: for a provider's setting, the environment variable that is used when it is not set.
    """
    options = FieldOptions(
        name=name,
        description=description,
        deprecated=deprecated,
        sensitive=sensitive,
        replace=replace,
        block=block,
        also_block=also_block,
        fill=fill,
        alias=alias,
        same=same,
        env=env,
    )
    return _dataclass_field(options, default=default, default_factory=default_factory)


def computed(
    *,
    optional: bool = False,
    stable: bool = True,
    name: str | None = None,
    description: str = "",
    deprecated: str = "",
    sensitive: bool = False,
    replace: bool = False,
    also_block: bool = False,
    alias: str | None = None,
    same: Callable[[Any, Any], bool] | None = None,
) -> Any:
    """An attribute that the provider fills in. The options that `field` also has mean the same.

    optional: the configuration may set it instead.
    stable: an update keeps it. If False, every update makes it unknown.
    """
    options = FieldOptions(
        name=name,
        description=description,
        deprecated=deprecated,
        sensitive=sensitive,
        replace=replace,
        also_block=also_block,
        alias=alias,
        same=same,
        computed=True,
        settable=optional,
        stable=stable,
    )
    return _dataclass_field(options, default=None)


def _dataclass_field(options: FieldOptions, **defaults: Any) -> Any:
    return dataclasses.field(**defaults, repr=not options.sensitive, metadata={FieldOptions: options})
