"""The state commands that only read."""

from madang._base.records import replace
from madang._cli.command import Command
from madang._cli.invocation import Invocation
from madang._flags import common
from madang._flags.parsing import Flag
from madang._flags.requests import parse_address
from madang._language.addresses import InstanceAddress, ObjectAddress
from madang._language.eval.address_syntax import parse_instance, parse_target
from madang._language.eval.selector_index import SelectorIndex
from madang._operations.configuration import Configuration
from madang._operations.state_access import read_state
from madang._operations.state_commands import no_state
from madang._operations.state_edits import current_object, instances_in, nothing_at
from madang._state.encoding import encode_snapshot
from madang._state.model import Snapshot, State


def _stored(configuration: Configuration) -> Snapshot:
    snapshot = read_state(configuration)
    if snapshot is None:
        raise no_state()
    return snapshot


def _list(call: Invocation) -> int:
    targets = [parse_address(parse_target, text) for text in call.options.arguments]
    state, wanted_id = _stored(Configuration.of_folder(call.context, quiet=True)).state, call.options.text("id")
    found = instances_in(state)
    ordered = sorted(found, key=InstanceAddress.order)
    members = SelectorIndex(targets).members(ordered)
    for target in targets:
        if target not in members:
            raise nothing_at(target, state)
    if wanted_id:
        found = {
            at.instance
            for at, stored in state.objects.items()
            if not at.deposed and (stored.attributes or {}).get("id") == wanted_id
        }
    listed = [at for target in targets for at in members[target]] if targets else ordered
    for address in filter(found.__contains__, listed):
        call.view.for_people(str(address))
        call.view.message("resource_address", str(address))
    return 0


def _show(call: Invocation) -> int:
    # Imported here, so that the other two start without the providers' machinery.
    from madang._operations.shown_secrets import state_to_show
    from madang._operations.validate import schemas_for
    from madang._render.json.state import state_json
    from madang._render.text.state import render_object

    address = parse_address(parse_instance, call.options.arguments[0])
    configuration = Configuration.of_folder(call.context, quiet=True).load_calls()
    snapshot, view = configuration.with_own_registry(_stored(configuration)), call.view
    stored, schemas = current_object(snapshot.state, address), schemas_for(configuration, [snapshot.state])
    if view.has_json:
        view.documents([state_json(replace(snapshot, state=State({ObjectAddress(address): stored})), schemas)])
    if view.has_text:
        shown = current_object(state_to_show(configuration.storage, snapshot.state), address)
        text = render_object(ObjectAddress(address), shown, schemas, view.style, show_sensitive=view.shows_sensitive)
        view.console.out(text, end="")
    return 0


def _pull(call: Invocation) -> int:
    if snapshot := read_state(Configuration.of_folder(call.context, quiet=True)):
        call.view.text(encode_snapshot(snapshot).decode())
    return 0


LIST = Command(
    _list,
    "List the resource instances in the state, or those under the given addresses.",
    (Flag("id", "List only instances with this id.", "ID"), common.STATE, *common.VARIABLES, *common.JSON_FORMS),
    "[ADDRESS...]",
)
SHOW = Command(
    _show,
    "Show the attributes of one resource instance in the state.",
    (
        Flag("json", "Write JSON, which includes sensitive values."),
        common.JSON_INTO,
        common.SHOW_SENSITIVE,
        common.STATE,
        *common.VARIABLES,
    ),
    "ADDRESS",
)
PULL = Command(_pull, "Write the state to standard output as JSON, sensitive values included.", common.VARIABLES)
