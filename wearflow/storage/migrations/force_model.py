"""Force models of earlier releases."""

from typing import Any

Plain = dict[str, Any]

_MODES = ("edges_um", "stay", "means", "covariances", "members", "exemplars", "bounds")


def from_v1(stored: Plain) -> Plain:
    description, arrays = stored["description"], stored["arrays"]
    convert = _default_from_v1 if description["method"] == "default" else _paper_from_v1
    return {
        "method": description["method"],
        "hmm": convert(description["hmm"], arrays),
        "life": description["life"],
        "converted_id": stored["id"],
    }


def _paper_from_v1(description: Plain, arrays: Plain) -> Plain:
    return {
        "settings": {"name": description["method"], **description["hyperparameters"]},
        "feature_names": description["feature_names"],
        "centres": arrays["centres"].tolist(),
        "scales": arrays["scales"].tolist(),
        "banks": [
            {part: arrays[f"bank{bank}_{part}"] for part in _MODES} for bank in range(description["banks"])
        ],
    }


def _default_from_v1(description: Plain, arrays: Plain) -> Plain:
    parts: dict[str, Plain] = {}
    for key, value in (description | arrays).items():
        part, _, field = key.partition("_")
        parts.setdefault(part, {})[field] = value
    return parts
