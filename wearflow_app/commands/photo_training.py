"""`train` and `evaluate` for photos."""

from pathlib import Path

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

__all__ = ["evaluate", "train"]


def _add_image_commands(kind: str, subject: str, methods: str) -> None:
    @train.command(
        kind,
        help=f"Fit a segmenter, and a classifier if there are classes, to marked photos of {subject}.",
        epilog=options.example(f"wearflow train {kind} shop/{kind} --out {kind}.model"),
    )
    @dataset_argument
    @out_option
    @click.option("--method", default="default", show_default=True, help=f"Or one of the paper's: {methods}.")
    @options.as_json
    def train_images(folder: Path, out: Path, method: str, as_json: bool) -> None:
        from wearflow.datasets.images import open_image_dataset
        from wearflow.vision import model
        from wearflow_app.terminal import output

        examples = open_image_dataset(folder)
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
    @options.as_json
    def evaluate_images(folder: Path, methods: tuple[str, ...], report: Path | None, as_json: bool) -> None:
        from wearflow_app.commands.photo_evaluating import evaluate_photos

        evaluate_photos(folder, kind, methods, as_json, report)


_add_image_commands(
    "insert",
    "inserts",
    "shapefeat, borchiz, azibo, zmeg, hog, shape-context, early-fusion, co-transduction, late-fusion",
)
_add_image_commands("microtool", "end mills and micro tools", "edges, kmeans, otsu")
