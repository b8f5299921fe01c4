"""What the topics have gathered, written as a force dataset."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from wearflow.errors import InputError
from wearflow.life.gathering import GatheredTool, gather, sound_features
from wearflow.life.inputs import LifeInput
from wearflow.recordings.recording import MIN_RATE_HZ
from wearflow.records.results import CutRecord
from wearflow.settings.catalogue import UNIDENTIFIED, LifeRules
from wearflow.tables.writing import write_table

_LABELS = ("tool", "cut", "operation", "part", "cutting_s")

Row = Mapping[str, str | float | None]


@dataclass(frozen=True)
class Exported:
    """How much was written, and what was left out, in words."""

    tools: int
    cuts: int
    readings: int
    remarks: tuple[str, ...]


def export_dataset(
    items: Iterable[LifeInput], out: Path, tool_type: str | None = None, rules: LifeRules | None = None
) -> Exported:
    """`items` may come in any order, and with repeats."""
    if out.exists() and any(out.iterdir()):
        raise InputError(f"{out} is not empty, and is left as it is; choose another folder")
    tools = _of_type([tool for tool in gather(items, rules or LifeRules()) if tool.cuts], tool_type)
    features = [_feature_row(tool.name, *cut) for tool in tools for cut in tool.cuts.items()]
    wear: list[Row] = [
        {"tool": tool.name, "cut": cut, "wear_um": um} for tool in tools for cut, um in tool.wear_um.items()
    ]
    out.mkdir(parents=True, exist_ok=True)
    _write(out / "features.csv", features)
    _write(out / "wear.csv", wear, ("tool", "cut", "wear_um"))
    if conditions := [row for tool in tools for row in _condition_rows(tool)]:
        _write(out / "conditions.csv", conditions)
    if retirements := [tool.retirement for tool in tools if tool.retirement]:
        rows: list[Row] = [{"tool": r.tool, "cut": round(r.cuts), "reason": r.reason} for r in retirements]
        _write(out / "retirements.csv", rows)
    setup, differing = _setup([cut for tool in tools for cut in tool.cuts.values()])
    if setup:
        (out / "dataset.toml").write_text(setup, "utf-8")
    remarks = [
        *(f"{tool.name}: {remark}" for tool in tools for remark in tool.remarks),
        *(f"The cuts differ in {key}, so dataset.toml leaves it out." for key in differing),
    ]
    return Exported(len(tools), len(features), len(wear), tuple(remarks))


def _of_type(tools: list[GatheredTool], tool_type: str | None) -> list[GatheredTool]:
    if tool_type is None:  # cuts that nothing has named are of any number of tools
        tools = [tool for tool in tools if tool.tool_type != UNIDENTIFIED] or tools
    types = {tool.tool_type for tool in tools}
    if tool_type is None and len(types) > 1:
        listed = ", ".join(map(repr, sorted(types)))
        raise InputError(
            f"a model serves one type of tool, and there are several: give --tool-type, one of {listed}"
        )
    if chosen := [tool for tool in tools if tool_type in (None, tool.tool_type)]:
        return chosen
    raise InputError("there are no such cuts yet; the force flow makes them")


def _feature_row(tool: str, number: int, cut: CutRecord) -> Row:
    labels = zip(_LABELS, (tool, number, cut.operation, cut.part, cut.cutting_s), strict=True)
    features = {name: x for name, x in sound_features(cut).items() if name not in _LABELS}
    return {**{name: value for name, value in labels if value is not None}, **features}


def _condition_rows(tool: GatheredTool) -> Iterator[Row]:
    """A row holds from its cut on, so only changes are written."""
    last: dict[str, float] = {}
    for number, cut in tool.cuts.items():
        conditions = {name: x for name, x in cut.conditions.items() if name not in _LABELS}
        if conditions and conditions != last:
            yield {"tool": tool.name, "cut": number, **(last := conditions)}


def _setup(cuts: Sequence[CutRecord]) -> tuple[str, list[str]]:
    """The text of dataset.toml, and the keys on which the cuts do not agree."""
    values: dict[str, set[object]] = {
        "sample_rate_hz": {
            float(f"{c.sample_rate_hz:.9g}") for c in cuts if (c.sample_rate_hz or 0) >= MIN_RATE_HZ
        },
        "zeroed": {cut.zeroed for cut in cuts if cut.zeroed is not None},
    }
    lines = [f"{key} = {json.dumps(*found)}" for key, found in values.items() if len(found) == 1]
    roles = {channel: role for cut in cuts for channel, role in cut.roles.items()}
    if roles:  # a JSON string is a TOML string too
        lines += [
            "",
            "[roles]",
            *(f'{json.dumps(name, ensure_ascii=False)} = "{roles[name]}"' for name in roles),
        ]
    return "".join(f"{line}\n" for line in lines), [key for key, found in values.items() if len(found) > 1]


def _write(path: Path, rows: Sequence[Row], first: Sequence[str] = ()) -> None:
    names = dict.fromkeys([*first, *(column for row in rows for column in row)])
    columns = [*(name for name in _LABELS if name in names), *(name for name in names if name not in _LABELS)]
    with path.open("w", newline="", encoding="utf-8-sig") as stream:
        write_table(stream, columns, rows)
