"""`train` and `evaluate` for photos."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from wearflow_app.commands import options
from wearflow_app.commands.training import (
    dataset_argument,
    evaluate,
    methods_option,
    out_option,
    report_option,
    train,
)

if TYPE_CHECKING:
    from wearflow.datasets.example import Example

__all__ = ["evaluate", "train"]

wear_label_option = click.option(
    "--wear-label",
    metavar="LABEL",
    multiple=True,
    help="The label or mask value that is wear, if there are several. May be repeated.",
)


def _open(folder: Path, encoding: str | None, wear_label: tuple[str, ...]) -> "list[Example]":
    from wearflow.datasets.images import open_image_dataset

    options.show_columns()
    return open_image_dataset(folder, encoding=encoding, wear_label=wear_label)


def _add_image_commands(kind: str, subject: str, methods: str) -> None:
    @train.command(
        kind,
        help=f"Fit a segmenter, and a classifier if there are classes, to marked photos of {subject}.",
        epilog=options.example(f"wearflow train {kind} shop/{kind} --out {kind}.model"),
    )
    @dataset_argument
    @out_option
    @click.option("--method", default="default", show_default=True, help=f"Or one of the paper's: {methods}.")
    @wear_label_option
    @options.encoding
    @options.as_json
    def train_images(
        folder: Path, out: Path, method: str, wear_label: tuple[str, ...], encoding: str | None, as_json: bool
    ) -> None:
        from wearflow.vision import model
        from wearflow_app.terminal import output

        examples = _open(folder, encoding, wear_label)
        with output.progress("Training") as bar:
            trained = model.train(examples, kind, method, bar.update)
        model.save(trained, out)
        classes = trained.classifier.classes if trained.classifier else ()
        output.report(
            as_json,
            {"model": str(out), "method": method, "photos": len(examples), "classes": classes},
            f"Wrote {out}: method {method}, from {len(examples)} photos, "
            + (f"with the classes {', '.join(classes)}." if classes else "with no wear classes."),
        )

    @evaluate.command(
        kind,
        help=f"Score the methods on marked photos of {subject}.",
        epilog=options.example(f"wearflow evaluate {kind} shop/{kind} --report {kind}.html"),
    )
    @dataset_argument
    @methods_option
    @report_option
    @wear_label_option
    @options.encoding
    @options.as_json
    def evaluate_images(
        folder: Path,
        methods: tuple[str, ...],
        report: Path | None,
        wear_label: tuple[str, ...],
        encoding: str | None,
        as_json: bool,
    ) -> None:
        from wearflow_app.commands.photo_evaluating import evaluate_photos
        from wearflow_app.report.destination import check_writable

        if report:
            check_writable(report)
        evaluate_photos(_open(folder, encoding, wear_label), folder, kind, methods, as_json, report)


_add_image_commands(
    "insert",
    "inserts",
    "shapefeat, borchiz, azibo, zmeg, hog, shape-context, early-fusion, co-transduction, late-fusion",
)
_add_image_commands("microtool", "end mills and micro tools", "edges, kmeans, otsu")
