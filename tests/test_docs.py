"""The manual's examples work as they are written."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
import typer

from aupt import DEMO_CLIP
from aupt.cli import app
from aupt.training.sweep import plan_sweep
from tests.corpus import CORPUS, QUICK

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def commands(block):
    for line in block.replace("\\\n", " ").splitlines():
        if found := re.search(r"(?:^|srun |bin/)aupt (.*)", line):
            yield shlex.split(found[1], comments=True)


@each_page
def test_shell_and_python_examples_run(page, aupt_cli, tmp_path, monkeypatch):
    shutil.copytree(CORPUS, tmp_path, dirs_exist_ok=True)
    shutil.copy(DEMO_CLIP, tmp_path / "clip.mp4")
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, block in blocks(page):
        if language == "python":
            exec(compile(block, str(page), "exec"), names)
        for words in commands(block) if language == "sh" else ():
            if words[0] == "cache":  # Clearing the tests' shared cache would slow all that follow.
                monkeypatch.setenv("AUPT_CACHE", str(tmp_path / "cache"))
            run = aupt_cli(*words, *(QUICK if words[0] in ("train", "evaluate") else ()))
            assert run.status == 0, (words, run.err)


@each_page
def test_examples_that_need_a_cluster_or_a_database_are_well_formed(page):
    group = typer.main.get_command(app)
    for language, block in blocks(page):
        for name, *words in commands(block) if language != "sh" else ():
            overrides = group.commands[name].make_context(name, words).params.get("overrides") or ()
            assert plan_sweep(overrides, asked=True).jobs


@each_page
def test_links_lead_somewhere(page):
    prose = re.sub(r"`+[^`]*`+", "", page.read_text("utf-8"))
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
            assert anchor in slugs, (path, anchor)


def test_notebooks_are_stored_without_output():
    books = [json.loads(path.read_text("utf-8")) for path in (ROOT / "notebooks").glob("*.ipynb")]
    assert books
    assert not any(cell.get("outputs") for book in books for cell in book["cells"])
