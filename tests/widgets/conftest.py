"""Fixtures for tests in a real browser: `page = lab.run("import workbench as wb", ...)`."""

import os

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.widgets.driving import PATIENCE, Lab, find_chromium, serve_lab
from workbench.project import init_project

WINDOW = {"width": 1280, "height": 1000}


def launch_browser():
    """Playwright keeps an event loop running, which breaks tests that start their own. So keep its scope narrow."""
    if not (chromium := find_chromium()):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium or Chrome on PATH")
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


browser = pytest.fixture(launch_browser, scope="package", name="browser")


def new_page(browser):
    context = browser.new_context(viewport=WINDOW)
    context.set_default_timeout(PATIENCE * 1000)
    return context.new_page()


@pytest.fixture
def page(browser):
    page = new_page(browser)
    yield page
    for each in page.context.pages:
        each.goto("about:blank")  # A served page ends its kernel as it is left.
    page.context.close()


@pytest.fixture(scope="package")
def shared_lab(browser, tmp_path_factory):
    """One JupyterLab, page and kernel for all tests, on a scratch project with the sample."""
    root = tmp_path_factory.mktemp("project")
    init_project(root)
    with serve_lab(root, tmp_path_factory.mktemp("jupyter")) as server:
        yield Lab(server, root, new_page(browser))


@pytest.fixture
def lab(shared_lab, request):
    """`lab.run(*cells)` runs a notebook and returns the page. After `lab.close()`, page and kernel are new."""
    failed = request.session.testsfailed
    yield shared_lab
    shared_lab.page.set_viewport_size(WINDOW)
    if request.session.testsfailed > failed:
        shared_lab.close()
    else:
        shared_lab.clear()
