import html
import json
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from click.testing import CliRunner

from tests.wearflow.hmm.paper.made_up import tool
from wearflow.errors import InputError
from wearflow.evaluation.force import evaluate
from wearflow.evaluation.force_scores import Curve, ToolCurves
from wearflow.evaluation.insert_paper import PaperScore, PaperScores
from wearflow.evaluation.photo_scores import ImageEvaluation, Overlap, PhotoScore, class_result, mask_result
from wearflow_app.commands import training
from wearflow_app.report.charts import wear_chart
from wearflow_app.report.destination import check_writable
from wearflow_app.report.force import force_page
from wearflow_app.report.photos import photos_page
from wearflow_app.terminal import force_tables, image_tables

NAME = '<script>"$\\frac$ & [/b] 刀'
CLASSES = ("low", NAME)


def words(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())


def assert_self_contained(page):
    assert "<script" not in page
    links = re.findall(r'(?:src="|href="|url\()(.{5})', page)
    assert links
    assert all(link.startswith(("#", "data:")) for link in links)


@pytest.fixture(scope="module")
def tools():
    return [replace(tool(0, 20), tool=NAME), tool(1, 20)]


@pytest.fixture(scope="module")
def evaluation(tools):
    return evaluate(tools, methods=["default"], sweeps=False, limit_um=120)


def photo_scores(count=20, classes=CLASSES):
    photos = [
        PhotoScore(f"{NAME}{n}.png", NAME, None, CLASSES[n % 2], None, 9.0, Overlap(n / 20, 1, 1, 0.1), "low")
        for n in range(count)
    ]
    photos[0] = replace(photos[0], wear_class=None, problem="too dark")
    photos = tuple(replace(photo, overlay_jpeg="AAAA") for photo in photos)
    masks = tuple(mask_result(method, photos) for method in ("default", "usual-region"))
    named = tuple(class_result(method, photos, classes) for method in ("default", "majority") if classes)
    return ImageEvaluation("4 folds by tool", masks, named, photos, {"hog": NAME})


def test_a_force_report_has_the_terminals_verdict_and_a_curve_for_each_tool(evaluation):
    page = force_page(evaluation, Path("/home/me/shop", "<script>"))
    text, default = words(page), evaluation.results[0]
    assert_self_contained(page)
    assert text.index(force_tables.verdicts(evaluation)[0]) < text.index("Dataset shop/<script> : 2 measured")
    assert "/home/me" not in page
    assert f"held {default.score.coverage:.0%} of" in text
    assert f"default {default.score.rmse_um:.1f} {default.score.mse_um2:.0f}" in text
    assert "Life to 120 µm, which 2 of 2 tools reached" in text
    for name, score in default.tools.items():
        assert f"{name} RMSE {score.rmse_um:.1f} µm" in text
    assert page.count("<svg") == 2 + 1 + 2  # tools, coverage, life


@pytest.mark.parametrize(
    ("method", "said", "charts"),
    [("counter", "Only counting cuts has a score", 2), ("default", "no tool was seen to reach 900 µm", 3)],
)
def test_what_has_no_score_has_no_chart(tools, method, said, charts):
    page = force_page(evaluate(tools, methods=[method], sweeps=False, limit_um=900), Path("shop"))
    assert said in words(page)
    assert page.count("<svg") == charts


def test_a_long_life_makes_a_small_chart():
    cuts = np.arange(1, 20_001)
    wear_um = np.sqrt(cuts)
    curves = {"default": Curve(cuts, wear_um, wear_um - 9, wear_um + 9), "counter": Curve(cuts, wear_um)}
    assert len(wear_chart(ToolCurves("t", cuts[::1000], wear_um[::1000], curves), "default")) < 30_000


def test_a_photo_report_counts_every_photo_and_shows_both_ends():
    scores = photo_scores()
    paper = PaperScores((PaperScore("all", 40, CLASSES, "hog", 0.9, 0.05),), CLASSES, ("R",))
    page = photos_page(scores, paper, Path("shop"), "insert")
    text = words(page)
    assert_self_contained(page)
    assert image_tables.verdict(scores) in text
    assert f"no result low 9 0 1 {NAME} 10 0 0" in text
    assert re.findall(r"F (\S+) ·", text) == [f"{n / 20:.2f}" for n in (*range(6), *range(19, 13, -1))]
    assert "No result: too dark" in text
    assert f"hog could not be trained: {NAME}" in text
    assert "hog 90.0 ± 5.0" in text


def test_few_photos_are_shown_once_and_unworn_ones_last():
    scores = photo_scores(4, classes=())
    unworn = replace(scores.photos[0], overlap=Overlap(1, 1, 1, None))
    text = words(photos_page(replace(scores, photos=(*scores.photos, unworn)), None, Path(), "microtool"))
    assert re.findall(r"F (\S+) ·", text) == ["0.00", "0.05", "0.15", "0.10", "1.00"]
    assert "Confusion" not in text
    assert "paper" not in text


@pytest.mark.parametrize("kind", ["force", "insert", "microtool"])
def test_a_report_is_written_beside_json(kind, evaluation, monkeypatch, tmp_path):
    no_tools = SimpleNamespace(histories=[])
    monkeypatch.setattr("wearflow.force.from_datasets.MeasuredTools.read", lambda *_, **__: no_tools)
    monkeypatch.setattr("wearflow.evaluation.force.evaluate", lambda *_: evaluation)
    monkeypatch.setattr("wearflow.evaluation.photos.evaluate", lambda *_: photo_scores())
    monkeypatch.setattr("wearflow.datasets.images.open_image_dataset", lambda *_, **__: [])
    report = tmp_path / "report.html"
    arguments = [kind, str(tmp_path), "--json", "--method", "default", "--report", str(report)]
    result = CliRunner().invoke(training.evaluate, arguments, catch_exceptions=False)
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert lines[0]["method"] == "default"
    assert re.search(
        r"The default (method )?(beats|is ahead|is behind|loses|ties|does not)",
        report.read_text(encoding="utf-8"),
    )


@pytest.mark.parametrize("kind", ["force", "insert", "microtool"])
def test_an_unwritable_path_fails_before_the_dataset_is_read(kind, tmp_path):
    arguments = [kind, str(tmp_path), "--report", str(tmp_path / "missing" / "report.html")]
    with pytest.raises(InputError, match=r"report\.html: the report cannot be written"):
        CliRunner().invoke(training.evaluate, arguments, catch_exceptions=False)


def test_the_check_keeps_an_earlier_report_and_leaves_no_file(tmp_path):
    (tmp_path / "old.html").write_text("filed")
    check_writable(tmp_path / "old.html")
    check_writable(tmp_path / "new.html")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"old.html": "filed"}


def test_the_reports_libraries_load_only_for_a_report():
    code = "import sys, wearflow_app.commands.evaluating; print({'jinja2', 'matplotlib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
