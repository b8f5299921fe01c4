"""Force models of earlier releases."""

from typing import Any

import numpy as np

Plain = dict[str, Any]

_MODES = ("edges_um", "stay", "means", "covariances", "members", "exemplars", "bounds")
_INDEX_VALUES = ("names", "start_um", "offset_um", "head_start", "noise_um")
_INDEX_ARRAYS = ("weight", "um_per_unit", "usual", "expected_um")
_V1_TUNING = {
    "headroom": 1.5,
    "burstiness": 6.0,
    "looks_a_life": 40.0,
    "hindsight_lives": 0.5,
    "tail": 4.0,
    "familiar_level": 0.2,
    "error_floor": 0.13 / 0.8,
}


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
    """It had the health index alone, no trees and no wear law, and it counted cuts."""
    top_um, clock, rates = float(arrays["chains_grid_um"][-1]), arrays["chains_clock"], arrays["chains_rates"]
    work = np.linspace(0.0, 1.0, 513) ** 2 * 4 * clock[-1]

    def curve_um(name: str, at: Any, overrun: float) -> Any:
        knots_um = arrays[name]
        return np.interp(at, clock, knots_um) + overrun * knots_um[-1] * np.maximum(at / clock[-1] - 1, 0)

    counter_um = curve_um("chains_counter_um", work, 0.25)
    index = {
        **{name: description[f"index_{name}"] for name in _INDEX_VALUES},
        **{name: arrays[f"index_{name}"] for name in _INDEX_ARRAYS},
        "gains": arrays["index_gains"] * [1.5, 1 / 1.5],
        "top_um": top_um,
    }
    return {
        "tuning": {**_V1_TUNING, "states": len(arrays["chains_grid_um"])},
        "reference_cuts": description["index_first_cuts"],
        "cut_s": None,
        "smoothing": 1.0,
        "pace": {
            "names": description["pace_names"],
            **{name: arrays[f"pace_{name}"] for name in ("low", "usual", "high", "slope")},
        },
        "chains": {
            "top_um": top_um,
            "life": float(clock[-1] / np.median(rates)),
            "longest_life": float(clock[-1]),
            "work": work,
            "wear_um": np.c_[counter_um, counter_um, curve_um("chains_shape_um", np.outer(work, rates), 1.0)],
            "log_prior": arrays["chains_log_prior"],
        },
        "reader": {"index": index, "trees": None} if index["names"] else None,
        "calibration": {
            "law": 0.0,
            "trust": description["calibration_trust"],
            "readings": np.array([1.0, 0.0, 0.0]),
            "width": 0.8 * description["calibration_width"],
            "blind_width": 0.8 * description["calibration_blind_width"],
        },
    }
