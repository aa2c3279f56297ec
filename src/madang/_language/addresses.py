"""Names of things: providers, modules, resource blocks, their instances and their objects."""

from __future__ import annotations

from enum import StrEnum
from typing import Final, NamedTuple, TypeAlias

OPENTOFU_REGISTRY: Final = "registry.opentofu.org"
LEGACY_NAMESPACE = "-"  # of a provider in a state from before there were namespaces
TERRAFORM_REGISTRY: Final = "registry.terraform.io"

InstanceKey: TypeAlias = int | str | None
ModulePath: TypeAlias = tuple[str, ...]  # call names from the root, which is ()
ModuleInstance: TypeAlias = tuple[tuple[str, InstanceKey], ...]

_ESCAPES: Final = {"\n": "\\n", "\r": "\\r", "\t": "\\t", '"': '\\"', "\\": "\\\\"}


def quote(text: str) -> str:
    """A string literal that reads back as `text`."""
    escaped = "".join(_ESCAPES.get(char) or _printable(char) for char in text)
    return '"' + escaped.replace("${", "$${").replace("%{", "%%{") + '"'


def _printable(char: str) -> str:
    if char.isprintable():
        return char
    return f"\\u{ord(char):04x}" if ord(char) < 0x10000 else f"\\U{ord(char):08x}"


def format_key(key: InstanceKey) -> str:
    if key is None:
        return ""
    return f"[{key}]" if isinstance(key, int) else f"[{quote(key)}]"


def key_order(key: InstanceKey) -> tuple[int, int, str]:
    """The sort key of an instance key: no key first, then numbers, then strings."""
    if key is None:
        return (0, 0, "")
    return (1, key, "") if isinstance(key, int) else (2, 0, key)


def format_module(module: ModuleInstance) -> str:
    return ".".join(f"module.{name}{format_key(key)}" for name, key in module)


def format_module_path(path: ModulePath) -> str:
    return ".".join(f"module.{name}" for name in path)


def module_path(module: ModuleInstance) -> ModulePath:
    """The call names of a module instance, without their keys."""
    return tuple([name for name, _ in module]) if module else ()


def module_order(module: ModuleInstance) -> tuple[object, ...]:
    """The sort key of a module instance: shallower first, then by names and keys."""
    return (len(module), [(name, key_order(key)) for name, key in module])


def qualified(prefix: str, name: object) -> str:
    """`prefix.name`, or the name alone if there is no prefix."""
    return f"{prefix}.{name}" if prefix else str(name)


class ProviderSource(NamedTuple):
    """A provider's source address, such as registry.opentofu.org/hashicorp/aws."""

    host: str
    namespace: str
    type: str

    def __str__(self) -> str:
        return "/".join(self)

    @property
    def short(self) -> str:
        """The address as people write it: without the host, if that is a default one."""
        return "/".join(self[1:] if self.host in (OPENTOFU_REGISTRY, TERRAFORM_REGISTRY) else self)

    @property
    def is_python(self) -> bool:
        """Whether it is Python code that runs in our own process, and is never installed."""
        return (self.host, self.namespace) == ("madang.local", "python")


BUILTIN_PROVIDER: Final = ProviderSource("terraform.io", "builtin", "terraform")


class ProviderAddress(NamedTuple):
    """One provider configuration, or with `key` one instance of a configuration that has for_each."""

    module: ModulePath
    source: ProviderSource
    alias: str | None = None
    key: InstanceKey = None

    def __str__(self) -> str:
        alias = f".{self.alias}" if self.alias else ""
        text = f'provider["{self.source}"]{alias}{format_key(self.key)}'
        return qualified(format_module_path(self.module), text)

    @property
    def block(self) -> ProviderAddress:
        """The address of the provider block: this one without its key."""
        return self if self.key is None else self._replace(key=None)


class Mode(StrEnum):
    """The kind of a block that a provider serves: `resource`, `data`, `ephemeral`, `action` or `list`."""

    MANAGED = "managed"
    DATA = "data"
    EPHEMERAL = "ephemeral"
    ACTION = "action"
    LIST = "list"


class ResourceName(NamedTuple):
    """A resource block, as its own module names it."""

    mode: Mode
    type: str
    name: str

    def __str__(self) -> str:
        prefix = "" if self.mode is Mode.MANAGED else f"{self.mode}."
        return f"{prefix}{self.type}.{self.name}"


class BlockAddress(NamedTuple):
    """A resource block across all instances of its module."""

    module: ModulePath
    resource: ResourceName

    def __str__(self) -> str:
        return qualified(format_module_path(self.module), self.resource)


class ResourceAddress(NamedTuple):
    """A resource block within one module instance."""

    module: ModuleInstance
    resource: ResourceName

    def __str__(self) -> str:
        return qualified(format_module(self.module), self.resource)

    @property
    def block(self) -> BlockAddress:
        return BlockAddress(module_path(self.module), self.resource)

    def instance(self, key: InstanceKey) -> InstanceAddress:
        return InstanceAddress(self.module, self.resource, key)


class InstanceAddress(NamedTuple):
    """One instance of a resource, within one module instance."""

    module: ModuleInstance
    resource: ResourceName
    key: InstanceKey = None

    def __str__(self) -> str:
        return qualified(format_module(self.module), self.resource) + format_key(self.key)

    @property
    def block(self) -> BlockAddress:
        return BlockAddress(module_path(self.module), self.resource)

    @property
    def containing(self) -> ResourceAddress:
        return ResourceAddress(self.module, self.resource)

    def order(self) -> tuple[object, ...]:
        """The sort key of `state list` and plans: by module, data sources first, keys by value."""
        return (module_order(self.module), self.resource, key_order(self.key))


class ObjectAddress(NamedTuple):
    """An instance's current object, or with `deposed` one that a replacement has pushed aside."""

    instance: InstanceAddress
    deposed: str | None = None

    def __str__(self) -> str:
        return f"{self.instance} (deposed object {self.deposed})" if self.deposed else str(self.instance)

    def order(self) -> tuple[object, ...]:
        return (self.instance.order(), self.deposed or "")


class Target(NamedTuple):
    """A module call or a resource. Without its last key it stands for all of its instances."""

    module: ModuleInstance
    resource: ResourceName | None = None
    key: InstanceKey = None

    def __str__(self) -> str:
        if self.resource is None:
            return format_module(self.module)
        return str(InstanceAddress(self.module, self.resource, self.key))

    def contains(self, address: InstanceAddress) -> bool:
        if self.resource is None:
            return self.contains_module(address.module)
        same_resource = self.module == address.module and self.resource == address.resource
        return same_resource and self.key in (None, address.key)

    def contains_module(self, module: ModuleInstance) -> bool:
        depth = len(self.module)
        if self.resource is not None or len(module) < depth or module[: depth - 1] != self.module[:-1]:
            return False
        name, key = self.module[-1]
        return module[depth - 1][0] == name and key in (None, module[depth - 1][1])

    def overlaps(self, block: BlockAddress) -> bool:
        """Whether any instance of the block could be inside this target."""
        path = module_path(self.module)
        if self.resource is None:
            return block.module[: len(path)] == path
        return block == (path, self.resource)

    @property
    def has_keys(self) -> bool:
        return self.key is not None or any(key is not None for _, key in self.module)
