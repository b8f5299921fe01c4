"""Which column names speak of wear."""

import re

from wearflow.tables.lengths import split_unit

_FLANK = r"vb[abcn]?|wear|flank|(freiflächen)?verschleiss(markenbreite)?"
_EDGE = r"flute|tooth|edge|blade|insert|schneide|zahn"
_FILLER = r"tool|max(imum)?|mean|avg|average|worst|measured|land|width|value|of|no|nr"
_ONLY_SUCH_WORDS = re.compile(rf"(({_FLANK}|{_EDGE}|{_FILLER})(_?\d++|_[a-f](?=_|$))*+_?)+")
_NAMES_FLANK = re.compile(rf"{_FLANK}|({_EDGE})_?(no_|nr_)?(\d|[a-f]$)")
_MENTIONS_WEAR = re.compile(r"wear|worn|verschleiss|(^|_)(vb[abcn]?(max|mean|avg)?\d*|rul)(_|$)")
_NOT_FLANK = re.compile(
    r"(^|_)(crater|kolk\w*|rake|area|volume|rate|limit|criterion|threshold|tolerance|uncertainty|error|std"
    r"|stdev|sd|resolution|rul|predicted|estimated)(_|$)"
)


def is_flank_wear(name: str) -> bool:
    """True for a name that can mean nothing else, such as `VBmax`, `flank wear (µm)` or `flute2_mm`."""
    stem, unit = split_unit(name)
    if unit and re.fullmatch(r"f\d+", stem):  # without a unit of length, F1 is a force
        return True
    return bool(_ONLY_SUCH_WORDS.fullmatch(stem) and _NAMES_FLANK.search(stem))


def may_be_flank_wear(name: str) -> bool:
    """True for `corner wear` and `VB after`, but not for `crater wear` or `wear limit`."""
    stem = split_unit(name)[0]
    return bool(_MENTIONS_WEAR.search(stem) and not _NOT_FLANK.search(stem))


def tells_wear(name: str) -> bool:
    """Whether a column would give the answer away: any kind of wear, or the life that is left."""
    return is_flank_wear(name) or bool(_MENTIONS_WEAR.search(split_unit(name)[0]))
