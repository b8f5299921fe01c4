"""A note in a flow's state folder of the log that has its history.

A flow tells that from its snapshots. The note stops all other commands too, which would begin a second
history when the log is lost, or the `log` line is removed too early. Two cannot be merged.
"""

from contextlib import suppress
from pathlib import Path

from connectors.topics.errors import TopicsRefusal

_NOTE = "made-on-a-log"


def note_log(folder: Path, log_id: str) -> None:
    """`python -m bytewax.run` may have no such folder, and a full disk is the snapshot's to report."""
    with suppress(OSError):
        (folder / _NOTE).write_text(log_id, "ascii")


def forget_log(folder: Path) -> None:
    (folder / _NOTE).unlink(missing_ok=True)


def flows_of_other_logs(state: Path, log_id: str | None) -> list[str]:
    """A note that is being written is empty, and says nothing."""
    notes = sorted(state.glob(f"*/{_NOTE}"))
    return [note.parent.name for note in notes if note.read_text("ascii", "replace") not in ("", log_id)]


def made_on_a_log(flow: str) -> TopicsRefusal:
    return TopicsRefusal(
        f"the {flow} flow's state was made on a log, and the settings now name none. Put the `log` line "
        "back, and run `wearflow copy-log` to take the tools' history to Kafka; or, to begin anew, set "
        "another `state`"
    )
