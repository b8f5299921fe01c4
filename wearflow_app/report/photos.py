"""The report on image methods."""

from collections import Counter
from pathlib import Path

from wearflow.evaluation.insert_paper import PaperScores
from wearflow.evaluation.photo_scores import ImageEvaluation
from wearflow_app.report.page import render, short_name
from wearflow_app.terminal import image_tables, insert_tables

_OVERLAYS = 6
_TOOL_KINDS = {"insert": "inserts", "microtool": "end mills and micro tools"}


def photos_page(scores: ImageEvaluation, paper: PaperScores | None, dataset: Path, kind: str) -> str:
    ranked = sorted(scores.photos, key=lambda photo: photo.overlap.f)
    worst = ranked[: min(_OVERLAYS, len(ranked) // 2)]
    # An unworn edge that is left unmarked scores 1 and shows nothing, so photos with wear go first.
    best = sorted(
        ranked[len(worst) :], key=lambda photo: (photo.overlap.area_error is None, -photo.overlap.f)
    )
    return render(
        "photos.html",
        short_name(dataset),
        tool_kind=_TOOL_KINDS[kind],
        verdict=image_tables.verdict(scores),
        failures=image_tables.failure_notes(scores),
        scores=scores,
        tools=len({photo.tool for photo in ranked}),
        tables=image_tables.score_tables(scores),
        class_sizes=Counter(photo.true_class for photo in ranked),
        worst=worst,
        best=best[:_OVERLAYS],
        paper_title=paper and insert_tables.paper_title(paper),
        paper=paper and insert_tables.paper_blocks(paper),
    )
