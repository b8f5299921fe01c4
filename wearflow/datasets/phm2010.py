"""The PHM 2010 challenge data, as it is downloaded. Its files say nothing about themselves."""

import re
from pathlib import Path

from wearflow.datasets.folder import entries

RATE_HZ = 50_000.0
SPINDLE_RPM = 10_400.0
FLUTES = 3
CHANNELS = ("force_x_n", "force_y_n", "force_z_n", "vib_x_g", "vib_y_g", "vib_z_g", "ae_rms_v")

WEAR_FILE = re.compile(r"(c[0-9]+)_wear\.csv", re.IGNORECASE)
_TOOL_FOLDER = re.compile(r"c[0-9]+", re.IGNORECASE)
_CUT_FILE = re.compile(r"c_([0-9]+)_[0-9]+\.csv", re.IGNORECASE)


def cut_files(root: Path) -> dict[str, list[Path]]:
    """By tool; empty if `root` is not this download."""
    files: dict[str, list[Path]] = {}
    for path in _files(root):
        if match := _CUT_FILE.fullmatch(path.name):
            files.setdefault(f"c{match[1]}", []).append(path)
    return files


def wear_files(root: Path) -> list[Path]:
    return [path for path in _files(root) if WEAR_FILE.fullmatch(path.name)]


def _files(folder: Path, depth: int = 2) -> list[Path]:
    """Each tool's archive unpacks to c1/ or to c1/c1/."""
    found = entries(folder)
    inner = [path for path in found if depth and _TOOL_FOLDER.fullmatch(path.name) and path.is_dir()]
    return found + [path for child in inner for path in _files(child, depth - 1)]
