import os
import shutil
import subprocess

import pytest

from tests.widgets.conftest import launch_browser, page  # noqa: F401
from tests.widgets.driving import find_chromium

browser = pytest.fixture(launch_browser, scope="module", name="browser")


def require(found, what):
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what} on PATH")


@pytest.fixture
def chrome():
    require(find_chromium(), "chromium or Chrome")


@pytest.fixture
def tool():
    """tool("pdfinfo", path) runs one of poppler's or TeX's programs, and returns what it printed."""

    def run(name, *arguments, **options):
        require(shutil.which(name), name)
        done = subprocess.run([name, *map(str, arguments)], capture_output=True, text=True, errors="replace", **options)
        assert done.returncode == 0, done.stdout[-2000:] + done.stderr
        return done.stdout

    return run
