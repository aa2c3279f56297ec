"""`madang watch`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial

from madang._base.diagnostics import Diagnostics, diagnostics_of, failure
from madang._base.records import replace
from madang._cli.command import Command
from madang._cli.invocation import Invocation
from madang._cli.terminal.milestones import show_milestone
from madang._engine.walk.events import Event
from madang._flags import common
from madang._flags.parsing import Flag, Options, usage_error
from madang._operations.configuration import Configuration
from madang._operations.services import OperationEvent, Services
from madang._operations.storage import Storage
from madang._plans.model import PlanOptions
from madang._state.backends.consul.agent import ConsulAgent
from madang._state.backends.settings import read_settings
from madang._watch.runs import SERVICES_VARIABLE, Runs
from madang._watch.watcher import Schedule, Watcher

_DEFAULT_DEBOUNCE = 2.0
DRIFT_FOUND = 2


def _watch(call: Invocation) -> int:
    schedule, context = schedule_of(call.options), call.context
    # What no later attempt could mend is reported at once.
    if (
        schedule.services
        and SERVICES_VARIABLE not in Configuration.of_folder(context).load_calls().root.module.variables
    ):
        raise failure(
            "No services variable", f'To follow services, the module must declare a variable "{SERVICES_VARIABLE}".'
        )
    settings = {"address": call.options.text("consul-address")}
    agent = ConsulAgent(read_settings(settings, Storage(context, None).backend_context)) if schedule.services else None

    def say(text: str) -> None:
        call.view.text(f"{datetime.now():%Y-%m-%d %H:%M:%S} {text}")

    runs = Runs(
        context.settings, PlanOptions(defer=call.options.switch("converge")), partial(_showing_one_run, call), say
    )
    watcher = Watcher(schedule, runs.run, say)
    with context.services.cancellation.handled_by(watcher.stop):
        succeeded = watcher.watch(agent)
    return 1 if not succeeded else DRIFT_FOUND if schedule.once and runs.found_drift else 0


@contextmanager
def _showing_one_run(call: Invocation) -> Iterator[Services]:
    found = Diagnostics()

    def emit(event: OperationEvent) -> None:
        if isinstance(event, Event):
            call.context.services.emit(event)
        else:
            show_milestone(call.view, event, found)

    try:
        yield replace(call.context.services, emit=emit, diagnostics=found)
    except Exception as problem:
        found.add(*diagnostics_of(problem))
    call.view.follow(None)
    call.view.diagnostics(found)
    call.view.forget_diagnostics()


def schedule_of(options: Options) -> Schedule:
    services = [name for listed in options.all("service") for name in listed.split(",")]
    every = options.seconds("every") if options.text("every") else None
    if not (services or every) or every == 0 or not all(services):
        raise usage_error("Say what to watch: -service=NAME, -every=DURATION, or both.")
    return Schedule(
        services=list(dict.fromkeys(services)),
        debounce=options.seconds("debounce") if options.text("debounce") else _DEFAULT_DEBOUNCE,
        every=every,
        repairs=options.switch("repair") or options.switch("auto-approve"),
        once=options.switch("once"),
    )


WATCH = Command(
    _watch,
    'Apply, without asking, whenever the healthy instances of some Consul services change; they are the "services" '
    "variable. With -every, check for drift at intervals. It runs until it is interrupted.",
    (
        Flag("service", "Follow this Consul service. Repeatable.", "NAME"),
        Flag("consul-address", "The agent to ask, in place of CONSUL_HTTP_ADDR.", "ADDRESS"),
        Flag("debounce", "Wait until nothing has changed for this long. The default is 2s.", "DURATION"),
        Flag("every", "Plan this often, and report any change that the plan has.", "DURATION"),
        Flag("repair", "Apply those changes too."),
        Flag("auto-approve", "The same as -repair."),
        Flag("once", "Stop after the first run. Drift that is only reported gives exit status 2."),
        common.CONVERGE,
        *common.POLICIES,
        *common.VARIABLES,
        *common.LOCKING,
        common.PARALLELISM,
        *common.DIAGNOSTICS,
        *common.JSON_FORMS,
    ),
)
