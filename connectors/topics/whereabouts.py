"""A note in a flow's state folder that its history is in a log.

A flow tells that from its snapshots. The note stops all other commands too, which would begin a second
history on Kafka when the `log` line is removed too early. Two cannot be merged.
"""

from pathlib import Path

from connectors.topics.errors import TopicsRefusal

_NOTE = "made-on-a-log"


def note_log(folder: Path) -> None:
    if folder.is_dir():  # `python -m bytewax.run` may keep no state
        (folder / _NOTE).touch()


def forget_log(folder: Path) -> None:
    (folder / _NOTE).unlink(missing_ok=True)


def require_no_log(state: Path) -> None:
    for note in state.glob(f"*/{_NOTE}"):
        raise made_on_a_log(note.parent.name)


def made_on_a_log(flow: str) -> TopicsRefusal:
    return TopicsRefusal(
        f"the {flow} flow's state was made on a log, and the settings now name none. Put the `log` line "
        "back, and run `wearflow copy-log` to take the tools' history to Kafka; or, to begin anew, set "
        "another `state`"
    )
