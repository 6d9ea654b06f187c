"""Start Jupyter servers on loopback and drive them from a real browser. The benchmarks use this too."""

import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import nbformat
import psutil

# Waits end as soon as what they wait for happens, so a long limit costs nothing on a quick machine.
PATIENCE = int(os.environ.get("WORKBENCH_TEST_PATIENCE", 120))  # Seconds.

_OPENED = """() => {
    const panel = window.jupyterapp?.shell.currentWidget;
    return panel?.context?.isReady && panel.sessionContext?.session?.kernel?.status === "idle";
}"""
_RUN = """async () => {
    await jupyterapp.commands.execute("notebook:run-all-cells");
    const cells = jupyterapp.shell.currentWidget.model.toJSON().cells;
    return cells.flatMap((cell) => cell.outputs ?? []).flatMap((output) => output.traceback ?? []);
}"""
_WRITE = """(cells) => {
    const notebook = jupyterapp.shell.currentWidget.model.sharedModel, old = notebook.cells.length;
    notebook.insertCells(old, cells.map((source) => ({cell_type: "code", source, metadata: {trusted: true}})));
    notebook.deleteCellRange(0, old);
}"""
_SETTINGS = {
    "apputils-extension/notification": '{"fetchNews": "false", "checkForUpdates": false}',
    # Every cell is in the page, also those that are scrolled out of sight.
    "notebook-extension/tracker": '{"windowingMode": "none"}',
}


def find_chromium():
    names = ("chromium", "chromium-browser", "google-chrome", "chrome")
    return next(filter(None, map(shutil.which, names)), None)


@cache
def obeying_permissions():
    """What to put before a command so that read-only folders stop it, even as root. None if nothing can."""
    if sys.platform == "win32" or os.geteuid():
        return []
    prefix = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
    trial = [*prefix, sys.executable, "-c", f"open({__file__!r})"]
    return prefix if shutil.which("setpriv") and subprocess.run(trial).returncode == 0 else None


def wait_until(condition, what):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.05)
    return value


@dataclass
class Server:
    process: psutil.Process
    url: str
    token: str

    def kernels(self):
        found = []
        for child in self.process.children(recursive=True):
            try:
                if "ipykernel_launcher" in child.cmdline():
                    found.append(child)
            except psutil.Error:
                continue
        return found


@contextmanager
def serve(arguments, folder, scratch):
    """Run `python -m ARGUMENTS` in `folder` with Jupyter settings of its own, and wait for its URL."""
    places = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"]
    places += ["JUPYTERLAB_SETTINGS_DIR", "JUPYTERLAB_WORKSPACES_DIR"]
    environment = os.environ | {place: str(scratch / place) for place in places}
    for name, text in _SETTINGS.items():
        path = scratch / "JUPYTERLAB_SETTINGS_DIR" / "@jupyterlab" / f"{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    log = scratch / "server.log"
    with log.open("w") as output:
        command = [*(obeying_permissions() or []), sys.executable, "-m", *map(str, arguments)]
        process = psutil.Popen(
            command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )

    def address():
        assert process.poll() is None, f"the server stopped:\n{log.read_text()}"
        return re.search(r"(http://127\.0\.0\.1:[1-9]\d*)/\S*\?token=(\w+)\s", log.read_text())

    def listens(url):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", int(url.rpartition(":")[2]))) == 0

    try:
        url, token = wait_until(address, "the server prints its URL").groups()
        wait_until(lambda: listens(url), "the server listens")  # JupyterLab prints its URL a moment before that.
        yield Server(process, url, token)
    finally:
        family = [*process.children(recursive=True), process] if process.poll() is None else []
        for member in reversed(family):
            try:
                member.kill()
            except psutil.NoSuchProcess:
                continue
        process.wait()


@contextmanager
def serve_lab(folder, scratch):
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--expose-app-in-browser"]
    options += [f"--port={20000 + secrets.randbelow(10000)}", "--LabApp.extension_manager=readonly"]
    with serve(["jupyterlab", *options], folder, scratch) as server:
        yield server


@dataclass
class Lab:
    """JupyterLab on the project at `root`, seen through one browser page."""

    server: Server
    root: Path
    page: object
    is_open: bool = False

    def run(self, *cells):
        """Run these code cells in place of the open notebook's, or else in a new one. Returns the page."""
        if self.is_open:
            self.page.evaluate(_WRITE, list(cells))
            return self._run_all()
        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
        notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
        name = f"notebooks/scratch-{secrets.token_hex(4)}.ipynb"
        (self.root / "notebooks").mkdir(exist_ok=True)
        nbformat.write(notebook, self.root / name)
        return self.open(name)

    def open(self, name):
        """Open a notebook, named from the project's root, and run it. An error in a cell fails the test."""
        workspace = f"lab/workspaces/{secrets.token_hex(4)}"
        self.page.goto(f"{self.server.url}/{workspace}/tree/{name}?token={self.server.token}")
        wait_until(lambda: self.page.evaluate(_OPENED), "the notebook has a kernel")
        self.page.evaluate("() => jupyterapp.restored.then(() => jupyterapp.shell.collapseLeft())")
        self.is_open = True
        return self._run_all()

    def _run_all(self):
        traceback = self.page.evaluate(_RUN)
        assert not traceback, re.sub(r"\x1b\[[\d;]*m", "", "\n".join(traceback))
        return self.page

    def theme(self, name):
        """Switch to "Light" or "Dark"."""
        theme = f"JupyterLab {name}"
        self.page.evaluate("theme => jupyterapp.commands.execute('apputils:change-theme', {theme})", theme)
        self.page.wait_for_selector(f"body[data-jp-theme-name='{theme}']", state="attached")
        self.page.wait_for_selector("#jupyterlab-splash", state="detached")

    def clear(self):
        """Leave the open notebook without widgets or variables. What the kernel has imported stays."""
        if self.is_open:
            self.run("import ipywidgets\nipywidgets.Widget.close_all()\n%reset -f")

    def close(self):
        """Leave the page and end its kernels."""
        self.is_open = False
        self.page.goto("about:blank")
        token = {"Authorization": f"token {self.server.token}"}
        for session in self.page.request.get(f"{self.server.url}/api/sessions", headers=token).json():
            self.page.request.delete(f"{self.server.url}/api/sessions/{session['id']}", headers=token)
