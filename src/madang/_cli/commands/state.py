"""The state commands that only read."""

from madang._addresses import InstanceAddress
from madang._api.configuration import Configuration
from madang._api.state_access import read_state
from madang._cli import common_flags as common
from madang._cli.command import Command
from madang._cli.flags import Flag
from madang._cli.invocation import Invocation
from madang._cli.plan_flags import parse_address
from madang._diagnostics import failure, suggestion
from madang._lang.address_syntax import parse_target


def _list(call: Invocation) -> int:
    targets = [parse_address(parse_target, text) for text in call.options.arguments]
    snapshot = read_state(Configuration.of_folder(call.project))
    if snapshot is None:
        raise failure("No state", "Nothing has been applied here yet.")
    objects, wanted_id = snapshot.state.objects, call.options.text("id")
    found = {address.instance for address in objects}
    for target in targets:
        if not any(map(target.contains, found)):
            detail = f"The state has nothing at {target}.{suggestion(str(target), map(str, found))}"
            raise failure("No such object", detail)
    if wanted_id:
        found = {
            at.instance
            for at, stored in objects.items()
            if not at.deposed and (stored.attributes or {}).get("id") == wanted_id
        }
    for address in sorted(found, key=InstanceAddress.order):
        if not targets or any(target.contains(address) for target in targets):
            call.view.text(str(address))
    return 0


LIST = Command(
    _list,
    "List the resource instances in the state, or those under the given addresses.",
    (Flag("id", "List only instances with this id.", "ID"), common.STATE, *common.VARIABLES),
    "[ADDRESS...]",
)
