"""An evaluation on photos, for people."""

from collections.abc import Iterator

from rich.console import Console
from rich.table import Table
from rich.text import Text

from wearflow.evaluation.photo_scores import ImageEvaluation
from wearflow_app.terminal.tables import cell, make_table, plain


def verdict(scores: ImageEvaluation) -> str:
    ours, naive = scores.masks[:2]
    sentence = (
        f"The default {'beats' if ours.f > naive.f else 'does not beat'} always marking the usual region: "
        f"mean F {ours.f:.2f} against {naive.f:.2f}."
    )
    if ours.vb_coverage is not None:
        sentence += f" Its 90% interval holds the true VB of {ours.vb_coverage:.0%} of the photos."
    if scores.classes:
        named, majority = scores.classes[:2]
        sentence += (
            f" It names the class of {named.accuracy:.0%} of the photos (always the commonest class: "
            f"{majority.accuracy:.0%}), and finds {named.most_worn_recall or 0:.0%} of “{named.classes[-1]}”."
        )
    return sentence


def score_tables(scores: ImageEvaluation) -> Iterator[Table]:
    numbers = ["F", "±", "prec.", "recall", "area\nerror", "abs.", "VB,\npx", "VB,\nµm", "no\nresult"]
    masks = make_table(f"Worn regions, from the photo alone: {scores.split}", ["method"], numbers)
    masks.padding = (0, 0, 0, 1)
    for r in scores.masks:
        shares = (
            cell(x, ".2f") for x in (r.f, r.f_sd, r.precision, r.recall, r.area_error, r.abs_area_error)
        )
        masks.add_row(
            r.method, *shares, cell(r.vb_error_px, ".1f"), cell(r.vb_error_um, ".0f"), str(r.turned_down)
        )
    masks.caption = (
        "VB: the median error of VB max, in px against the given masks and in µm against labels.csv."
    )
    yield masks
    if scores.classes:
        found = f"finds “{scores.classes[0].classes[-1]}”"
        classes = make_table(
            f"Wear classes, from the photo alone: {scores.split}", ["method"], ["accuracy", found]
        )
        for c in scores.classes:
            classes.add_row(c.method, cell(c.accuracy, ".3f"), cell(c.most_worn_recall, ".0%"))
        yield classes


def failure_notes(scores: ImageEvaluation) -> Iterator[Text]:
    for method, why in scores.failures.items():
        yield plain(f"{method} could not be trained: {why}")


def print_evaluation(console: Console, scores: ImageEvaluation) -> None:
    console.print(verdict(scores), *score_tables(scores))
    for note in failure_notes(scores):
        console.print(note)
