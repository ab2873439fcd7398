import shutil
from contextlib import ExitStack

import numpy as np
import pytest

from tests.review.cases import LENGTH, face, served
from tests.study.cases import write_result


@pytest.fixture
def stem(tmp_path):
    """A result of 8 s at 25 frames a second, without a video."""
    write_result(stem := tmp_path / "results" / "p1", np.arange(LENGTH) / 25, [face()])
    return stem


@pytest.fixture
def serve():
    """Serves a folder from a thread until the test ends, and gives the link."""
    with ExitStack() as stack:
        yield lambda *arguments: stack.enter_context(served(*arguments))


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def tab(browser):
    """Opens a link in a new tab. An error in any of the page's scripts fails the test."""
    context, errors = browser.new_context(viewport={"width": 1366, "height": 768}), []
    context.on("weberror", lambda error: errors.append(error.error))

    def open_link(link):
        page = context.new_page()
        page.goto(link)
        page.wait_for_selector("[data-state=open] [data-command=restore]:enabled")
        return page

    yield open_link
    context.close()
    assert not errors
