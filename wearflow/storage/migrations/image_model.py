"""Image models. Version 1 held a description of each part, and its arrays by name beside it."""

from typing import Any

import numpy as np

from wearflow.storage.migrations import Plain

_LIMITS = ("bright", "shade", "clipped", "contrast", "detail", "sharpness", "grain")
_TREES = ("feature", "threshold", "leaf")
_NETWORK = ("median", "deviation", "first", "second", "last")
_STAGES, _FOLDS = 4, 3
_CONTOURS = {name: f"{name} of the region" for name in ("borchiz", "azibo", "zmeg")}
"""Version 1 described the region alone, and not the whole crop."""


def from_v1(stored: Plain) -> Plain:
    description, arrays = stored["description"], stored["arrays"]
    check = description["check"]
    return {
        "kind": stored["kind"],
        "method": description["method"],
        "check": {
            "sides_px": check["sides_px"],
            "limits": [[limit[name] for name in _LIMITS] for limit in check["limits"]],
        },
        "segmenter": _segmenter(description["segmenter"], arrays),
        "classifier": _classifier(description["classifier"], arrays) if "classifier" in description else None,
        "views": {"pattern": arrays["look"]},
        "width_error": None,
        "converted_id": stored["id"],
    }


def _segmenter(description: Plain, arrays: Plain) -> Plain:
    if "layout" in description:
        return description

    def member(stage: int, fold: int) -> list[Plain]:
        return [
            {name: arrays[f"segmenter/{name}_{stage}_{fold}"] for name in names}
            for names in (_TREES, _NETWORK)
        ]

    return description | {"stages": [[member(s, fold) for fold in range(_FOLDS)] for s in range(_STAGES)]}


def _classifier(description: Plain, arrays: Plain) -> Plain:
    def learner(index: int) -> dict[str, Any]:
        prefix = f"classifier/{index}."
        return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}

    method, classes = description["method"], description["classes"]
    if method == "default":
        # Two measures of shadows have been added since; they get no weight.
        old = learner(0)
        ordinal = old | {
            "low": np.r_[old["low"], 0.0, 0.0],
            "span": np.r_[old["span"], 1.0, 1.0],
            "weights": np.pad(old["weights"], ((0, 2), (0, 0))),
        }
        return {"classes": classes, "ordinal": ordinal, "alarm": description["alarm"]}
    reads = [_CONTOURS.get(method, method)]
    if method in ("early-fusion", "co-transduction", "late-fusion"):
        reads = [_CONTOURS["borchiz"], "shapefeat"]
    inputs = [[name] for name in reads] if method == "late-fusion" else [reads]
    learners = [
        {"reads": names, "machine": learner(at) | {"emphasis": np.ones_like(learner(at)["low"])}}
        for at, names in enumerate(inputs)
    ]
    return {"classes": classes, "learners": learners}
