"""The flows that read the log: what it must keep for them, and whether their state fits it."""

from collections import defaultdict
from sqlite3 import Connection

from connectors.log.file import LogFile, now_ms
from connectors.topics import TopicsRefusal
from connectors.topics.position import Position

_GONE_MS = 70_000  # two of the longest snapshot intervals, and a margin


def note_reader(file: LogFile, flow: str, topic: str, needed: int, reached: int) -> None:
    with file.writing() as db:
        db.execute(
            """INSERT INTO readers VALUES (?, ?, ?, ?, ?) ON CONFLICT (flow, topic) DO UPDATE
            SET needed = excluded.needed, seen_ms = excluded.seen_ms,
                reached = max(reached, excluded.reached)""",
            [flow, topic, needed, reached, now_ms()],
        )


def first_needed(db: Connection, topic: str) -> int | None:
    """The first offset that a flow may yet read; None if no flow has ever read the topic."""
    return db.execute("SELECT min(needed) FROM readers WHERE topic = ?", [topic]).fetchone()[0]


def being_worked_off(file: LogFile, topic: str) -> bool:
    """Whether a running flow will soon let more of a raw topic go."""
    query = (
        "SELECT 1 FROM readers JOIN topics USING (topic) WHERE topic = ? AND needed < next AND seen_ms > ?"
    )
    return bool(file.ask(query, topic, now_ms() - _GONE_MS))


def inputs_by_flow(file: LogFile) -> dict[str, list[str]]:
    inputs = defaultdict(list)
    for flow, topic in file.ask("SELECT flow, topic FROM readers"):
        inputs[flow].append(topic)
    return inputs


def require_same_log(file: LogFile, flow: str, topic: str, position: Position) -> None:
    """State from elsewhere would skip messages, and carry on histories that this log does not have."""
    query = "SELECT total(reached) FROM readers WHERE flow = ? AND topic = ?"
    [[reached]] = file.ask(query, flow, topic)
    if not position.in_log:
        fault = "was made on Kafka, which has the tools' history. Remove `log` from the settings"
    elif position.topic_id != file.id:
        fault = f"was made on another log than {file.path}, and that has the tools' history. Put it back"
    elif position.offset > reached:
        fault = f"is newer than the log {file.path}, which must be an older copy. Put the newer one back"
    else:
        return
    raise TopicsRefusal(
        f"the {flow} flow's state {fault}; or, to count only what this log holds, "
        f"remove the folder `{flow}` from the state folder"
    )
