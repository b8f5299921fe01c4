"""The work of `wearflow copy-log`.

The flows keep their state, and only its places in the topics are moved. So no tool counts from new, no
reference is learned again, and no alert is raised twice.
"""

from collections import defaultdict
from contextlib import ExitStack, closing
from pathlib import Path

from connectors.log.copying import LogCopy
from connectors.log.file import LogFile, exists
from connectors.log.readers import inputs_by_flow, require_same_log
from connectors.topics.position import Position
from connectors.topics.saved_positions import first_positions, set_positions
from connectors.topics.whereabouts import forget_log
from wearflow.errors import InputError
from wearflow.settings import Settings
from wearflow_app.service.runner import state_folder
from wearflow_app.terminal import output


def copy_log(settings: Settings, state: Path) -> int:
    """Returns how many messages this run copied."""
    if not settings.log:
        raise InputError("the settings name no log; keep the `log` line until the copy is made")
    if not exists(settings.log):
        raise InputError(f"there is no log {settings.log}")
    with ExitStack() as held:
        file = held.enter_context(closing(LogFile(settings.log)))
        stood: dict[str, dict[str, Position]] = {}
        stops = defaultdict[str, set[int]](set)
        for flow, topics in inputs_by_flow(file).items():
            folder = held.enter_context(state_folder(state, flow))  # it refuses while the flow runs
            if not (saved := first_positions(folder, flow, topics)):
                output.say(f"{folder} holds no state, so the {flow} flow will read Kafka from the beginning.")
            # Those that an earlier run has moved are left as they are.
            stood[flow] = {topic: position for topic, position in saved.items() if position.in_log}
            for topic, position in stood[flow].items():
                require_same_log(file, flow, topic, position)
                stops[topic].add(position.offset)
        copy, copied = held.enter_context(closing(LogCopy(file, settings.kafka))), 0
        with output.progress(f"Copying {settings.log.name}") as bar:
            for count in copy.run(stops):
                copied += count
                bar.advance(count)
        for flow, positions in stood.items():
            if moved := {topic: copy.positions(topic, p.offset) for topic, p in positions.items()}:
                set_positions(state / flow, flow, moved)
            forget_log(state / flow)
    return copied
