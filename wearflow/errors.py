"""The one error that users are meant to read."""

from pydantic import ValidationError


class InputError(ValueError):
    """Bad input. The message names the file, the place and the cause, and needs no traceback."""


def explain(error: Exception) -> str:
    """An error in one line. It leaves out the values that pydantic echoes, which may be huge or secret."""
    if not isinstance(error, ValidationError):
        return str(error)
    faults = [(".".join(map(str, fault["loc"])), fault["msg"]) for fault in error.errors()[:5]]
    lines = (f"{place}: {cause}" if place else cause for place, cause in faults)
    return "; ".join(line.replace("Value error, ", "") for line in lines)
