"""In an empty folder, with the package installed: make a project, and open JupyterLab, the widgets and notebooks."""

import json
import os
import platform
import re
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import nbformat
from nbclient import NotebookClient

import workbench

SCRIPTS, PROJECT = Path(sys.executable).parent, Path("project")
WIDGETS = [
    'wb.browse(sample.labels, "judge")',
    "wb.explore_confusion(sample)",
    "wb.explore_leaderboard(sample)",
    "wb.explore_pools(sample)",
    'wb.explore_search(wb.search.run("../data/sample/search"))',
    'wb.explore_prompts(wb.try_prompts(sample, ["en", "pt"], sample=20, progress=False, **llm))',
    'wb.explore_campaign(wb.create_campaign(sample, "trial", annotators=["ann", "bo"], sample=20))',
    'wb.rejudge(sample, annotator="me", sample=5)',
    'wb.chat.rejudge("sample", annotator="me")',
    'wb.qa.rejudge(wb.qa.load("sample"), annotator="me")',
    'wb.rejudge_live(sample, annotator="live")',
]


def check_files(repository: Path) -> None:
    installed = Path(workbench.__file__).parent.parent
    own = (path.relative_to(repository) for path in repository.glob("workbench/**/*") if is_shipped(path, repository))
    if missing := [str(path) for path in own if path.suffix != ".pyc" and not (installed / path).is_file()]:
        sys.exit(f"The wheel lacks {', '.join(missing)}")


def check_widgets() -> None:
    """Each opens in a real kernel, where a note is a line of the page and bad input has no traceback."""
    start = "import workbench as wb\nsample = wb.load()\nllm = dict(model='simulated', base_url=wb.simulated_llm())"
    sources = [start, *WIDGETS, "wb.messages.note('Quiet.')", "raise wb.InputError('Plain.')"]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    NotebookClient(notebook, allow_errors=True, resources={"metadata": {"path": PROJECT / "notebooks"}}).execute()
    _, *widgets, note, error = notebook.cells
    for cell in widgets:
        if not (cell.outputs and "application/vnd.jupyter.widget-view+json" in cell.outputs[-1].get("data", {})):
            sys.exit(f"{cell.source} opened no widget: {cell.outputs}")
    if "text/html" not in note.outputs[0].get("data", {}) or error.outputs[0].traceback != ["Plain."]:
        sys.exit(f"Messages are not shown quietly: {note.outputs}, {error.outputs}")
    print(f"{len(widgets)} widgets opened", flush=True)


def check_init(repository: Path) -> None:
    subprocess.run([SCRIPTS / "workbench", "init", PROJECT], check=True)
    wanted = [path.relative_to(repository) for path in repository.glob("notebooks/*.ipynb")]
    wanted += [
        p.relative_to(repository) for p in (repository / "data/sample").rglob("*.*") if is_shipped(p, repository)
    ]
    wanted += [path.relative_to(repository) for path in repository.glob("human_annotations/sample/*.tsv")]
    if missing := [str(path) for path in wanted if not (PROJECT / path).is_file()]:
        sys.exit(f"workbench init did not write {', '.join(missing)}")


def is_shipped(path: Path, repository: Path) -> bool:
    return path.is_file() and not any(part.startswith(".") for part in path.relative_to(repository).parts)


def check_lab() -> None:
    log = Path("lab.log")
    with log.open("w") as output:
        lab = subprocess.Popen([SCRIPTS / "workbench", "lab", PROJECT, "--no-browser"], stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 60
        while not (found := re.search(r"http://(?:localhost|127\.0\.0\.1):(\d+)/\S*token=(\w+)\s", log.read_text())):
            if lab.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"workbench lab printed no URL:\n{log.read_text()}")
            time.sleep(0.2)
        while time.monotonic() < deadline:  # JupyterLab prints its URL a moment before it listens.
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", int(found[1]))) == 0:
                    break
            time.sleep(0.2)

        def get(path: str) -> str:
            url = f"http://127.0.0.1:{found[1]}/{path}?token={found[2]}"
            with build_opener(ProxyHandler({})).open(url, timeout=30) as response:
                return response.read().decode()

        page = get("lab/tree/notebooks/01-tour.ipynb")
        if absent := [name for name in ("anywidget", "jupyterlab-manager", "plotly") if name not in page]:
            sys.exit(f"JupyterLab lacks the extensions {absent}")
        served = {entry["name"] for entry in json.loads(get("api/contents/notebooks"))["content"]}
        if "01-tour.ipynb" not in served:
            sys.exit(f"JupyterLab serves {served}, not the project's notebooks")
    finally:
        lab.terminate()
        lab.wait(30)
    print("workbench lab serves the project", flush=True)


def run_notebook(path: Path) -> bool:
    start = time.monotonic()
    done = subprocess.run([SCRIPTS / "jupyter-execute", "--timeout=120", path], capture_output=True, text=True)
    print(f"{path.name}: {done.stderr[-3000:] if done.returncode else f'{time.monotonic() - start:.0f} s'}", flush=True)
    return done.returncode == 0


if __name__ == "__main__":
    # No kernel, extension or setting of the user's own may stand in for one that the install lacks.
    for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"):
        os.environ[name] = str(Path(name.lower()).resolve())
    os.environ["PATH"] = f"{SCRIPTS}{os.pathsep}{os.environ['PATH']}"
    check_files(Path(sys.argv[1]))
    check_init(Path(sys.argv[1]))
    check_lab()
    check_widgets()
    if not (pattern := os.environ.get("NOTEBOOKS", "*")):
        sys.exit()
    notebooks = sorted(PROJECT.glob(f"notebooks/{pattern}.ipynb"))
    with ThreadPoolExecutor(2) as pool:
        passed = list(pool.map(run_notebook, notebooks))
    print(f"{sum(passed)} of {len(passed)} notebooks ran on Python {platform.python_version()}")
    sys.exit(not (passed and all(passed)))
