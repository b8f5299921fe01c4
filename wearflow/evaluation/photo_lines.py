"""An evaluation of image methods as lines, for `--json` and for a notebook's tables."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from wearflow.evaluation.insert_paper import PaperScores
from wearflow.evaluation.photo_scores import ImageEvaluation


def evaluation_lines(scores: ImageEvaluation) -> Iterator[dict[str, Any]]:
    setting = {"setting": "photo alone", "split": scores.split}
    yield from ({"kind": "masks", **setting, **asdict(result)} for result in scores.masks)
    yield from ({"kind": "classes", **setting, **asdict(result)} for result in scores.classes)
    yield from (
        {"kind": "failure", "method": method, "problem": why} for method, why in scores.failures.items()
    )


def paper_score_lines(scores: PaperScores) -> Iterator[dict[str, Any]]:
    """A line for each subset, set of classes and method, then one for the ranking."""
    for score in scores.scores:
        line = {**asdict(score), "classes": list(score.classes), "splits": scores.splits}
        yield {"kind": "score", "setting": "paper", **line}
    yield {"kind": "ranking", "setting": "paper", "features": list(scores.ranking)}
