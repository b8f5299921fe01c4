"""Following the `models` topic, so that a running force flow takes up a learned model with no restart."""

import logging
import threading
from contextlib import closing
from functools import partial

from connectors.threads import start_restarting
from connectors.topics import STOPPING, Topics
from connectors.topics.interface import accepted
from wearflow import metrics
from wearflow.errors import explain
from wearflow.force.model import ForceModel
from wearflow.learning.kept import KeptModels, model_in
from wearflow.records.learning import ModelRecord
from wearflow.settings.catalogue import ByToolType

_LOOK_S = 0.5
_STALLED_S = 120.0

log = logging.getLogger("wearflow")


class ModelFollower:
    """The models that the topic holds, kept up to date by `poll`."""

    def __init__(self, topics: Topics) -> None:
        self.kept, self.follower = KeptModels(), topics.follower(["models"])
        self._restarts = 0

    def close(self) -> None:
        self.follower.close()

    def poll(self) -> set[str]:
        """The types for which another record is now in force."""
        messages, changed = self.follower.poll_messages(), set()
        if self.follower.restarts > self._restarts:  # the topic was deleted, and revisions begin again
            changed.update(self.kept.tool_types)
            self.kept, self._restarts = KeptModels(), self.follower.restarts
        for _, message in messages:
            if (record := accepted(message, ModelRecord)) is None:
                log.error("a damaged message on the topic `models` is passed over (key %.200r)", message.key)
            elif self.kept.take(record):
                changed.add(record.tool_type or "")
        return changed


def with_learned(
    named: ByToolType[ForceModel], topics: Topics, stop: threading.Event = STOPPING
) -> ByToolType[ForceModel]:
    """The settings' models and, for other types, the learned ones. These change until `stop` is set.

    It returns once the topic is read, so that a flow never begins or recovers without its models.
    """
    if named.fallback:
        return named
    topics.require_answer()
    served, ready = ByToolType(None, named.by_type), threading.Event()
    start_restarting("models", partial(_serve, named, served, topics, ready, stop), stop)
    while not (ready.wait(0.05) or stop.is_set()):
        pass
    return served


def _serve(
    named: ByToolType[ForceModel],
    served: ByToolType[ForceModel],
    topics: Topics,
    ready: threading.Event,
    stop: threading.Event,
) -> None:
    changed: set[str] = set()
    with closing(ModelFollower(topics)) as models:
        while not stop.is_set():
            changed |= models.poll()
            metrics.mark_up("models", _STALLED_S)
            if models.follower.denied and not ready.is_set():
                log.error("no learned model is used: %s", models.follower.denied["models"])
            elif not models.follower.caught_up:  # so that of a type's models only the last is opened
                continue
            for name in changed - named.by_type.keys():
                _put_in_force(name, models.kept.in_force(name), served)
            ready.set()
            changed = set()
            stop.wait(_LOOK_S)


def _put_in_force(name: str, record: ModelRecord | None, served: ByToolType[ForceModel]) -> None:
    try:
        model = model_in(record)
    except ValueError as error:
        log.error("the tool type %r keeps the model that it has: %s", name, explain(error))
        return
    others = {other: its for other, its in served.by_type.items() if other != name}
    served.by_type = others | {name: model} if model else others
    log.info("the tool type %r now has %s", name, f"the learned model {model.id}" if model else "no model")
