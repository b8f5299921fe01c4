"""The manual says what the product does: its commands run, and its links lead somewhere."""

import os
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path
from urllib.parse import urlsplit

import click
import pytest
from markdown_it import MarkdownIt

from tests.conftest import ROOT
from tests.live import WEARFLOW
from wearflow.settings.load import Settings
from wearflow_app.cli import main

README, DOCS = ROOT / "README.md", ROOT / "docs"
PAGES = [README, ROOT / "CHANGELOG.md", *sorted(DOCS.glob("*.md"))]
TUTORIALS = [README, DOCS / "recordings.md", DOCS / "photos.md"]
# The rest need a broker, never end, or train four image models. Other tests run them.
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
    for name, command in group.commands.items():
        yield " ".join((*path, name)), command
        if isinstance(command, click.Group):
            yield from all_commands(command, (*path, name))


def parse(words, whole=True):
    """Raises what click would. A mention in a sentence need not be `whole`."""
    command, words = main, list(words)
    while isinstance(command, click.Group) and words and words[0] in command.commands:
        command = command.commands[words.pop(0)]
    if words == ["--help"]:
        return
    if isinstance(command, click.Group):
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


def follow(pages, folder):
    """Saves each file and runs each command that the pages show, and gives what each command printed."""
    printed = {}
    for fence in (block for page in pages for block in blocks(page) if block.type == "fence"):
        language, _, file = fence.info.partition(" ")
        if file:  # "Save this as…"
            (folder / file).write_text(fence.content, "utf-8")
        for line in fence.content.splitlines() if language == "sh" else ():
            program, *words = shlex.split(line, comments=True)
            assert program in ("wearflow", "make"), f"nothing checks {line}"
            if program == "wearflow" and (key := " ".join(words)).startswith(QUICK) and key not in printed:
                printed[key] = run([*WEARFLOW, *words], folder)
    return printed


def run(command, folder):
    env = {name: value for name, value in os.environ.items() if not name.startswith("WEARFLOW_")}
    env |= {"MPLBACKEND": "agg", "COLUMNS": "200"}
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, f"{command[-8:]}\n{done.stderr}"
    return done.stdout


@pytest.fixture(scope="module")
def tutorials(tmp_path_factory):
    """The folder of a reader who has followed them all, and what each command printed."""
    folder = tmp_path_factory.mktemp("tutorials")
    return folder, follow(TUTORIALS, folder)


def test_the_tutorials_run_as_written(tutorials):
    folder, printed = tutorials

    def after(start):
        return [text for key, text in printed.items() if key.startswith(start)]

    assert "Cut 3" in after("features")[0]
    no_model, modelled, corrected = after("replay today/force")
    assert "limit" not in no_model.splitlines()[0]
    assert "limit" in modelled.splitlines()[0]
    assert "cuts left" in modelled and "minutes left" in modelled
    assert "read 123 µm" in corrected
    assert "counter" in (folder / "force.html").read_text("utf-8")
    assert "shift-T1: BREAKAGE at cut 29" in after("replay today/shift")[0]
    assert "<b>breakage</b> of shift-T1" in (folder / "shift.html").read_text("utf-8")
    assert all(word in after("replay today/program")[0] for word in ("pocket", "parts left", "minutes left"))
    assert len(list((folder / "overlays").iterdir())) == 5


def test_the_python_page_runs_as_written(tutorials):
    folder, printed = tutorials
    fences = [block for block in blocks(DOCS / "python.md") if block.type == "fence"]
    needed = commands("\n".join(fence.content for fence in fences if fence.info == "sh"), "wearflow")
    assert {" ".join(words) for words in needed} <= printed.keys()
    for fence in fences:
        if file := fence.info.partition(" ")[2]:
            (folder / file).write_text(fence.content, "utf-8")
    checks = """
assert len(cuts) == len(same_cuts) == 3 and len(one_cut) == 1
assert "breakage" in set(shift.raised["kind"])
assert from_table.feature_names and model.own_features == ("mine:roughness",)
assert wear["wear_um"].iloc[-1] > 2 * wear["wear_um"].iloc[0]
assert {"default", "counter", "ridge"} <= set(scores["method"])
assert len(found) == 5 and mask.any()
"""
    page = "\n".join(fence.content for fence in fences if fence.info == "python")
    run([sys.executable, "-c", page + checks], folder)
    assert (folder / "cuts.png").stat().st_size > 10_000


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


@pytest.mark.parametrize("page", ["control.md"])
def test_the_settings_that_a_page_shows_are_accepted(page):
    examples = [block.content for block in blocks(DOCS / page) if block.info == "toml"]
    assert examples
    for example in examples:
        Settings(**tomllib.loads(example))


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
