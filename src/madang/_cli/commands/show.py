"""`madang show`: a state, a saved plan or the configuration, in each format."""

from madang._cli.command import Command
from madang._cli.invocation import Invocation
from madang._flags import common
from madang._flags.parsing import Flag, usage_error
from madang._operations.configuration import Configuration
from madang._operations.shown_secrets import state_to_show
from madang._operations.state_access import read_state
from madang._operations.user_files import holds_plan, plan_from, read_file, state_from
from madang._operations.validate import readable, schemas_for
from madang._plans.model import Plan
from madang._render.json.config import config_json, module_json
from madang._render.json.plan import plan_json
from madang._render.json.state import state_json
from madang._render.text.plan import render_plan
from madang._render.text.state import render_state
from madang._state.model import Snapshot
from madang._state.pending_creates import pending_creates_warning


def _show(call: Invocation) -> int:
    options, plan_name = call.options, call.options.text("plan")
    module, config = options.text("module"), options.switch("config")
    if sum(map(bool, (options.arguments, plan_name, options.switch("state"), config, module))) > 1:
        raise usage_error("Choose one of -state, -plan, -config, -module and a file.")
    if (config or module) and not options.switch("json"):
        raise usage_error(f"{'-config' if config else '-module'} needs -json.")
    forms = [call.view.has_json, options.switch("html"), options.switch("markdown")]
    is_report = any(forms[1:])
    if sum(forms) > 1 or (is_report and options.switch("show-sensitive")):
        raise usage_error(
            "Choose one of -json, -json-into, -html and -markdown. The last two never show sensitive values."
        )
    if is_report:
        _show_report(call, plan_name or next(iter(options.arguments), None))
    elif module:
        _show_module(call, module)
    elif config:
        configuration = Configuration.of_folder(call.context, quiet=True).load_calls()
        call.view.documents([config_json(configuration.root, schemas_for(configuration))])
    elif name := plan_name or next(iter(options.arguments), None):
        data = read_file(call.context, name)
        if plan_name or holds_plan(data):
            _show_plan(call, plan_from(call.context, data, name))
        else:
            configuration = Configuration.of_folder(call.context, quiet=True)
            _show_state(call, configuration, state_from(call.context, data, name, configuration))
    else:
        configuration = Configuration.of_folder(call.context, quiet=True)
        _show_state(call, configuration, read_state(configuration))
    return 0


def _show_module(call: Invocation, folder: str) -> None:
    configuration = Configuration.of_folder(call.context.with_settings(folder=call.context.folder / folder), quiet=True)
    call.view.documents([module_json(configuration.root, configuration.early_scope())])


def _show_plan(call: Invocation, plan: Plan) -> None:
    planned = readable(call.context, plan)
    if call.view.has_json:
        call.view.documents([plan_json(plan, planned.root, planned.schemas)])
    if call.view.has_text:
        show_sensitive = call.options.switch("show-sensitive")
        call.view.console.out(
            render_plan(planned.plan, planned.schemas, call.view.style, show_sensitive=show_sensitive), end=""
        )
        call.context.diagnostics.add(*pending_creates_warning(plan.prior))


def _show_report(call: Invocation, name: str | None) -> None:
    from madang._operations.reports import render_report, unit_report

    if name is None:
        raise usage_error('-html and -markdown show a saved plan. Make one with "madang plan -out=FILE".')
    context = call.context
    planned = readable(context, plan_from(context, read_file(context, name), name))
    if call.take_report:
        call.take_report(planned)
    else:
        folder = context.settings.unit.folder or context.folder
        call.view.text(render_report([unit_report(planned)], folder, as_html=call.options.switch("html")))


def _show_state(call: Invocation, configuration: Configuration, stored: Snapshot | None) -> None:
    if stored is None and call.view.has_text:
        call.view.text("No state.")
        if not call.view.has_json:
            return
    snapshot = configuration.load_calls().with_own_registry(stored or Snapshot())
    schemas = schemas_for(configuration, [snapshot.state]) if stored else {}
    if call.view.has_json:
        call.view.documents([state_json(snapshot, schemas)])
    if call.view.has_text and stored:
        show_sensitive = call.options.switch("show-sensitive")
        call.view.console.out(
            render_state(
                state_to_show(configuration.storage, snapshot.state),
                schemas,
                call.view.style,
                show_sensitive=show_sensitive,
            ),
            end="",
        )


SHOW = Command(
    _show,
    "Show the current state, or a file that holds a saved plan or a state.",
    (
        Flag("json", "Write JSON, which includes sensitive values."),
        common.JSON_INTO,
        Flag("html", "Write a saved plan as one web page. For a stack, give the folder of run's --out-dir."),
        Flag("markdown", "Write its summary, for a pull request."),
        Flag("state", "Show the current state, as without a file."),
        Flag("plan", "Show this saved plan.", "PATH"),
        Flag("config", "Show the configuration. Needs -json."),
        Flag("module", "Show the one module in this folder, which needs no init. Needs -json.", "DIR"),
        common.SHOW_SENSITIVE,
        *common.VARIABLES,
    ),
    "[FILE]",
)
