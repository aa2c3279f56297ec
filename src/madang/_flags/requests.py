"""Turning a command's flags into its request, and its result into an exit status."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Final, TypeVar

from madang._base.booleans import parse_bool
from madang._base.diagnostics import failure
from madang._base.records import replace
from madang._flags.parsing import Options, usage_error
from madang._language.config.deprecations import Deprecations
from madang._language.config.inputs import Assignment, InputSource, VariableFile
from madang._language.eval.address_syntax import AddressError, parse_instance, parse_target
from madang._language.eval.target_patterns import parse_selector
from madang._language.hcl.files import read_source
from madang._operations.requests import (
    DEFAULT_TEST_DIRECTORY,
    ApplyRequest,
    BackendOptions,
    InitRequest,
    Locking,
    OperationSettings,
    PlanRequest,
    RefreshRequest,
    Request,
)
from madang._operations.results import Result
from madang._plans.model import PlanMode, PlanOptions
from madang._state.backends.context import StatePaths

T = TypeVar("T")

CHANGES_PRESENT: Final = 2


def settings_with(options: Options, base: OperationSettings) -> OperationSettings:
    """`base` with what the flags of any command say."""
    if options.all("policies"):
        detail = "madang does not have Terraform Policy. Its own policies are in Python, and given with -policy."
        raise failure("Unsupported flag", detail)
    level = options.text("deprecation") or Deprecations.ALL
    if level not in list(Deprecations):
        raise usage_error(f"-deprecation takes one of {', '.join(Deprecations)}.")
    policies = base.policies and replace(
        base.policies,
        paths=(*options.all("policy"), *base.policies.paths),
        overrides=base.policies.overrides.union(options.all("override-policy")),
    )
    return replace(
        base,
        input_sources=(
            *base.input_sources,
            *(_input_source(name, text) for name, text in options.given if name in ("var", "var-file")),
        ),
        locking=Locking(options.switch("lock", True), options.seconds("lock-timeout")),
        state_paths=StatePaths(*map(options.path, ("state", "state-out", "backup"))),
        parallelism=options.count("parallelism", base.parallelism),
        policies=policies,
        deprecations=Deprecations(level),
        shows_timings=options.switch("timings"),
    )


def request_for(command: str, options: Options, settings: OperationSettings) -> Request:
    """The request that a command line stands for. `command` is one of those in `tables.SYNTAX`."""
    if command == "init":
        return _init_request(options, settings)
    modes = {"destroy": PlanMode.DESTROY, "refresh": PlanMode.REFRESH_ONLY}
    chosen = _plan_options(options, settings.folder, modes.get(command, PlanMode.NORMAL))
    if command == "plan":
        return PlanRequest(
            settings=settings,
            options=chosen,
            out=options.text("out"),
            generate_config_out=options.text("generate-config-out"),
            generate_moves_out=options.text("generate-moves-out"),
        )
    if command == "refresh":
        return RefreshRequest(settings=settings, options=chosen)
    if options.switch("json") and not options.switch("auto-approve") and (chosen.defer or not options.arguments):
        raise usage_error("With -json nobody can be asked, so give a saved plan or -auto-approve.")
    acknowledged = (None if text == "all" else parse_address(parse_target, text) for text in options.all("acknowledge"))
    saved = next(iter(options.arguments), None)
    return ApplyRequest(
        settings=settings,
        options=chosen,
        saved=saved,
        acknowledged=tuple(acknowledged),
        suppress_forget_errors=options.switch("suppress-forget-errors"),
    )


def exit_status(options: Options, result: Result) -> int:
    if not result.succeeded:
        return 1
    has_changes = options.switch("detailed-exitcode") and result.planned and result.planned.plan.has_changes
    return CHANGES_PRESENT if has_changes else 0


def is_input_off(environment: Mapping[str, str]) -> bool:
    return parse_bool(environment.get("TF_INPUT", "")) is False


def tests_folder(options: Options) -> str:
    return options.text("test-directory") or DEFAULT_TEST_DIRECTORY


def parse_address(parse: Callable[[str], T], text: str) -> T:
    try:
        return parse(text)
    except AddressError as problem:
        quoting = (
            " A shell removes the quotes around a key, unless the whole is in single quotes." if "[" in text else ""
        )
        raise usage_error(f'"{text}" is not a valid address. {problem}{quoting}') from None


def _input_source(flag: str, text: str) -> InputSource:
    if flag == "var-file":
        return VariableFile(text)
    name, has_value, value = text.partition("=")
    if not has_value or name != name.strip():
        raise usage_error("-var takes NAME=VALUE, with no space before the equals sign.")
    return Assignment(name, value)


def _init_request(options: Options, settings: OperationSettings) -> InitRequest:
    if options.text("lockfile") not in (None, "", "readonly"):
        raise usage_error('The only mode of -lockfile is "readonly".')
    backend = BackendOptions(
        tuple(options.all("backend-config")), *map(options.switch, ("reconfigure", "migrate-state", "force-copy"))
    )
    return InitRequest(
        settings=settings,
        backend=backend if options.switch("backend") else None,
        from_module=options.text("from-module"),
        get_modules=options.switch("get"),
        upgrade=options.switch("upgrade"),
        plugin_dirs=tuple(options.all("plugin-dir")),
        readonly_lock=bool(options.text("lockfile")),
        test_directory=tests_folder(options),
    )


def _plan_options(options: Options, folder: Path, mode: PlanMode) -> PlanOptions:
    modes = [PlanMode(name) for name in ("destroy", "refresh-only") if options.switch(name)]
    modes += [] if mode is PlanMode.NORMAL else [mode]
    targets, excludes = (
        tuple(parse_address(parse_selector, text) for text in _listed(options, folder, name))
        for name in ("target", "exclude")
    )
    replace = tuple(parse_address(parse_instance, text) for text in options.all("replace"))
    if len(modes) > 1:
        raise usage_error("Choose one of destroying and refreshing only, and say it once.")
    chosen = PlanOptions(
        modes[0] if modes else mode,
        options.switch("refresh", True),
        targets,
        excludes,
        replace,
        options.switch("converge"),
        minimal_refresh=options.switch("minimal-refresh"),
    )
    if invoked := options.all("invoke"):
        if invoked[1:] or chosen.mode is PlanMode.DESTROY:
            raise usage_error("-invoke names one action, and cannot be used in destroying.")
        chosen = chosen.invoking(parse_address(parse_target, invoked[0]))
    if chosen.conflict:
        raise usage_error(chosen.conflict)
    return chosen


def _listed(options: Options, folder: Path, flag: str) -> Iterator[str]:
    yield from options.all(flag)
    for name in options.all(f"{flag}-file"):
        lines = [line.strip() for line in read_source(folder / name, name).text.splitlines()]
        addresses = [line for line in lines if line and not line.startswith("#")]
        if flag == "target" and not addresses:
            raise usage_error(f"{name} lists no address, and with no target the plan would cover everything.")
        yield from addresses
