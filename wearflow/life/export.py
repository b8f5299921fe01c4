"""Cuts and readings, as the topics hold them, written as a force dataset."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean, median

from wearflow.errors import InputError
from wearflow.life.inputs import read_entry, to_entry
from wearflow.records.events import ToolEvent
from wearflow.records.results import CutRecord
from wearflow.storage.untyped_ledger import Entry, in_order
from wearflow.tables.writing import write_table


@dataclass
class _Tool:
    tool_type: str | None = None
    entries: dict[str, Entry] = field(default_factory=dict)
    features: dict[str, dict[str, float]] = field(default_factory=dict)
    conditions: dict[str, dict[str, float]] = field(default_factory=lambda: defaultdict(dict))


def export_dataset(
    items: Iterable[CutRecord | ToolEvent], out: Path, tool_type: str | None
) -> dict[str, int]:
    """Returns how many tools, cuts and readings it wrote."""
    if out.exists() and any(out.iterdir()):
        raise InputError(f"{out} is not empty, and is left as it is; choose another folder")
    tools = {name: tool for name, tool in _gather(items).items() if tool.features}
    types = {tool.tool_type or "" for tool in tools.values()}
    if tool_type is None and len(types) > 1:
        listed = ", ".join(map(repr, sorted(types)))
        raise InputError(
            f"a model serves one type of tool, and there are several: give --tool-type, one of {listed}"
        )
    tools = {name: tool for name, tool in tools.items() if tool_type in (None, tool.tool_type or "")}
    if not tools:
        raise InputError("there are no such cuts in Kafka yet; `wearflow run force` makes them")
    cuts, readings = [], []
    for name, tool in tools.items():
        cut, read_um = 0, defaultdict(list)
        for entry in in_order(tool.entries.values()):
            cut = entry.cut or cut
            if entry.id in tool.features:
                cuts.append({"tool": name, "cut": cut, **tool.features[entry.id]})
            elif not entry.cut and (entry.follows or cut):
                read_um[entry.follows or cut].append(read_entry(entry)[1]["vb_um"])
        readings += [{"tool": name, "cut": cut, "wear_um": fmean(values)} for cut, values in read_um.items()]
    usual = [
        {"tool": name, **{k: median(v.values()) for k, v in tool.conditions.items()}}
        for name, tool in tools.items()
    ]
    out.mkdir(parents=True, exist_ok=True)
    for file, rows, first in (
        ("features", cuts, []),
        ("wear", readings, ["tool", "cut", "wear_um"]),
        ("conditions", usual, []),
    ):
        columns = list(dict.fromkeys([*first, *(column for row in rows for column in row)]))
        if len(columns) > 1:
            with (out / f"{file}.csv").open("w", newline="", encoding="utf-8-sig") as stream:
                write_table(stream, columns, rows)
    return {"tools": len(tools), "cuts": len(cuts), "readings": len(readings)}


def _gather(items: Iterable[CutRecord | ToolEvent]) -> dict[str, _Tool]:
    tools: dict[str, _Tool] = defaultdict(_Tool)
    for item in items:
        tool, entry = tools[item.tool], to_entry(item)
        tool.tool_type = item.tool_type or tool.tool_type
        if isinstance(item, ToolEvent) and item.kind != "reading":
            continue
        if entry.revision >= tool.entries.get(entry.id, entry).revision:
            tool.entries[entry.id] = entry
        if isinstance(item, CutRecord) and item.features and not item.truncated:
            faulty = tuple(f"{channel}__" for channel in item.health.faulty_channels)
            tool.features[entry.id] = {
                k: v
                for k, v in item.features.items()
                if not k.startswith(faulty) and k not in ("tool", "cut")
            }
            for name, value in item.conditions.items():
                tool.conditions[name][entry.id] = value
    return tools
