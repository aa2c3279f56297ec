"""The classes that an author derives from, and the Context that their methods are given.

Any of those methods may be overridden with an async one. The classes name each other, so they share a module.
"""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from threading import Event, get_ident
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, Protocol, Self, dataclass_transform

from madang._base.diagnostics import Diagnostic, error, warning
from madang._language.values.paths import Step, step_key
from madang._providers.protocol import CallContext, PlannedChange
from madang._providers.sdk.errors import Error
from madang._providers.sdk.fields import field

if TYPE_CHECKING:
    from typing_extensions import TypeVar

    C = TypeVar("C", default=Any)
else:
    from typing import TypeVar

    C = TypeVar("C")  # Defaults reached `typing` in Python 3.13.

F = TypeVar("F", bound=Callable[..., Any])
FUNCTION_MARK = "_madang_function"


@dataclass_transform(kw_only_default=True, field_specifiers=(field,))
class Object:
    """A nested object or block. Each subclass is a dataclass, whose annotations are its schema.

    `unsupported` maps the name of an argument or block that it does not take to the advice that the error gives.
    """

    _unsupported: ClassVar[Mapping[str, str]] = {}

    def __init_subclass__(cls, *, unsupported: Mapping[str, str] | None = None) -> None:
        super().__init_subclass__()
        cls._unsupported = {**cls._unsupported, **(unsupported or {})}
        dataclass(kw_only=True)(cls)


@dataclass(frozen=True, slots=True)
class Gone:
    """What `read` returns, as `Gone()`, when it has made sure that the object no longer exists."""


class Resource(Object):
    """A resource type. Its name is `name`, or else the provider's and the class's, as in files_text_file.

    `version` numbers its schema. State with a higher number is refused, unless that is in `foreign_versions`.
    """

    _type_name: ClassVar[str | None]
    _version: ClassVar[int]
    _foreign_versions: ClassVar[Collection[int]]

    def __init_subclass__(
        cls,
        *,
        name: str | None = None,
        version: int = 0,
        foreign_versions: Collection[int] = (),
        unsupported: Mapping[str, str] | None = None,
    ) -> None:
        super().__init_subclass__(unsupported=unsupported)
        cls._type_name, cls._version, cls._foreign_versions = name, version, foreign_versions

    def create(self, ctx: Context, /) -> Awaitable[None] | None:
        """Make the object, and set its computed attributes."""
        raise NotImplementedError

    def read(self, ctx: Context, /) -> Self | Gone | Awaitable[Self | Gone]:
        """Return the object as it is now, or Gone(). Without this method, state is taken on trust."""
        return self

    def update(self, ctx: Context, prior: Self, /) -> Awaitable[None] | None:
        """Make the object what `self` says. Without this method, every change replaces it."""
        raise NotImplementedError

    def delete(self, ctx: Context, /) -> Awaitable[None] | None:
        """Remove the object. It is no error if it is gone already."""
        raise NotImplementedError

    def validate(self, ctx: Context, /) -> Awaitable[None] | None:
        """Check the arguments, with no connection."""

    def plan(self, ctx: Context, prior: Self | None, /) -> Awaitable[None] | None:
        """Check or adjust the planned object, `self`, which may hold UNKNOWN. `prior` is None for a new one."""

    def import_id(self, ctx: Context, id: str, /) -> Awaitable[None] | None:
        """Set enough of this blank object for `read` to find it."""
        raise NotImplementedError

    def generate_config(self, ctx: Context, /) -> Awaitable[None] | None:
        """Set to None what a generated block should leave out of this imported object, such as a second spelling."""

    @classmethod
    def upgrade(cls, stored: dict[str, Any], version: int, /) -> dict[str, Any] | Awaitable[dict[str, Any]]:
        """Turn the JSON of a stored object, of any version, today's included, into today's."""
        return stored


class DataSource(Object):
    """A data source, named as a Resource is."""

    _type_name: ClassVar[str | None]

    def __init_subclass__(cls, *, name: str | None = None) -> None:
        super().__init_subclass__()
        cls._type_name = name

    def read(self, ctx: Context, /) -> Awaitable[None] | None:
        """Set the computed attributes."""
        raise NotImplementedError

    def validate(self, ctx: Context, /) -> Awaitable[None] | None:
        """Check the arguments, with no connection."""


class Action(Object):
    """An action type, named as a Resource is. Its attributes are the arguments of the action's config block."""

    _type_name: ClassVar[str | None]

    def __init_subclass__(cls, *, name: str | None = None) -> None:
        super().__init_subclass__()
        cls._type_name = name

    def invoke(self, ctx: Context, /) -> Awaitable[None] | None:
        """Do it, and return when it is done. `ctx.progress` tells the user how it goes."""
        raise NotImplementedError

    def validate(self, ctx: Context, /) -> Awaitable[None] | None:
        """Check the arguments, with no connection."""


@dataclass(frozen=True, slots=True)
class Found:
    """An existing object: the id that the resource's `import_id` takes, and a name for people."""

    id: str
    name: str = ""


class ListResource(Object):
    """Finds the existing objects of the resource type `of`. Its attributes are the arguments of a list block."""

    _resource: ClassVar[type[Resource] | None]

    def __init_subclass__(cls, *, of: type[Resource] | None = None) -> None:
        super().__init_subclass__()
        cls._resource = of

    def find(self, ctx: Context, /) -> Iterable[Found] | Awaitable[Iterable[Found]]:
        """Return or yield the objects. A generator is read only as far as the block's limit."""
        raise NotImplementedError

    def validate(self, ctx: Context, /) -> Awaitable[None] | None:
        """Check the arguments, with no connection."""


@dataclass(frozen=True, slots=True, eq=False)
class Change:
    """What a plan does to one object. `after` may hold UNKNOWN."""

    address: str
    action: Literal["create", "update", "replace", "delete", "forget", "no-op"]
    before: Resource | None
    after: Resource | None


class Provider(Object):
    """The settings of a provider block, and what its resources share."""

    _version: ClassVar[str | None] = None

    def __init_subclass__(cls, *, version: str | None = None) -> None:
        super().__init_subclass__()
        cls._version = version

    def connect(self, ctx: Context, /) -> object:
        """Return what `ctx.connection` gives. It is called when that is first used."""
        return self

    def disconnect(self, connection: Any, /) -> Awaitable[None] | None:
        """Called at the end of the command, if `connect` succeeded."""

    def validate(self, ctx: Context, /) -> Awaitable[None] | None:
        """Check the settings, with no connection."""

    def review(self, ctx: Context, changes: Sequence[Change], /) -> Awaitable[None] | None:
        """Check a whole plan: every object of this provider configuration that it covers."""


def function(body: F) -> F:
    """Make an annotated function callable as provider::NAME::FUNCTION."""
    setattr(body, FUNCTION_MARK, True)
    return body


def overrides(cls: type[Object], method: str) -> bool:
    """Whether the author's class has a method of its own by this name."""
    return next(base for base in cls.__mro__ if method in vars(base)).__module__ != __name__


class _Call(Protocol):
    """What a Context needs of the call in progress. `call.AuthorCall` implements it."""

    loop: asyncio.AbstractEventLoop
    call_context: CallContext
    folder: Path
    environment: Mapping[str, str]
    stopping: Event
    forcing: list[tuple[Step, ...]]
    others: Sequence[PlannedChange]

    @property
    def is_configured(self) -> bool: ...
    async def connection(self) -> Any: ...
    def configured_object(self) -> Any: ...
    def changes(self) -> Sequence[Change]: ...
    def changes_of(self, planned: Sequence[PlannedChange]) -> Sequence[Change]: ...
    def differs(self, attribute: str) -> bool: ...
    def path_of(self, attribute: str) -> tuple[Step, ...]: ...
    def record(self, existing: object) -> None: ...
    def note(self, diagnostic: Diagnostic, at: str = "", about: Change | None = None) -> None: ...
    def redacted(self, text: str) -> str: ...


class Context(Generic[C]):
    """One call's view of the run. Annotate it as Context[T], where T is what the provider's `connect` returns."""

    def __init__(self, call: _Call) -> None:
        self._call = call
        self._loop_thread = get_ident()

    @property
    def connection(self) -> C:
        """The connection, in a blocking method. It is opened on first use, and shared by all calls."""
        self._refuse_on_loop("ctx.connection", "await ctx.connect()")
        return asyncio.run_coroutine_threadsafe(self.connect(), self._call.loop).result()

    async def connect(self) -> C:
        """The connection, in an async method."""
        connection: C = await self._call.connection()
        return connection

    @property
    def configured(self) -> bool:
        """Whether all of the provider's settings are known. There is no connection until they are."""
        return self._call.is_configured

    @property
    def folder(self) -> Path:
        """The root module's folder. Relative paths start here, not at the process's working directory."""
        return self._call.folder

    @property
    def environment(self) -> Mapping[str, str]:
        """The run's environment variables, which may not be the process's."""
        return self._call.environment

    @property
    def address(self) -> str | None:
        """The address of the object. An exported plugin is not told it."""
        return self._call.call_context.address

    @property
    def config(self) -> Any:
        """In plan, create and update: the object as it is configured, with None for all that is not set."""
        return self._call.configured_object()

    @property
    def changes(self) -> Sequence[Change]:
        """While a plan is applied: what `review` was given for it. Otherwise, and in an exported plugin, empty."""
        return self._call.changes()

    @property
    def others(self) -> Sequence[Change]:
        """In review: the provider's objects in other provider blocks, and as no-ops those that the plan leaves out."""
        return self._call.changes_of(self._call.others)

    def changed(self, *attributes: str) -> bool:
        """In plan and update: whether any of them differs from the prior object's, or is unknown.

        It compares the object as the method got it, and does not see what the method has set since.
        """
        return any(map(self._call.differs, attributes))

    def ignores(self, attribute: str) -> bool:
        """Whether ignore_changes covers it, so that `config` has the prior value. An exported plugin is not told."""
        keys, *ignored = (
            [str(step_key(step)) for step in path]
            for path in (self._call.path_of(attribute), *self._call.call_context.ignored)
        )
        return any(keys[: len(prefix)] == prefix for prefix in ignored)

    def replace(self, *attributes: str) -> None:
        """In plan: replace the object if any of them has changed."""
        self._call.forcing += map(self._call.path_of, attributes)

    def record(self, existing: Resource) -> None:
        """In create, update and delete: what exists by now. State gets it if the method then fails."""
        self._call.record(existing)

    def warn(self, summary: str, detail: str = "", *, at: str = "", resource: Change | None = None) -> None:
        """Report a warning. In `review`, `resource` says which object it is about."""
        self._call.note(warning(summary, detail), at, resource)

    def error(self, summary: str, detail: str = "", *, at: str = "", resource: Change | None = None) -> None:
        """Fail as raising Error does, but go on, so that several mistakes can be reported."""
        self._call.note(error(summary, detail), at, resource)

    def progress(self, text: str) -> None:
        """Show the user a line now."""
        self._call.loop.call_soon_threadsafe(self._call.call_context.say, self._call.redacted(text))

    @property
    def stopping(self) -> bool:
        """Whether the user has asked the run to stop."""
        return self._call.stopping.is_set()

    def sleep(self, seconds: float) -> None:
        """Wait, in a blocking method. Raises Error as soon as the user asks the run to stop."""
        self._refuse_on_loop("ctx.sleep", "asyncio.sleep and ctx.stopping")
        if self._call.stopping.wait(seconds):
            raise Error("Interrupted", "The run was stopped while the provider was waiting.")

    def _refuse_on_loop(self, blocking: str, instead: str) -> None:
        if get_ident() == self._loop_thread:
            raise RuntimeError(f"{blocking} would block the event loop. In an async method, use {instead}")
