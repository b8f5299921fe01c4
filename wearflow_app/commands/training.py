"""Fitting models and scoring them."""

from dataclasses import asdict
from pathlib import Path

import click

from wearflow_app.commands import options

dataset_argument = click.argument("folder", metavar="DIR", type=options.FOLDER)
out_option = click.option("--out", required=True, type=options.NEW_FILE, help="The model file to write.")
methods_option = click.option(
    "--method", "methods", multiple=True, help="Score only this method; may be repeated."
)
report_option = click.option(
    "--report", type=options.NEW_FILE, help="Also write a report with charts, as one HTML file."
)
_features = click.option(
    "--features",
    metavar="NAMES",
    callback=lambda _ctx, _param, text: text and [name.strip() for name in text.split(",") if name.strip()],
    help="The columns for the paper's methods, with commas between.",
)


@click.group(epilog=options.example("wearflow train force shop/force --out force.model"))
def train() -> None:
    """Fit a model to your measured tools."""


@click.group(epilog=options.example("wearflow evaluate force shop/force"))
def evaluate() -> None:
    """Score every method beside the naive baseline, on tools that it did not train on."""


@train.command("force", epilog=options.example("wearflow train force shop/force --out force.model"))
@dataset_argument
@out_option
@click.option(
    "--method",
    default="default",
    show_default=True,
    help="Or one of the paper's: pshmco, m2hmm-bh, m2hmm-dh, m2hmm-snph, with -hard, -windowed or -flutes.",
)
@_features
@options.own_features
@options.encoding
@options.as_json
def train_force(
    folder: Path,
    out: Path,
    method: str,
    features: list[str] | None,
    own_features: tuple[str, ...],
    encoding: str | None,
    as_json: bool,
) -> None:
    """Fit a wear filter to a force dataset."""
    from wearflow.force.from_datasets import MeasuredTools
    from wearflow_app.terminal import output

    with output.progress("Reading cuts") as bar:
        tools = MeasuredTools.read(folder, encoding, own_features, bar.update)
    trained = tools.train(method, features)
    for suspect in trained.suspects:
        output.say(str(suspect))
    trained.model.save(out)
    names, measured = trained.model.feature_names, trained.tools
    listed = f" ({', '.join(names)})" if len(names) <= 16 else ""
    basis = f", on {len(names)} features{listed}" if names else ". No feature follows wear, so it only counts"
    output.report(
        as_json,
        {
            "model": str(out),
            "method": method,
            "tools": measured,
            "features": names,
            "suspects": [asdict(suspect) for suspect in trained.suspects],
        },
        f"Wrote {out}: method {method}, from {len(measured)} measured tools{basis}.",
    )


@evaluate.command("force", epilog=options.example("wearflow evaluate force shop/force --report force.html"))
@dataset_argument
@methods_option
@click.option(
    "--regressor",
    "regressors",
    multiple=True,
    metavar="MODULE:NAME",
    help="Also score this scikit-learn regressor, such as sklearn.svm:SVR. May be repeated.",
)
@_features
@options.own_features
@click.option(
    "--limit-um", type=options.POSITIVE, help="For remaining life.  [default: one that most tools reach]"
)
@report_option
@options.encoding
@options.as_json
def evaluate_force(
    folder: Path,
    methods: tuple[str, ...],
    regressors: tuple[str, ...],
    features: list[str] | None,
    own_features: tuple[str, ...],
    limit_um: float | None,
    report: Path | None,
    encoding: str | None,
    as_json: bool,
) -> None:
    """Compare the wear filters with counting cuts and minutes."""
    from wearflow_app.commands.evaluating import evaluate_cuts

    evaluate_cuts(folder, methods, features, limit_um, as_json, report, encoding, regressors, own_features)
