"""Scores in the insert paper's own setting, as tables for people."""

import itertools
from collections.abc import Iterator, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from wearflow.evaluation.insert_paper import PaperScore, PaperScores
from wearflow_app.terminal.tables import plain

_SUBSETS = {
    "complete": "Regions along the edge",
    "incomplete": "Regions across the edge",
    "all": "All regions",
}


def paper_title(scores: PaperScores) -> str:
    return f"The paper's setting: given masks, {scores.splits} random 75/25 splits"


def paper_blocks(scores: PaperScores) -> Iterator[Table | Text]:
    for _, group in itertools.groupby(scores.scores, lambda score: score.subset):
        subset = list(group)
        yield _table(subset)
        for classes in dict.fromkeys(score.classes for score in subset):
            yield plain(f"{len(classes)} classes: {' | '.join(classes)}")
    yield Text(
        "Accuracy is the mean ± standard deviation over the splits. Edges of one insert fall on both "
        "sides of a split, and the masks are given, so these scores flatter."
    )
    yield Text(f"ShapeFeat's values, the most telling first: {', '.join(scores.ranking)}.")


def print_paper_scores(console: Console, scores: PaperScores) -> None:
    console.print(Text(paper_title(scores), style="bold"))
    for block in paper_blocks(scores):
        if isinstance(block, Table):
            console.print()
        console.print(block)


def _table(scores: Sequence[PaperScore]) -> Table:
    title = f"{_SUBSETS[scores[0].subset]} ({scores[0].regions})"
    table = Table(
        title=title, title_justify="left", box=box.SIMPLE_HEAD, show_edge=False, collapse_padding=True
    )
    table.add_column("method", no_wrap=True)
    for count in dict.fromkeys(len(score.classes) for score in scores):
        table.add_column(f"{count} classes, %", justify="right")
    for method in dict.fromkeys(score.method for score in scores):
        row = (score for score in scores if score.method == method)
        table.add_row(
            method, *(f"{100 * score.accuracy:.1f} ± {100 * score.deviation:4.1f}" for score in row)
        )
    return table
