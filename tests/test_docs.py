"""The manual's examples work as they are written."""

import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer

from aupt import DEMO_CLIP
from aupt.cli import app
from aupt.training.sweep import plan_sweep
from tests.corpus import CORPUS, QUICK
from tests.test_layout import ORDER

ROOT = Path(__file__).parents[1]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def cells(notebook, kind):
    stored = json.loads(notebook.read_text("utf-8"))["cells"]
    return [cell for cell in stored if cell["cell_type"] == kind]


def markdown(page):
    if page in NOTEBOOKS:
        return "\n".join("".join(cell["source"]) for cell in cells(page, "markdown"))
    return page.read_text("utf-8")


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
    frame = np.arange(100)
    smile = np.interp(frame, [20, 30, 60, 75], [0, 3, 3, 0])
    scores = pd.DataFrame({"frame": frame + 1, "timestamp": frame / 25, "AU12_r": smile})
    scores[[f"AU{au:02}_r" for au in (4, 6, 7, 9, 10)]] = 0
    scores.to_csv(tmp_path / "openface.csv", index=False)
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, block in blocks(page):
        if language == "python":
            exec(compile(block, str(page), "exec"), names)
        for words in commands(block) if language == "sh" else ():
            if words[0] == "cache":  # Clearing the tests' shared cache would slow all that follow.
                monkeypatch.setenv("AUPT_CACHE", str(tmp_path / "cache"))
            from_nothing = words[0] in ("train", "evaluate") and "--from" not in words
            run = aupt_cli(*words, *(QUICK if from_nothing else ()))
            assert run.status == 0, (words, run.err)


@each_page
def test_examples_that_need_a_cluster_or_a_database_are_well_formed(page):
    group = typer.main.get_command(app)
    for language, block in blocks(page):
        for name, *words in commands(block) if language != "sh" else ():
            overrides = group.commands[name].make_context(name, words).params.get("overrides") or ()
            assert plan_sweep(overrides, asked=True).jobs


@pytest.mark.parametrize("page", PAGES + NOTEBOOKS, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`+[^`]*`+", "", markdown(page))
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
            assert anchor in slugs, (path, anchor)


@each_page
def test_source_files_that_are_named_exist(page):
    for path in re.findall(r"`(\w+/[\w/]+\.py)`", markdown(page)):
        assert (ROOT / path).exists() or (ROOT / "aupt" / path).exists(), path


def test_the_table_of_folders_is_in_the_order_that_is_enforced():
    table = markdown(ROOT / "docs/development.md").partition("\n## ")[0]
    rows = re.findall(r"^\| (.*?) \|", table, re.MULTILINE)
    listed = re.findall(r"`(\w+)(?:\.py)?`", " ".join(rows))
    assert listed == [part for part in ORDER if not part.startswith("__")]


def test_notebooks_are_stored_without_output_and_do_not_shell_out():
    assert NOTEBOOKS
    for cell in (cell for notebook in NOTEBOOKS for cell in cells(notebook, "code")):
        assert not cell["outputs"]
        assert not re.search(r"^\s*!|%%(bash|sh)|subprocess", "".join(cell["source"]), re.MULTILINE)
