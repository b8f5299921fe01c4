"""`wearflow learn`, and the commands for the models that it has learned."""

from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from wearflow_app.commands import options

if TYPE_CHECKING:
    from connectors.topics import Topics
    from wearflow.learning.kept import KeptModels
    from wearflow.records.learning import ModelRecord

_tool_type = click.argument("tool_type", metavar="[TYPE]", required=False)


@click.command(epilog=options.example("wearflow learn"))
@options.seconds
@options.metrics_port
@options.config
def learn(seconds: float | None, metrics_port: int | None, config: Path | None) -> None:
    """Fit each tool type's model as its tools are measured and retired, and put it in force if it is better.

    `wearflow up` runs it for you. A plant needs one, on any host.
    """
    from wearflow_app.service.process import start_logging, stop_event

    stop = stop_event(seconds)

    from wearflow.settings import load_settings
    from wearflow_app.learning.service import run_learning

    start_logging()
    settings = load_settings(config)
    run_learning(settings.model_copy(update={"metrics_port": metrics_port or settings.metrics_port}), stop)


@click.group(
    invoke_without_command=True,
    epilog=options.example(
        "wearflow models", "wearflow models back ball6", "wearflow models save ball6 --out ball6.model"
    ),
)
@options.config
@options.as_json
@click.pass_context
def models(ctx: click.Context, config: Path | None, as_json: bool) -> None:
    """List what each tool type has learned and needs next, and its models.

    In the commands below, TYPE may be left out while only one has models. "" is the tools of no type.
    """
    if ctx.invoked_subcommand:
        ctx.default_map = {ctx.invoked_subcommand: {"config": config, "as_json": as_json}}
        return

    from connectors.topics import open_topics
    from wearflow.learning.kept import KeptModels
    from wearflow.records.learning import ModelRecord, TypeRecord
    from wearflow.settings import load_settings
    from wearflow_app.terminal import model_tables, output

    topics, kept = open_topics(load_settings(config)), KeptModels()
    for record in topics.read_records("models", ModelRecord):
        kept.take(record)
    types = sorted(topics.read_records("types", TypeRecord), key=lambda record: record.time)
    listing = model_tables.Listing({record.tool_type or "": record for record in types}, kept)
    output.show(as_json, listing, model_tables.lines, model_tables.print_listing)


@models.command(epilog=options.example("wearflow models back ball6", "wearflow models back ball6 --to 9f3c"))
@_tool_type
@click.option(
    "--to", metavar="ID", help="A kept model's id or its start, or none.  [default: the one before]"
)
@options.config
@options.as_json
def back(tool_type: str | None, to: str | None, config: Path | None, as_json: bool) -> None:
    """Go back to an earlier model, or to none. It stays in force until `wearflow models resume`."""
    topics, kept, name = _kept(config, tool_type)
    chosen = kept.before(name) if to is None else None if to == "none" else kept.find(name, to)
    then = "There was no earlier one. " if to is None and not chosen else ""
    then += "No new one takes over until `wearflow models resume`."
    _choose(topics, kept.choice(name, chosen, datetime.now(UTC), pinned=True), as_json, then)


@models.command(epilog=options.example("wearflow models resume ball6"))
@_tool_type
@options.config
@options.as_json
def resume(tool_type: str | None, config: Path | None, as_json: bool) -> None:
    """Let a new model take over again, after going back. That may be the one that you left."""
    topics, kept, name = _kept(config, tool_type)
    record = kept.choice(name, kept.in_force(name), datetime.now(UTC), pinned=False)
    _choose(topics, record, as_json, "A better one may take over.")


@models.command(epilog=options.example("wearflow models save ball6 --out ball6.model"))
@_tool_type
@click.option("--out", required=True, type=options.NEW_FILE, help="The model file to write.")
@click.option("--id", help="A kept model's id or its start.  [default: the one in force]")
@options.config
@options.as_json
def save(tool_type: str | None, out: Path, id: str | None, config: Path | None, as_json: bool) -> None:
    """Write a learned model as a file, for `wearflow replay --model`, Python or the settings."""
    from wearflow.learning.kept import model_in
    from wearflow_app.terminal import output

    _, kept, name = _kept(config, tool_type, to_change=False)
    if not (model := model_in(kept.in_force(name) if id is None else kept.find(name, id))):
        raise click.ClickException("No learned model is in force; name a kept one with --id.")
    model.save(out)
    output.report(as_json, {"model": str(out), "id": model.id}, f"Wrote {out}: the model {model.id}.")


def _kept(
    config: Path | None, name: str | None, to_change: bool = True
) -> tuple["Topics", "KeptModels", str]:
    """One type's models with their files, and the name of that type."""
    from connectors.topics import open_topics
    from wearflow.errors import InputError
    from wearflow.learning.kept import KeptModels
    from wearflow.records.learning import ModelRecord
    from wearflow.settings import load_settings
    from wearflow.settings.catalogue import load_models

    settings = load_settings(config)
    topics, kept, names = open_topics(settings), KeptModels(all_files=True), set()
    for record in topics.read_records("models", ModelRecord):
        names.add(record.tool_type or "")
        if name == (record.tool_type or "") or (name is None and len(names) == 1):
            kept.take(record)
    if not names:
        raise InputError("No model has been learned yet; `wearflow models` says what each type needs.")
    if name is None and len(names) == 1:
        (name,) = names
    if name not in names or name is None:
        raise InputError(f"Name a tool type that has models: {', '.join(map(repr, sorted(names)))}.")
    if to_change and (file := load_models(settings, "force", str).pick(name)):
        raise InputError(f"The settings name {file} for these tools, and that stays in force.")
    return topics, kept, name


def _choose(topics: "Topics", record: "ModelRecord", as_json: bool, then: str) -> None:
    from wearflow.records.learning import model_message
    from wearflow_app.terminal import model_tables, output

    topics.send("models", model_message(record))
    id = record.model.id if record.model else None
    has = f"the model {id}" if id else "no model"
    line = {"tool_type": record.tool_type, "id": id, "pinned": record.pinned}
    output.report(as_json, line, f"{model_tables.title(record.tool_type)}: {has} is in force. {then}")
