"""Which of a user's functions measure features of their own. See docs/python.md.

Importing a module runs it, so only a name that the user gave is ever imported: in a command, a call or the
settings. A model file or a dataset may say which functions it wants, and that imports nothing.
"""

import logging
import pkgutil
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wearflow.errors import InputError
from wearflow.force.channels import layout
from wearflow.tables.meanings import listing

FeatureFunction = Callable[[dict[str, NDArray[np.float64]], float], float | Mapping[str, float]]
"""Takes each channel's samples and the rate in Hz. Gives a number, or one for each of some channels."""
Given = str | FeatureFunction | Sequence[str | FeatureFunction]

OF_THE_DATASET = "dataset.toml"
"""In place of a function's name: the user's leave to import those that the dataset names."""
_REFERENCE = re.compile(r"\w+(\.\w+)*:\w+")
_FEATURE = re.compile(r"[^\W_]+(_[^\W_]+)*")

log = logging.getLogger("wearflow")


@dataclass(frozen=True)
class OwnFunctions:
    """Functions by `module:function`. Each one's own name ends the names of its features."""

    functions: Mapping[str, FeatureFunction] = field(default_factory=dict)
    live: bool = False
    """A function that fails then costs only its own feature. On files, it ends the run."""
    _logged: set[str] = field(default_factory=set, compare=False, repr=False)

    def __bool__(self) -> bool:
        return bool(self.functions)

    def behind(self, feature_names: Iterable[str]) -> tuple[str, ...]:
        return behind(self.functions, feature_names)

    def lacking(self, wanted: Iterable[str]) -> list[str]:
        """By the function's name alone, so that it may move from a notebook to a module."""
        here = set(map(feature_of, self.functions))
        return [reference for reference in wanted if feature_of(reference) not in here]

    def require(self, needed: Iterable[str]) -> None:
        """Refuses to serve a model that was trained on the features of functions that are not here."""
        if lacking := self.lacking(needed):
            where = "as own_features in the settings" if self.live else "with --own-features or own_features="
            raise InputError(
                f"the model reads the features of {listing(lacking)}; if you trust that code, name it {where}"
            )

    def failed(self, reference: str, cause: str, error: Exception | None = None) -> None:
        if not self.live:
            raise InputError(f"the feature function {reference} {cause}") from error
        if reference not in self._logged:  # once, as it may fail at every cut
            self._logged.add(reference)
            log.error("the feature function %s %s; such cuts lack its feature", reference, cause)


NONE = OwnFunctions()


def feature_of(reference: str) -> str:
    return reference.rpartition(":")[2]


def behind(references: Iterable[str], feature_names: Iterable[str]) -> tuple[str, ...]:
    """The functions that measure any of these features."""
    endings = {name.rpartition("__")[2] for name in feature_names}
    return tuple(reference for reference in references if feature_of(reference) in endings)


def load_functions(given: Given, of_dataset: Sequence[str] = (), live: bool = False) -> OwnFunctions:
    """Imports what the user has `given`. The dataset's functions count only after `OF_THE_DATASET`."""
    items = [given] if isinstance(given, str) or callable(given) else list(given)
    items = [one for item in items for one in (of_dataset if item == OF_THE_DATASET else [item])]
    functions = dict(_imported(item) if isinstance(item, str) else _named(item) for item in items)
    names = list(map(feature_of, functions))
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"two feature functions are named {name}; rename one")
        if not _FEATURE.fullmatch(name) or layout((f"channel__{name}",)).named:
            raise InputError(f"a feature cannot be named {name!r}; define the function under another name")
    own = OwnFunctions(functions, live)
    if left_out := own.lacking(of_dataset):
        log.warning(
            "dataset.toml asks for the features of %s, which are left out; if you trust that code, "
            "give --own-features %s",
            listing(left_out),
            OF_THE_DATASET,
        )
    return own


def import_named(reference: str) -> Any:
    """What `module:name` stands for. The module is an installed one, or else a file in the current folder."""
    if not _REFERENCE.fullmatch(reference):
        raise InputError(f"{reference[:200]!r} is not of the form module:name, such as mine:roughness")
    sys.path.append(here := str(Path.cwd()))
    try:
        return pkgutil.resolve_name(reference)
    except Exception as error:  # whatever the user's module raises
        raise InputError(f"{reference} cannot be imported: {type(error).__name__}: {error}") from error
    finally:
        del sys.path[-1 - sys.path[::-1].index(here)]


def _imported(reference: str) -> tuple[str, FeatureFunction]:
    if not callable(function := import_named(reference)):
        raise InputError(f"{reference} is no function")
    return reference, function


def _named(function: FeatureFunction) -> tuple[str, FeatureFunction]:
    if not callable(function) or not hasattr(function, "__name__"):
        raise InputError("give each feature as a function with a name, or as the text module:function")
    return f"{function.__module__}:{function.__name__}", function
