"""Planning with -generate-config-out: write the missing resource blocks, then plan as if they had been there."""

from __future__ import annotations

from pathlib import Path

from madang._base.diagnostics import failure
from madang._base.records import replace
from madang._engine.plan.generate_config import generate_blocks
from madang._language.addresses import quote
from madang._operations.configuration import Configuration
from madang._operations.session import Session
from madang._plans.model import Plan, PlanMode, PlanOptions

GENERATED_HEADER = "# __generated__ by madang\n# Review these blocks, then move them to where they belong.\n"


def plan_generating(session: Session, options: PlanOptions, name: str) -> Plan:
    configuration, runtime = session.configuration, session.runtime
    context, path = configuration.context, configuration.context.folder / name
    if path.exists():
        raise failure("File exists", f"-generate-config-out writes only a new file, and {name} is there already.")
    check_generated_name("-generate-config-out", name, "generated.tf")
    if options.mode is not PlanMode.NORMAL:
        return session.plan(options)
    # The plan that follows reports all of this work again.
    quiet = replace(runtime.run, emit=lambda _: None)
    generated = runtime.wait(generate_blocks(quiet, session.plan_inputs(options)))
    if not generated:
        return session.plan(options)
    text = GENERATED_HEADER
    for block in generated.values():
        origin = f" from {quote(runtime.run.redactor.text(block.id))}" if block.id else ""
        text += f"\n# __generated__ by madang{origin}\n{block.resource}\n" + (block.locals and f"\n{block.locals}\n")
    with open(path, "x", encoding="utf-8") as file:
        file.write(text)
    context.notify(f"Wrote {len(generated)} resource blocks to {name}. Review them before you apply.")

    add_generated_file(session, name, text)
    plan = session.plan(options)
    changes = (
        replace(change, generated_config=generated[change.address.instance.resource].resource)
        if change.importing and not change.address.instance.module and change.address.instance.resource in generated
        else change
        for change in plan.changes
    )
    return replace(plan, changes=tuple(changes))


def check_generated_name(flag: str, name: str, example: str) -> None:
    """Refuse a name under which the blocks would break the configuration."""
    if name.endswith(".json") or f"_{Path(name).stem}".endswith("_override"):
        detail = f"{flag} writes neither JSON nor an override file. Give a name such as {example}."
        raise failure("Invalid command line", detail)


def add_generated_file(session: Session, name: str, text: str) -> None:
    """Let the session's next plan see one more file in the root module."""
    configuration = session.configuration
    sources = configuration.sources
    extended = replace(sources, files=sources.files | {".": sources.files["."] | {name: text}})
    session.configuration = Configuration.of_sources(
        configuration.context, extended, configuration.inputs, keys_of=configuration
    ).load_calls()
