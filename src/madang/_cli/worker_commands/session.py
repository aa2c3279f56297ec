"""A command's connection to the runs, and showing one run on the terminal as a local run is shown."""

from __future__ import annotations

import asyncio
import shlex
import signal
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Final

from temporalio.service import RPCError

from madang._base.diagnostics import error
from madang._cli.run_ending import RunEnding
from madang._cli.run_flags import folder_of
from madang._cli.stack_call import StackCall
from madang._cli.unit_frontend import UnitFrontend
from madang._cli.worker_cluster import cluster_of
from madang._cli.worker_flags import CLUSTER
from madang._stacks.run.frontend import OutputKind
from madang._stacks.run.results import exit_status
from madang._stacks.unit_names import place_of
from madang._workers import run_state as states
from madang._workers.client.following import Follower
from madang._workers.client.results import RemoteResult, interruption_report, results_of, write_plans
from madang._workers.client.runs import Execution, RunsClient
from madang._workers.connection import refusal
from madang._workers.run_state import Run

AWAITS_APPROVAL: Final = 3  # an exit status


def with_runs(call: StackCall, work: Callable[[RunsClient], Awaitable[int]]) -> int:
    async def connected() -> int:
        return await work(
            await RunsClient.connect(cluster_of(call), call.folder, call.environment, call.view.console.err)
        )

    try:
        return asyncio.run(connected())
    except RPCError as problem:
        raise refusal(problem) from None


class RunView:
    def __init__(self, call: StackCall, runs: RunsClient, execution: Execution) -> None:
        self._call, self._runs = call, runs
        self._spec = spec = runs.spec(execution.run)
        self.follower = Follower(runs, execution, self._show_entry)
        self.frontend = UnitFrontend(
            terminal=call.view.console,
            environment=call.environment,
            redactor=call.view.redactor,
            root=call.folder,
            **spec.display,
        )
        in_tree, has_planned_outputs = spec.settings["in_tree"], spec.settings["planned_outputs"]
        self.ending = RunEnding(
            call, self.frontend, spec.words["run"], in_tree, spec.is_whole_tree, has_planned_outputs
        )

    @property
    def run(self) -> Run:
        return self.follower.run

    def _show_entry(self, unit: str, entry: Sequence[Any]) -> None:
        kind, console = entry[0], self._call.view.console
        if kind in ("out", "err"):
            (console.out if kind == "out" else console.err)(entry[1], "")
        elif kind == "note":
            self.frontend.show(self._call.folder / unit, entry[1], OutputKind.ERR)

    def say(self, text: str) -> None:
        self.frontend.show(None, text, OutputKind.ERR)

    def command(self, name: str, *more: str) -> str:
        """A command on this run, with the flags that lead to it. The run itself knows its artifacts."""
        given = ((flag.name, self._call.options.text(flag.name)) for flag in CLUSTER if flag.name != "artifacts")
        flags = (word for flag, text in given if text for word in (f"--{flag}", text))
        return "  " + shlex.join(["madang", "runs", name, self.run.id, *more, *flags])

    def results(self) -> list[RemoteResult]:
        return results_of(self.run, self._spec, self._runs.artifacts(self.run), self._call.folder)

    async def follow(self, *, owns_run: bool, has_decided: bool = False) -> int:
        """Follow the run, and give its exit status. If `owns_run`, the first Ctrl-C cancels it."""
        if self._call.options.switch("detach"):
            self.say(f"To follow it:\n{self.command('attach')}")
            return 0
        signals: asyncio.Queue[int] = asyncio.Queue()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) is not signal.SIG_IGN:
                asyncio.get_running_loop().add_signal_handler(number, signals.put_nowait, number)
        following = asyncio.create_task(self.follower.follow(has_decided=has_decided))
        cancelling = None
        while True:
            await asyncio.wait(
                [following, received := asyncio.create_task(signals.get())], return_when=asyncio.FIRST_COMPLETED
            )
            if following.done():
                following.result()
                if cancelling and self.run.is_waiting:
                    following = asyncio.create_task(self.follower.follow(has_decided=True))
                    received.cancel()
                    continue
                return self.conclude()
            if not owns_run or cancelling or received.result() != signal.SIGINT:
                state = "is stopping" if cancelling and cancelling.done() else "goes on"
                self.say(f"The run {state} without this client. To follow it:\n{self.command('attach')}")
                return 1
            self.say("Cancelling the run: its units stop in good order. Another Ctrl-C leaves them to it.")
            cancelling = asyncio.create_task(self._runs.cancel(self.run.id))

    def conclude(self) -> int:
        call, run, found = self._call, self.run, self.results()
        results = [item.result for item in found]
        if run.command == "plan":
            out_dir, json_dir = (folder_of(call.options, flag, call.folder) for flag in ("out-dir", "json-out-dir"))
            write_plans(found, self._runs.artifacts(run), out_dir if self._spec.saves_plans else None, json_dir)
        self.ending.show_warnings(results)
        self.show_problems(found)
        self.ending.show_results(results)
        self.ending.write_reports(results)
        self.show_next_step()
        if run.state == states.AWAITING_APPROVAL:
            return AWAITS_APPROVAL
        return exit_status(results) or int(run.state != states.SUCCEEDED)

    def show_problems(self, found: Sequence[RemoteResult]) -> None:
        for item in found:
            interruption = [interruption_report(item)] if item.unit.status == states.INTERRUPTED else []
            self.frontend.report(place_of(item.result.config), [*item.unshown, *interruption])

    def show_next_step(self) -> None:
        run = self.run
        if run.state == states.AWAITING_APPROVAL:
            self.say(f"\nThese plans wait for approval. To apply them:\n{self.command('approve', run.digest)}")
            self.say(f"To discard them:\n{self.command('cancel')}")
        elif run.state == states.INTERRUPTED:
            self.say(
                f"\nThe run is interrupted. Once those workers have stopped, go on with:\n{self.command('resume')}"
            )
            self.say(f"That releases their locks. To give the run up:\n{self.command('cancel')}")
        elif run.state == states.EXPIRED:
            self.frontend.report(None, [error("The run has expired", "Nobody decided on it within its --keep-days.")])
        elif run.state == states.CANCELLED:
            self.say(f"The run was {next((it for it in run.decisions if it.startswith('cancelled')), 'cancelled')}.")
