"""How masks, widths and classes are scored."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from wearflow.datasets.example import Example
from wearflow.recordings.photo import Mask
from wearflow.vision.width_error import DEVIATIONS


@dataclass(frozen=True)
class Overlap:
    f: float
    precision: float
    recall: float
    area_error: float | None
    """(true − found) / true; None where no wear is marked."""


@dataclass(frozen=True)
class PhotoScore:
    file: str
    tool: str
    pixel_size_um: float | None
    true_class: str | None
    labelled_vb_um: float | None
    marked_vb_px: float
    """VB max, measured on the given mask."""
    overlap: Overlap = Overlap(0.0, 0.0, 0.0, None)
    wear_class: str | None = None
    vb_max_px: float | None = None
    problem: str | None = None
    overlay_jpeg: str | None = None
    vb_deviation_px: float | None = None
    """The error that the model gave its own VB max."""

    @classmethod
    def of(cls, example: Example) -> "PhotoScore":
        known = example.pixel_size_um, example.wear_class, example.vb_um, example.marked_vb_px or 0.0
        return cls(example.file, example.tool, *known)

    @property
    def vb_covered(self) -> bool | None:
        """Whether the true width lies in the 90% interval: the measured one if given, else the marked one."""
        if self.vb_max_px is None or self.vb_deviation_px is None:
            return None
        given, size = self.labelled_vb_um, self.pixel_size_um
        true_px = given / size if given is not None and size else self.marked_vb_px
        return abs(self.vb_max_px - true_px) <= DEVIATIONS * self.vb_deviation_px


@dataclass(frozen=True)
class MaskResult:
    """Means over photos; the width errors are medians."""

    method: str
    f: float
    f_sd: float
    precision: float
    recall: float
    area_error: float | None
    abs_area_error: float | None
    vb_error_px: float | None
    """Against the width of the given mask."""
    vb_error_um: float | None
    """Of each tool's mean width, against `vb_um` of labels.csv."""
    turned_down: int
    vb_coverage: float | None = None
    """The share of true widths that lie in the 90% interval of their photo."""


@dataclass(frozen=True)
class ClassResult:
    method: str
    classes: tuple[str, ...]
    """From least to most worn."""
    accuracy: float
    most_worn_recall: float | None
    confusion: tuple[tuple[int, ...], ...]
    """A row for each true class, and a column for each answer."""


@dataclass(frozen=True)
class ImageEvaluation:
    split: str
    masks: tuple[MaskResult, ...]
    """The default, then the baseline, then the rest; so are `classes`."""
    classes: tuple[ClassResult, ...]
    photos: tuple[PhotoScore, ...]
    """Those of the default."""
    failures: Mapping[str, str]


def overlap(found: Mask, truth: Mask) -> Overlap:
    hit, claimed, worn = (int(np.count_nonzero(mask)) for mask in (found & truth, found, truth))
    if not claimed and not worn:
        return Overlap(1.0, 1.0, 1.0, None)
    area_error = (worn - claimed) / worn if worn else None
    return Overlap(2 * hit / (claimed + worn), hit / max(claimed, 1), hit / max(worn, 1), area_error)


def mask_result(method: str, scores: Sequence[PhotoScore]) -> MaskResult:
    overlaps = [score.overlap for score in scores]
    area_errors = [o.area_error for o in overlaps if o.area_error is not None]
    errors_um = defaultdict(list)
    for s in scores:
        if s.vb_max_px is not None and s.pixel_size_um and s.labelled_vb_um is not None:
            errors_um[s.tool, s.labelled_vb_um].append(s.vb_max_px * s.pixel_size_um - s.labelled_vb_um)
    return MaskResult(
        method,
        f=float(np.mean([o.f for o in overlaps])),
        f_sd=float(np.std([o.f for o in overlaps])),
        precision=float(np.mean([o.precision for o in overlaps])),
        recall=float(np.mean([o.recall for o in overlaps])),
        area_error=_mean(area_errors),
        abs_area_error=_mean(map(abs, area_errors)),
        vb_error_px=_median_size(s.vb_max_px - s.marked_vb_px for s in scores if s.vb_max_px is not None),
        vb_error_um=_median_size(float(np.mean(errors)) for errors in errors_um.values()),
        turned_down=sum(score.problem is not None for score in scores),
        vb_coverage=_mean(score.vb_covered for score in scores if score.vb_covered is not None),
    )


def class_result(method: str, scores: Sequence[PhotoScore], classes: tuple[str, ...]) -> ClassResult:
    pairs = [(score.true_class, score.wear_class) for score in scores if score.true_class]
    return ClassResult(
        method,
        classes,
        accuracy=_mean(true == said for true, said in pairs) or 0.0,
        most_worn_recall=_mean(true == said for true, said in pairs if true == classes[-1]),
        confusion=tuple(tuple(pairs.count((true, said)) for said in classes) for true in classes),
    )


def _mean(values: Iterable[float]) -> float | None:
    return float(np.mean(listed)) if (listed := list(values)) else None


def _median_size(values: Iterable[float]) -> float | None:
    return float(np.median(np.abs(listed))) if (listed := list(values)) else None
