"""What all resources of this provider share."""

from typing import Any, ClassVar, Self

from madang import sdk
from madang._providers.libvirt.community import state as community_state
from madang._providers.libvirt.host_identity import HostIdentity


class LibvirtResource(sdk.Resource):
    # Attributes that the community provider's object of the same type does not have all of.
    _OWN_ATTRIBUTES: ClassVar[tuple[str, ...]]
    _KIND: ClassVar[str] = "domain"
    has_uuid: ClassVar[bool] = True
    can_move: ClassVar[bool] = True

    id: str = sdk.computed(description="The UUID.")
    name: str = sdk.field(replace=True)
    host: HostIdentity | None = sdk.computed(description="The host that it is on.")

    def is_on(self, host: Any) -> bool:
        """Whether the host has this very object, and not just one with its name."""
        raise NotImplementedError

    def holds(self, volume: "LibvirtResource") -> bool:
        """Whether it is the volume's pool, or a domain that has it attached."""
        return False

    def keep_if_alone(self, prior: Self, *names: str) -> None:
        """In a plan, undo the change of blocks that mean the same as before, unless something else changes too."""
        kept = {name: getattr(prior, name) for name in names}
        if sdk.known(self) and vars(self) | kept == vars(prior):
            vars(self).update(kept)

    @classmethod
    def upgrade(cls, stored: dict[str, Any], version: int) -> dict[str, Any]:
        is_ours = all(name in stored for name in cls._OWN_ATTRIBUTES)
        return stored if is_ours else community_state.converted(cls._KIND, stored)
