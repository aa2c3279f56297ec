"""Planning with -generate-moves-out: write the moved blocks first, so that the plan has them."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from madang._base.diagnostics import DiagnosticError, Diagnostics, failure
from madang._base.records import replace
from madang._engine.plan.likely_moves.blocks import block_text
from madang._engine.plan.make_plan import make_plan
from madang._operations.generate_config import GENERATED_HEADER, add_generated_file, check_generated_name
from madang._operations.session import Session
from madang._plans.model import LikelyMoves, PlanMode, PlanOptions

_FLAG = "-generate-moves-out"


def write_moves(session: Session, options: PlanOptions, name: str) -> None:
    """Write the blocks for the plan's likely moves, if it has any. The session's next plan follows them."""
    context = session.configuration.context
    home = context.settings.unit.folder or context.folder
    path = home / name
    _check_request(options, name, path, context.folder / name)
    moves = _likely_moves(session, options)
    if not moves.blocks:
        context.notify(f"No object has plainly moved, so {name} was not written.")
        return
    text = GENERATED_HEADER + "".join(f"\n{block_text(*block)}" for block in moves.blocks)
    try:
        with open(path, "x", encoding="utf-8") as file:
            file.write(text)
    except OSError as problem:
        raise failure("Cannot write the moved blocks", f"{name} could not be written: {problem.strerror}.") from None
    wrote = f"Wrote {len(moves.blocks)} moved block{'s' * (len(moves.blocks) > 1)} to {name}."
    if path.parent.resolve() == home.resolve() and path.suffix in (".tf", ".tofu") and not path.name.startswith("."):
        context.notify(f"{wrote} Review the file before you apply.")
        add_generated_file(session, path.name, text)
    else:
        context.notify(f"{wrote} That file is not part of the root module, so this plan does not follow it.")


def _check_request(options: PlanOptions, name: str, *places: Path) -> None:
    # A unit's file would hide a file of that name in its module.
    if any(path.exists() or path.is_symlink() for path in places):
        raise failure("File exists", f"{_FLAG} writes only a new file, and {name} is there already.")
    check_generated_name(_FLAG, name, "moves.tf")
    if options.mode is not PlanMode.NORMAL or options.targets or options.excludes:
        detail = (
            f"{_FLAG} must see every delete and create to tell that a match is the only one. "
            "It cannot be used with -target, -exclude, -destroy, -refresh-only or -invoke."
        )
        raise failure("Invalid command line", detail)


def _likely_moves(session: Session, options: PlanOptions) -> LikelyMoves:
    """Plan in silence. The plan that follows reports the work again, with the errors that the moves do not mend."""
    runtime, moves = session.runtime, LikelyMoves()
    defer = options.defer or bool(session.configuration.context.settings.unit.unknown_inputs)
    request = session.plan_inputs(replace(options, defer=defer))
    quiet = replace(runtime.run, emit=lambda _: None, diagnostics=Diagnostics())
    with suppress(DiagnosticError):
        moves = runtime.wait(make_plan(quiet, request))[0].likely_moves
    # A provider that is configured already would not repeat what it has to say about its settings.
    runtime.wait(runtime.run.providers.start_afresh())
    return moves
