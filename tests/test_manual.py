"""The manual says what the product does: its commands run, and its links lead somewhere."""

import os
import pkgutil
import re
import shlex
import subprocess
import sys
import tomllib
from contextlib import chdir
from pathlib import Path
from typing import get_args
from urllib.parse import urlsplit

import click
import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt
from pydantic import BaseModel

from connectors.topics.catalogue import TOPICS
from tests.conftest import ROOT
from wearflow.metrics import REGISTRY
from wearflow.settings.load import Settings
from wearflow_app.cli import main

README, DOCS = ROOT / "README.md", ROOT / "docs"
PAGES = [README, ROOT / "CHANGELOG.md", *sorted(DOCS.glob("*.md"))]
MANUAL = [page for page in PAGES if page.name != "CHANGELOG.md"]
# The rest never end, or train four image models. Other tests run them.
QUICK = ("simulate", "features", "train", "replay", "inspect", "evaluate force")

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text("utf-8"))


def spans(page):
    return [span for block in blocks(page) for span in block.children or ()]


def links(page):
    """The file and the anchor of each link or picture within the repository."""
    urls = [urlsplit(url) for span in spans(page) if (url := span.attrGet("href") or span.attrGet("src"))]
    return [
        ((page.parent / url.path).resolve() if url.path else page, url.fragment)
        for url in urls
        if not url.scheme
    ]


def anchors(page):
    """As GitHub makes them."""
    tokens = blocks(page)
    titles = [tokens[n + 1].content for n, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def commands(text, program):
    """The arguments of each line that calls the program."""
    lines = re.findall(rf"^\s*(?:uv run )?{program} (.*?)&?$", text, re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


def all_commands(group=main, path=()):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        yield " ".join((*path, name)), command
        if isinstance(command, click.Group):
            yield from all_commands(command, (*path, name))


def parse(words, whole=True):
    """Raises what click would. A mention in a sentence need not be `whole`."""
    command, words = main, list(words)
    while (
        isinstance(command, click.Group)
        and words
        and words[0] in command.list_commands(click.Context(command))
    ):
        command = command.get_command(click.Context(command), words.pop(0))
    if words == ["--help"]:
        return
    if isinstance(command, click.Group) and not command.invoke_without_command:
        assert not words and not whole, f"{command.name} needs one of its commands, and got {words}"
        return
    try:
        command.make_context(command.name, words)
    except click.MissingParameter:
        if whole:
            raise


@pytest.fixture
def any_path(monkeypatch):
    """Examples name files that only the reader has."""
    monkeypatch.setattr(click.Path, "convert", lambda self, value, param, ctx: value)


def fences(page):
    return [block for block in blocks(DOCS / page) if block.type == "fence"]


def code_words(page):
    """Every name that a page sets in code type."""
    code = " ".join(span.content for span in spans(DOCS / page) if span.type == "code_inline")
    return set(re.findall(r"[\w.-]+", code))


def follow(page, folder):
    """Saves each file and runs each command that the page shows, and gives what each command printed."""
    printed = {}
    with chdir(folder):
        for fence in fences(page):
            language, _, file = fence.info.partition(" ")
            if file:  # "Save this as…"
                Path(file).write_text(fence.content, "utf-8")
            for line in fence.content.splitlines() if language == "sh" else ():
                program, *words = shlex.split(line, comments=True)
                assert program == "wearflow", f"nothing checks {line}"
                if (key := " ".join(words)).startswith(QUICK):
                    done = CliRunner(env={"COLUMNS": "200"}).invoke(main, words, catch_exceptions=False)
                    assert done.exit_code == 0, f"{line}\n{done.stderr}"
                    printed[key] = done.stdout
    return printed


def run_python(code, folder):
    env = os.environ | {"MPLBACKEND": "agg"}
    done = subprocess.run([sys.executable, "-c", code], cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def python_examples():
    """Those on signals, and the last one, which is on photos."""
    *signals, photos = (fence.content for fence in fences("python.md") if fence.info == "python")
    return "\n".join(signals), photos


@pytest.fixture(scope="module")
def tutorial(tmp_path_factory):
    """The folder of a reader who has followed the first tutorial, and what each command printed."""
    folder = tmp_path_factory.mktemp("tutorial")
    return folder, follow("recordings.md", folder)


@pytest.mark.long
def test_the_tutorials_run_as_written(tutorial):
    folder, printed = tutorial

    def after(start):
        return [text for key, text in printed.items() if key.startswith(start)]

    assert "Cut 3" in after("features")[0]
    assert "shift-T1: BREAKAGE at cut 29" in after("replay today/shift")[0]
    assert "<b>breakage</b> of shift-T1" in (folder / "shift.html").read_text("utf-8")
    assert "counter" in (folder / "force.html").read_text("utf-8")
    modelled, corrected = after("replay today/force")
    assert "limit" in modelled.splitlines()[0]
    assert "cuts left" in modelled and "minutes left" in modelled
    assert "read 123 µm" in corrected

    follow("python.md", folder)
    checks = """
assert len(cuts) == 3
assert "breakage" in set(shift.raised["kind"])
assert model.own_features == ("mine:roughness",)
assert wear["wear_um"].iloc[-1] > 2 * wear["wear_um"].iloc[0]
assert {"default", "counter", "ridge"} <= set(scores["method"])
"""
    run_python(python_examples()[0] + checks, folder)
    assert (folder / "cuts.png").stat().st_size > 10_000


@pytest.mark.soak
def test_the_photo_tutorial_runs_as_written(tutorial):
    folder, _ = tutorial
    follow("photos.md", folder)
    assert len(list((folder / "overlays").iterdir())) == 5
    assert len(list((folder / "today/microtool/images").glob("*.json"))) == 5
    run_python(f"import wearflow\n{python_examples()[1]}assert len(found) == 5 and mask.any()", folder)


def test_the_manual_is_under_15000_words():
    assert sum(len(page.read_text("utf-8").split()) for page in MANUAL) < 15_000


@each_page
def test_every_command_of_a_page_parses(page, any_path):
    fenced = "\n".join(block.content for block in blocks(page) if block.type == "fence")
    mentioned = "\n".join(span.content for span in spans(page) if span.type == "code_inline")
    for words in commands(fenced, "wearflow"):
        parse(words)
    for words in commands(mentioned, "wearflow"):
        parse(words, whole=False)
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text("utf-8"), re.MULTILINE)
    assert {words[0] for words in commands(f"{fenced}\n{mentioned}", "make")} <= set(targets)


@pytest.mark.parametrize("line", ["trian", "train", "train force shop", "replay shop --modle m", "run wear"])
def test_a_wrong_command_does_not_parse(line, any_path):
    with pytest.raises((AssertionError, click.UsageError)):
        parse(line.split())


@each_page
def test_every_link_of_a_page_resolves(page):
    for file, anchor in links(page):
        assert file.exists()
        assert not anchor or anchor in anchors(file), f"{file.name} has no #{anchor}"


def test_every_page_that_the_source_names_exists():
    folders = ("benchmarks", "connectors", "docker", "flows", "operators", "wearflow", "wearflow_app")
    kinds = {".py", ".toml", ".yaml", ".js", ".html", ".service", ""}
    files = [file for name in folders for file in (ROOT / name).rglob("*") if file.suffix in kinds]
    named = {
        (file.relative_to(ROOT).as_posix(), page, anchor)
        for file in filter(Path.is_file, [*files, ROOT / "Makefile"])
        for page, anchor in re.findall(r"\bdocs/([\w-]+\.md)(?:#([\w-]+))?", file.read_text("utf-8"))
    }
    known = {(page.name, anchor) for page in DOCS.glob("*.md") for anchor in ("", *anchors(page))}
    assert "wearflow_app/wearflow.toml" in {file for file, *_ in named}
    assert [(file, *place) for file, *place in named if tuple(place) not in known] == []


def test_the_settings_that_the_pages_show_are_accepted():
    examples = [block.content for page in MANUAL for block in blocks(page) if block.info == "toml"]
    assert len(examples) > 5
    for example in examples:
        Settings(**tomllib.loads(example))


def settings_fields(kind=Settings):
    """The name and description of every setting, at any depth."""
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        for name, field in kind.model_fields.items():
            yield name, field
            yield from settings_fields(field.annotation)
    for inner in get_args(kind):
        yield from settings_fields(inner)


def test_the_settings_page_has_every_setting_and_no_other():
    names = {name for name, _ in settings_fields()}
    words = {word for dotted in code_words("settings.md") for word in dotted.split(".")}
    choices = {
        word for _, field in settings_fields() for word in re.findall(r"'(\w+)'", str(field.annotation))
    }
    assert names - words == set()
    assert {word for word in words if re.fullmatch(r"[a-z]+(_[a-z0-9]+)+", word)} - names - choices == {
        "depth_mm"
    }


def test_the_settings_page_gives_the_true_defaults():
    stated = re.findall(
        r"`(\w+)`\s\((`[^`]+`|[\d.]+|true|false)\)", (DOCS / "settings.md").read_text("utf-8")
    )
    assert len(stated) > 20
    for name, text in stated:
        defaults = [field.default for known, field in settings_fields() if known == name]
        assert text.strip("`") in map(str, defaults) or tomllib.loads(f"x = {text}")["x"] in defaults, name


def test_every_topic_and_metric_is_listed():
    assert set(TOPICS) - code_words("topics.md") == set()
    families = [family for family in REGISTRY.collect() if family.name.startswith("wearflow_")]
    metrics = {family.name + "_total" * (family.type == "counter") for family in families}
    assert metrics == {word for word in code_words("deploying.md") if word.startswith("wearflow_")}


def test_every_benchmark_has_a_result():
    source = (ROOT / "benchmarks/run.py").read_text("utf-8")
    names = re.findall(r'"(\w+)"', " ".join(re.findall(r"^[A-Z]+ = \((.*?)\)", source, re.M | re.S)))
    assert {"latency", "scaling"} <= set(names)
    assert set(names) - code_words("results.md") == set()


def test_the_modules_and_files_that_the_pages_name_exist():
    named = {span.content for page in MANUAL for span in spans(page) if span.type == "code_inline"}
    modules = [name for name in named if re.fullmatch(r"(wearflow|connectors)(\.\w+){2,}", name)]
    files = [
        name for name in named if re.fullmatch(r"(wearflow|connectors|tests|benchmarks)\w*/[\w/.]*", name)
    ]
    assert modules and files
    for name in modules:
        pkgutil.resolve_name(name)
    assert [name for name in files if not (ROOT / name).exists()] == []


def test_the_readme_leads_to_every_page():
    assert set(PAGES) - {file for file, _ in links(README)} == {README}


@pytest.mark.parametrize(("name", "command"), list(all_commands()), ids=list(dict(all_commands())))
def test_a_command_is_listed_and_its_help_has_an_example(name, command, any_path):
    assert re.search(rf"^\|.*`wearflow {name}\b", (DOCS / "commands.md").read_text("utf-8"), re.MULTILINE)
    examples = commands(command.get_help(click.Context(command)).partition("Example:")[2], "wearflow")
    assert any(" ".join(words).startswith(name) for words in examples)
    for words in examples:
        parse(words)


def test_help_imports_nothing_slow():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "wearflow_app", "--help"],
        capture_output=True,
        encoding="utf-8",
        check=True,
    )
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"numpy", "pydantic", "bytewax"}
