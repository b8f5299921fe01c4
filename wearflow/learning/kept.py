"""Each type's learned models as the `models` topic has them, and the records that change which is in force.

A type's records take turns in a few places, which are the topic's keys. So the topic never grows past them.
"""

import base64
import zlib
from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from wearflow.errors import InputError
from wearflow.force.model import ForceModel, from_bytes, to_bytes
from wearflow.records.learning import KEPT_MODELS, LearnedModel, ModelRecord, model_message
from wearflow.records.message import MAX_MESSAGE_BYTES


class KeptModels:
    """Takes records in any order, and with repeats. Tools of no type go by the empty name."""

    def __init__(self, all_files: bool = False) -> None:
        """Without `all_files`, only the record in force keeps its file, which is large."""
        self._all_files = all_files
        self._places: dict[str, dict[int, ModelRecord]] = defaultdict(dict)

    @property
    def tool_types(self) -> list[str]:
        return sorted(self._places)

    def take(self, record: ModelRecord) -> bool:
        """Whether it is now in force, and was not before."""
        tool_type = record.tool_type or ""
        places, before = self._places[tool_type], self.in_force(tool_type)
        if record.place in places and record.rank <= places[record.place].rank:
            return False
        places[record.place] = record
        in_force = self.in_force(tool_type)
        for place, other in places.items():
            if other is not in_force and other.file and not self._all_files:
                places[place] = other.model_copy(update={"file": ""})
        return in_force is not before

    def in_force(self, tool_type: str) -> ModelRecord | None:
        return max(self._places.get(tool_type, {}).values(), key=lambda record: record.rank, default=None)

    def models(self, tool_type: str) -> list[LearnedModel]:
        """Newest first."""
        models = (record.model for record in self._places.get(tool_type, {}).values() if record.model)
        return sorted(models, key=lambda model: model.adopted, reverse=True)

    def find(self, tool_type: str, id: str) -> ModelRecord:
        """By the start of its id."""
        records = self._places.get(tool_type, {}).values()
        found = [record for record in records if record.model and id and record.model.id.startswith(id)]
        if len(found) != 1:
            many = "several models" if found else "no model"
            raise InputError(f"There {'are' if found else 'is'} {many} {id}; `wearflow models` lists them.")
        return found[0]

    def adoption(
        self,
        tool_type: str,
        model: ForceModel,
        told: LearnedModel,
        trained_on: Mapping[str, dict[str, int]],
    ) -> ModelRecord:
        """It takes the place of the model that has been out of force the longest."""
        places = self._places.get(tool_type, {})
        same = [place for place, record in places.items() if record.model and record.model.id == told.id]
        unused = [place for place in range(1, KEPT_MODELS + 1) if place not in places]
        oldest = sorted(filter(None, places), key=lambda place: places[place].rank)
        file = base64.b64encode(to_bytes(model))
        record = ModelRecord(
            **self._next(tool_type, told.adopted),
            place=[*same, *unused, *oldest][0],
            model=told,
            trained_on=dict(trained_on),
            file=file.decode(),
            file_crc32=zlib.crc32(file),
        )
        if (size := len(model_message(record).value)) > MAX_MESSAGE_BYTES:
            raise InputError(f"the model takes {size} bytes, and a message holds {MAX_MESSAGE_BYTES}")
        return record

    def choice(self, tool_type: str, of: ModelRecord | None, now: datetime, pinned: bool) -> ModelRecord:
        """Puts a kept model in force again, or none."""
        fields = {**self._next(tool_type, now), "pinned": pinned}
        return of.model_copy(update=fields) if of else ModelRecord(**fields, place=0)

    def before(self, tool_type: str) -> ModelRecord | None:
        """The model that was adopted before the one in force. None if that was the first."""
        in_force = self.in_force(tool_type)
        if not (in_force and in_force.model):
            raise InputError("No learned model is in force; name the one to go back to with --to.")
        earlier = (model for model in self.models(tool_type) if model.adopted < in_force.model.adopted)
        return next((self.find(tool_type, model.id) for model in earlier), None)

    def _next(self, tool_type: str, now: datetime) -> dict[str, Any]:
        in_force = self.in_force(tool_type)
        return {
            "tool_type": tool_type or None,
            "revision": in_force.revision + 1 if in_force else 1,
            "time": now,
        }


def model_in(record: ModelRecord | None) -> ForceModel | None:
    """Raises `ValueError` if the record's file cannot be opened. No code is run or imported for it."""
    if not (record and record.model):
        return None
    return from_bytes(base64.b64decode(record.file), f"the learned model {record.model.id}")
