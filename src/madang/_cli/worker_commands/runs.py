"""runs list, show, attach, approve, cancel and resume."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime
from functools import wraps
from typing import Any

from madang._base.diagnostics import DiagnosticError, failure, suggestion
from madang._cli.stack_call import StackCall
from madang._cli.worker_commands.session import RunView, with_runs
from madang._flags.parsing import usage_error
from madang._flags.requests import is_input_off
from madang._render.text.columns import cells, padded
from madang._workers import run_state as states
from madang._workers.client.following import Follower
from madang._workers.client.results import RemoteResult
from madang._workers.client.runs import RunsClient
from madang._workers.run_state import Run

_LISTED = 20

_OnRun = Callable[[StackCall, RunsClient, RunView], Awaitable[int]]


def _on_run(most_arguments: int = 1) -> Callable[[_OnRun], Callable[[StackCall], int]]:
    def decorate(work: _OnRun) -> Callable[[StackCall], int]:
        @wraps(work)
        def command(call: StackCall) -> int:
            async def found(runs: RunsClient) -> int:
                return await work(call, runs, RunView(call, runs, await runs.find(call.options.arguments[0])))

            if not 1 <= len(call.options.arguments) <= most_arguments:
                raise usage_error('Name one run, as "madang runs list" does.')
            return with_runs(call, found)

        return command

    return decorate


def list_runs(call: StackCall) -> int:
    async def work(runs: RunsClient) -> int:
        found = await runs.listed(call.options.count("limit", _LISTED))
        if call.options.switch("json"):
            call.view.documents([[item._asdict() | {"changed": item.changed.isoformat()} for item in found]], 2)
        elif found:
            rows = [[*item[:-1], f"{item.changed.astimezone():%Y-%m-%d %H:%M}"] for item in found]
            rows.insert(0, ["Run", "State", "Command", "Folder", "User", "Since"])
            widths = [max(map(cells, column)) for column in zip(*rows, strict=True)]
            call.view.text("\n".join("  ".join(map(padded, row, widths)).rstrip() for row in rows))
        else:
            call.view.text('There are no runs. Start one with "madang run --all --temporal HOST:PORT -- plan".')
        return 0

    return with_runs(call, work)


@_on_run()
async def show(call: StackCall, runs: RunsClient, view: RunView) -> int:
    run = await view.follower.look()
    found, steps = view.results(), view.follower.open_steps.values()
    started = await view.follower.started_steps() if steps else set()
    for step in steps:
        found[step.unit].result.cause = (
            "running" if step.id in started else f"queued for the pool {run.units[step.unit].pool}"
        )
    queued = {run.units[step.unit].pool for step in steps if step.id not in started}
    lacks = await runs.lacks(
        queued if steps or run.has_ended or run.is_waiting else {it.pool for it in run.units}, run.version
    )
    if call.options.switch("json"):
        call.view.documents([_as_json(run, found) | {"problems": lacks}], 2)
        return 0
    call.view.text(
        "\n  ".join(
            [f"Run {run.id}: {run.command} in {run.folder}, by {run.user}: {run.state}", *run.decisions, *lacks]
        )
    )
    if run.state == states.AWAITING_APPROVAL:
        await view.follower.show_past([states.PLANNED])
    view.show_problems(found)
    view.ending.show_table([item.result for item in found])
    view.show_next_step()
    return 0


def _as_json(run: Run, found: Sequence[RemoteResult]) -> dict[str, Any]:
    units = [
        {
            "name": item.unit.name,
            "pool": item.unit.pool,
            "status": item.result.outcome.value,
            "details": item.result.cause,
            "has_changes": bool(item.unit.outcome and item.unit.outcome.has_changes),
            "lock": item.findings["lock"] if item.findings else None,
            "may_exist": list(item.findings["pending"]) if item.findings else [],
        }
        for item in found
    ]
    facts = {name: getattr(run, name) for name in ("id", "state", "command", "folder", "user", "decisions")}
    digest = run.digest if run.state == states.AWAITING_APPROVAL else None
    return facts | {
        "expires": datetime.fromtimestamp(run.expiry).astimezone().isoformat(),
        "digest": digest,
        "units": units,
    }


@_on_run()
async def attach(call: StackCall, runs: RunsClient, view: RunView) -> int:
    await view.follower.show_past()
    if view.run.is_waiting:
        await view.follower.look()  # It may have been cancelled while no worker was there.
    return await view.follow(owns_run=False)


@_on_run(most_arguments=2)
async def approve(call: StackCall, runs: RunsClient, view: RunView) -> int:
    run = await _waiting(view, states.AWAITING_APPROVAL, "Nothing to approve")
    if digests := call.options.arguments[1:]:
        if digests[0] != run.digest:
            raise failure(
                "These are other plans",
                f"The run does not wait on plans with that digest. Look at them:\n{view.command('show')}",
            )
    elif call.options.switch("non-interactive") or is_input_off(call.environment):
        raise failure(
            "Approval needed", f"Nobody can be asked, so give the plans' digest. This shows it:\n{view.command('show')}"
        )
    else:
        await view.follower.show_past([states.PLANNED])
        view.ending.show_table([item.result for item in view.results()])
        if view.frontend.ask(None, f"Apply these plans ({run.digest})?", "Only 'yes' approves.").strip() != "yes":
            view.say("Not approved. The run waits on.")
            return 1
    await runs.decide(view.follower.execution, "approve")
    return await view.follow(owns_run=True, has_decided=True)


@_on_run()
async def resume(call: StackCall, runs: RunsClient, view: RunView) -> int:
    await _waiting(view, states.INTERRUPTED, "Nothing to resume")
    pending = {it.unit.name: list(it.findings["pending"]) for it in view.results() if it.findings}
    await runs.decide(
        view.follower.execution, "resume", acknowledged=_acknowledged(call.options.all("acknowledge"), pending)
    )
    return await view.follow(owns_run=True, has_decided=True)


def _acknowledged(given: Sequence[str], pending: dict[str, list[str]]) -> dict[str, list[str]]:
    """The addresses by unit. Only those that the user has been shown can be acknowledged."""
    known = [(unit, address) for unit, addresses in pending.items() for address in addresses]
    chosen: dict[str, list[str]] = {}
    for text in given:
        fits = [(unit, at) for unit, at in known if text in ("all", at, f"{unit}:{at}", f"{unit}:all")]
        if not fits and text != "all":
            hint = suggestion(text, (f"{unit}:{at}" for unit, at in known))
            raise usage_error(f'The run names no object "{text}" that may exist.{hint}')
        if fits[1:] and text == fits[0][1]:
            raise usage_error(f"Several units have {text}. Put the unit before it, as in {fits[0][0]}:{text}.")
        for unit, address in fits:
            chosen.setdefault(unit, []).append(address)
    return {unit: sorted(set(addresses)) for unit, addresses in chosen.items()}


async def _waiting(view: RunView, state: str, title: str) -> Run:
    if (run := await view.follower.look()).state != state:
        raise _not_now(title, run)
    return run


def _not_now(title: str, run: Run) -> DiagnosticError:
    return failure(title, f"The run {'has ended as' if run.has_ended else 'is'} {run.state}.")


async def _latest(runs: RunsClient, run_id: str) -> Run:
    return await Follower(runs, await runs.find(run_id), lambda *_: None).look()


def cancel(call: StackCall) -> int:
    """It needs no artifact, so a run can be stopped even if their store is out of reach."""

    async def work(runs: RunsClient) -> int:
        execution = await runs.find(call.options.arguments[0])
        if not await runs.cancel(execution.run.id):
            raise _not_now("Nothing to cancel", await _latest(runs, execution.run.id))
        if call.options.switch("detach"):
            return 0
        # A run that waits has nothing to stop, and no worker may be there to end it.
        if not execution.run.is_waiting or not (run := await _latest(runs, execution.run.id)).has_ended:
            call.view.console.err("Waiting for its units to stop.")
            run = await Follower(runs, execution, lambda *_: None).follow(has_decided=True)
            while run.is_waiting:
                run = await Follower(runs, await runs.find(run.id), lambda *_: None).follow(has_decided=True)
        call.view.text(f"The run has ended as {run.state}.")
        return 0

    if len(call.options.arguments) != 1:
        raise usage_error('Name one run, as "madang runs list" does.')
    return with_runs(call, work)
