"""Image models. Version 1 held a description of each part, and its arrays by name beside it."""

from typing import Any

from wearflow.storage.migrations import Plain

_LIMITS = ("bright", "shade", "clipped", "contrast", "detail", "sharpness", "grain")
_TREES = ("feature", "threshold", "leaf")
_NETWORK = ("median", "deviation", "first", "second", "last")
_STAGES, _FOLDS = 4, 3
_FUSED = ["borchiz", "shapefeat"]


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
        "look": arrays["look"],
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
        return {"classes": classes, "ordinal": learner(0), "alarm": description["alarm"]}
    inputs = {
        "late-fusion": [[name] for name in _FUSED],
        "early-fusion": [_FUSED],
        "co-transduction": [_FUSED],
    }
    learners = [
        {"reads": reads, "machine": learner(at)} for at, reads in enumerate(inputs.get(method, [[method]]))
    ]
    return {"classes": classes, "learners": learners}
