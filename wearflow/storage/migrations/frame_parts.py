"""The parts of a tool's frames that have arrived so far."""

from wearflow.storage.migrations import Plain


def from_v1(stored: Plain) -> Plain:
    return {"open": stored["open"], "done": stored["done"]}
