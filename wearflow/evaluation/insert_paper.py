"""The insert paper's own experiment. Its random splits part an insert's edges, so its scores flatter."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, StratifiedShuffleSplit

from wearflow.datasets.example import Example
from wearflow.errors import InputError
from wearflow.vision.classify.classifier import (
    WearClassifier,
    fit,
    ordered_classes,
    stack,
    tool_numbers,
    worn_size,
)
from wearflow.vision.classify.descriptors import METHODS, READS, Descriptors, describe
from wearflow.vision.classify.regions import Labels, Matrix, part_regions
from wearflow.vision.classify.shapes import SHAPE_FEATURES
from wearflow.vision.classify.svm import intersection, pairwise_machines
from wearflow.vision.classify.transduction import VOTERS, CoTransduction
from wearflow.vision.classify.tuning import to_unit, value_range

SPLITS = 20
MAJORITY = "majority class"
_TEST_SHARE = 0.25
_FEWEST_REGIONS = 4
"""Of a class, for a quarter of them to be tested."""
_MORE_VOTERS = (7, 9, 11)
_RANKING_COST = 10.0


@dataclass(frozen=True)
class PaperScore:
    subset: str
    """complete (along the cutting edge), incomplete (across it) or all."""
    regions: int
    classes: tuple[str, ...]
    method: str
    accuracy: float
    """The mean over the splits."""
    deviation: float


@dataclass(frozen=True)
class PaperScores:
    scores: tuple[PaperScore, ...]
    classes: tuple[str, ...]
    """From the least to the most worn. Two classes are the last against the rest."""
    ranking: tuple[str, ...]
    """ShapeFeat's values, the most telling first."""
    splits: int = SPLITS


@dataclass(frozen=True)
class _Regions:
    described: list[Descriptors]
    labels: Labels
    tools: Labels
    classes: tuple[str, ...]


def paper_protocol(
    examples: Sequence[Example], progress: Callable[[int, int], None] | None = None
) -> PaperScores:
    rated = [example for example in examples if example.wear_class is not None]
    subsets = _subsets(rated)
    scores = []
    for done, (subset, regions) in enumerate(subsets.items()):
        accuracies = defaultdict(list)
        splitter = StratifiedShuffleSplit(SPLITS, test_size=_TEST_SHARE, random_state=0)
        for split, (known, unseen) in enumerate(splitter.split(regions.labels, regions.labels), 1):
            for classes, method, accuracy in _score_split(regions, known, unseen):
                accuracies[classes, method].append(accuracy)
            if progress:
                progress(done * SPLITS + split, len(subsets) * SPLITS)
        scores += [
            PaperScore(
                subset, len(regions.labels), classes, method, float(np.mean(runs)), float(np.std(runs))
            )
            for (classes, method), runs in accuracies.items()
        ]
    widest = max(subsets.values(), key=lambda regions: len(regions.labels))
    ranking = rank_features(stack(widest.described, ["shapefeat"]), _two_classes(widest.labels))
    return PaperScores(tuple(scores), widest.classes, tuple(SHAPE_FEATURES[column] for column in ranking))


def rank_features(rows: Matrix, labels: Labels) -> list[int]:
    """Columns, the best first: the one whose loss leaves the highest two-class AUC is dropped, in turn."""
    unit = to_unit(rows, *value_range(rows))
    folds = list(StratifiedKFold(_FEWEST_REGIONS, shuffle=True, random_state=0).split(unit, labels))

    def auc(columns: list[int]) -> float:
        kernel = intersection(unit[:, columns], unit[:, columns])
        areas = []
        for known, unseen in folds:
            weights, _ = pairwise_machines(kernel[np.ix_(known, known)], labels[known], _RANKING_COST)
            areas.append(roc_auc_score(labels[unseen], -kernel[np.ix_(unseen, known)] @ weights[:, 0]))
        return float(np.mean(areas))

    kept, dropped = list(range(rows.shape[1])), []
    while len(kept) > 1:
        dropped.append(max(kept, key=lambda column: auc([other for other in kept if other != column])))
        kept.remove(dropped[-1])
    return kept + dropped[::-1]


def _subsets(rated: Sequence[Example]) -> dict[str, _Regions]:
    """A photo gives at most one region of each direction, and both take its class."""
    names = set(chain.from_iterable(READS.values()))
    found: dict[str, list[tuple[int, Descriptors]]] = {"complete": [], "incomplete": []}
    sizes = []
    for index, example in enumerate(rated):
        mask = example.mask()
        sizes.append(worn_size(mask))
        for members, part in zip(found.values(), part_regions(mask), strict=True):
            if part.any():
                members.append((index, describe(names, example.photo, part)))
    classes, labels = ordered_classes(rated, sizes)
    tools = tool_numbers(rated)

    def gather(members: list[tuple[int, Descriptors]]) -> _Regions | None:
        counts = np.bincount([labels[index] for index, _ in members], minlength=len(classes))
        common = np.flatnonzero(counts >= _FEWEST_REGIONS)
        if len(common) < 2:
            return None
        photos, described = zip(*(member for member in members if labels[member[0]] in common), strict=True)
        own = np.searchsorted(common, labels[list(photos)])
        return _Regions(list(described), own, tools[list(photos)], tuple(classes[label] for label in common))

    subsets = {name: regions for name, members in found.items() if (regions := gather(members))}
    if len(subsets) != 1 and (pooled := gather(found["complete"] + found["incomplete"])):
        subsets["all"] = pooled
    if not subsets:
        raise InputError(
            f"the paper's setting needs two wear classes with {_FEWEST_REGIONS} or more worn regions each; "
            "mark and rate more photos"
        )
    return subsets


def _two_classes(labels: Labels) -> Labels:
    return (labels == labels.max()).astype(np.intp)


def _score_split(
    regions: _Regions, known: Labels, unseen: Labels
) -> Iterator[tuple[tuple[str, ...], str, float]]:
    training = [regions.described[index] for index in known]
    testing = [regions.described[index] for index in unseen]
    tools = regions.tools[known]
    # Neighbours depend on no label, and the first few of many are the few, so one search serves every vote.
    pair = READS["co-transduction"]
    graph = CoTransduction.fit(stack(training, pair), regions.labels[known], tools)
    neighbours = np.array([graph.neighbours(row, max(_MORE_VOTERS)) for row in stack(testing, pair)])

    merged = (" + ".join(regions.classes[:-1]), regions.classes[-1])
    for classes, labels in {merged: _two_classes(regions.labels), regions.classes: regions.labels}.items():
        answers = {MAJORITY: np.full(len(unseen), _vote(labels[known]))}
        fitted: dict[str, WearClassifier] = {}
        for method in METHODS:
            if method == "co-transduction":
                for k in (VOTERS, *_MORE_VOTERS):
                    name = method if k == VOTERS else f"{method}, k={k}"
                    answers[name] = np.array([_vote(voters) for voters in labels[known][neighbours[:, :k]]])
                continue
            if method == "late-fusion":
                model = WearClassifier(method, classes, tuple(fitted[name].learners[0] for name in pair))
            else:
                model = fitted[method] = fit(method, classes, training, labels[known], tools)
            answers[method] = np.array([classes.index(model.decide(model.fuse(one))) for one in testing])
        for method, answer in answers.items():
            yield classes, method, float(np.mean(answer == labels[unseen]))


def _vote(labels: Labels) -> int:
    """A tie goes to the more worn class."""
    return int(labels.max() - np.argmax(np.bincount(labels)[::-1]))
