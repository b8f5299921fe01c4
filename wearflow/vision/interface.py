"""What the image methods learn from, take and give."""

from typing import Any

from numpy.typing import NDArray

from wearflow.errors import InputError

Parts = tuple[dict[str, Any], dict[str, NDArray[Any]]]
"""A fitted method as a model file holds it: a JSON description, and arrays."""


class UnusablePhoto(InputError):
    """The photo was read but cannot be judged. It gets no result, never zero wear."""
