"""What each tool type has learned, for `wearflow models`."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from rich.console import Console

from wearflow.learning.kept import KeptModels
from wearflow.life.entries import local_time
from wearflow.records.learning import TypeRecord
from wearflow_app.terminal.tables import cell, make_table, plain


class Listing(NamedTuple):
    """The models come from their own topic, so they are right even while no learner runs."""

    types: Mapping[str, TypeRecord]
    kept: KeptModels

    @property
    def names(self) -> list[str]:
        return sorted({*self.types, *self.kept.tool_types})

    def words(self, name: str) -> str:
        """What the learner last said, unless another model has been put in force since."""
        if not (told := self.types.get(name)):
            return "`wearflow learn` has not looked at it yet."
        record, has = self.kept.in_force(name), f"{told.has} (As of {local_time(told.time)}.)"
        if record and told.basis != "named" and (record.model, record.pinned) != (told.model, told.pinned):
            return f"{has}\nIts model has changed since, and `wearflow learn` has yet to look at it again."
        return f"{has}\n{told.quality}\nNext: {told.needs}"

    def standing(self, name: str, id: str) -> str:
        record, told = self.kept.in_force(name), self.types.get(name)
        if not (record and record.model and record.model.id == id) or (told and told.basis == "named"):
            return "kept"
        return "pinned" if record.pinned else "in force"


def title(tool_type: str | None) -> str:
    return f"Tool type {tool_type}" if tool_type else "Tools of no type"


def lines(listing: Listing) -> Iterator[dict[str, Any]]:
    for name in listing.names:
        if told := listing.types.get(name):
            yield {"kind": "type", **told.model_dump(mode="json", exclude={"model", "earlier"})}
        for model in listing.kept.models(name):
            standing = listing.standing(name, model.id)
            yield {
                "kind": "model",
                "tool_type": name or None,
                "standing": standing,
                **model.model_dump(mode="json"),
            }


def print_listing(console: Console, listing: Listing) -> None:
    if not listing.names:
        console.print("Nothing has been gathered yet. `wearflow up` or `wearflow learn` does that.")
    for name in listing.names:
        console.print(plain(title(name), "bold"))
        console.print(plain(listing.words(name)))
        numbers = ["tools", "error\nµm", "counter\nµm", "limit\nµm"]
        table = make_table("", ["model", "adopted", ""], numbers)
        for model in listing.kept.models(name):
            score = model.score
            words = plain(model.id[:8]), local_time(model.adopted), listing.standing(name, model.id)
            values = score.tools, score.error_um, score.counter_error_um, model.limit_um
            table.add_row(*words, *(cell(value, ".0f") for value in values))
        console.print(table if table.row_count else "")
