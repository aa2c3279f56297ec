"""Patterns for -target and -exclude, such as `module.app[*].aws_instance.web_*`."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase
from typing import Final, NamedTuple, TypeAlias

from madang._language.addresses import BlockAddress, InstanceAddress, InstanceKey, ResourceName, Target, format_key
from madang._language.eval.address_syntax import AddressError, parse_segments, parse_target, target_from

_STEP: Final = r"""(?P<name>(?:[^\W\d]|\*)[\w*-]*)(?:\[\s*(?P<like>~)?\s*(?P<key>\*|\d+|"(?:[^"\\]|\\.)*")\s*\])?"""
_FORMS: Final = 'A pattern looks like TYPE.web_*, module.*, module.app[*].TYPE.* or TYPE.NAME[~"key-*"].'


class NamePattern(NamedTuple):
    """The name of a module call or a resource, and which of its instances count. No key stands for all."""

    name: str
    key: InstanceKey = None
    is_key_pattern: bool = False  # `[~"text"]`, or with no key `[*]`

    def __str__(self) -> str:
        if not self.is_key_pattern:
            return self.name + format_key(self.key)
        return self.name + ("[*]" if self.key is None else f"[~{format_key(self.key)[1:]}")

    def takes(self, key: InstanceKey) -> bool:
        if self.is_key_pattern and isinstance(self.key, str):
            return isinstance(key, str) and _is_like(key, self.key)
        return self.key in (None, key)


class TargetPattern(NamedTuple):
    """Stands for each module call or resource whose address fits. It answers what a `Target` does."""

    steps: tuple[NamePattern, ...]  # the module calls, and then the resource if there is one
    resource: ResourceName | None

    def __str__(self) -> str:
        resource = [str(self.resource._replace(name=str(self.steps[-1])))] if self.resource else []
        return ".".join([*(f"module.{step}" for step in self._calls), *resource])

    @property
    def has_keys(self) -> bool:
        return any(step.key is not None for step in self.steps)

    def overlaps(self, block: BlockAddress) -> bool:
        """Whether any instance of the block could fit."""
        calls, resource = self._calls, self.resource
        if resource is None:
            fits = len(block.module) >= len(calls)
        else:
            mode, type_name, name = block.resource
            fits = len(block.module) == len(calls) and mode is resource.mode
            fits = fits and _is_like(type_name, resource.type) and _is_like(name, resource.name)
        return fits and all(_is_like(name, step.name) for name, step in zip(block.module, calls, strict=False))

    def contains(self, address: InstanceAddress) -> bool:
        return self.overlaps(address.block) and self.fits_keys(address)

    def fits_keys(self, address: InstanceAddress) -> bool:
        """Whether it contains an instance of a block that it overlaps."""
        return all(step.takes(key) for step, (_, key) in zip(self.steps, _steps_of(address), strict=False))

    def takes_star_key(self, address: InstanceAddress) -> bool:
        """Whether a `[*]` in it stands where this instance has the key "*"."""
        pairs = zip(self.steps, _steps_of(address), strict=False)
        is_star = (step.is_key_pattern and step.key is None and key == "*" for step, (_, key) in pairs)
        return any(is_star) and self.contains(address)

    @property
    def _calls(self) -> tuple[NamePattern, ...]:
        return self.steps[:-1] if self.resource else self.steps


Selector: TypeAlias = Target | TargetPattern


def _steps_of(address: InstanceAddress) -> tuple[tuple[str, InstanceKey], ...]:
    return (*address.module, (address.resource.name, address.key))


def _is_like(text: str, pattern: str) -> bool:
    return fnmatchcase(text, pattern.replace("[", "[[]").replace("?", "[?]"))


def parse_selector(text: str) -> Selector:
    """Read an address or, only if the text is none, a pattern. Raises AddressError."""
    try:
        return parse_target(text)
    except AddressError:
        if "*" not in text and "[~" not in text:
            raise
    steps, rest = list[NamePattern](), f".{text.strip()}"
    while rest:
        if (found := re.match(rf"\.{_STEP}", rest)) is None:
            raise AddressError(_FORMS)
        steps.append(_step(found["name"], found["key"], is_like=bool(found["like"])))
        rest = rest[found.end() :]
    # Each step has its position for a key, so that it can be found again among the parts of the address.
    try:
        shape = target_from([(it.name, None if it == NamePattern(it.name) else at) for at, it in enumerate(steps)])
    except AddressError:
        raise AddressError(_FORMS) from None
    named = [*shape.module, *([(shape.resource.name, shape.key)] if shape.resource else [])]
    return TargetPattern(
        tuple(NamePattern(name) if at is None else steps[int(at)] for name, at in named), shape.resource
    )


def _step(name: str, key: str | None, *, is_like: bool) -> NamePattern:
    if is_like and not (key and key.startswith('"')):
        raise AddressError(_FORMS)
    if key is None or key == "*":
        return NamePattern(name, None, is_key_pattern=key is not None)
    return NamePattern(name, parse_segments(f"name[{key}]")[0][1], is_like)
