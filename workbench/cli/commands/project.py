"""The commands that set up a project: `init`, `fetch` and `lab`."""

import os
import socket
import sysconfig
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

import workbench as wb
from workbench.collection.fetching import collections
from workbench.messages import InputError, count
from workbench.project import NOTEBOOKS, init_project, project_root


def init(folder: Annotated[Path, typer.Argument(metavar="DIR", help="The project's folder.")]) -> None:
    """Make a project: the notebooks and the sample collection. Files already there are kept."""
    written = init_project(folder)
    typer.echo(f"Wrote {count(len(written), 'file')}. Next: workbench lab {folder}", err=True)


def fetch(
    name: Annotated[str, typer.Argument(metavar="NAME", help=f"One of {', '.join(collections())}.")],
) -> None:
    """Download a public collection into this project. WORKBENCH_MIRROR names a folder to copy it from instead."""
    root = project_root()
    files = wb.fetch(name, root)
    loader = collections()[name][1]
    typer.echo(f'{name} has {count(len(files), "file")} in {root}. Open it with {loader}("{name}").', err=True)


def lab(
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="The project; by default this one.")] = None,
    browser: Annotated[bool, typer.Option(help="Open a browser, as well as printing the URL.")] = True,
    port: Annotated[int, typer.Option(help="The first port to try.")] = 8888,
) -> None:
    """Open JupyterLab on the project, at its first notebook."""
    root = (folder or project_root()).resolve()
    notebooks = sorted(root.glob(f"{NOTEBOOKS}/*.ipynb"))
    if not notebooks:
        raise InputError(f"{root} has no notebooks. Make it a project first: workbench init {root}")

    from jupyterlab.labapp import LabApp

    os.chdir(root)
    # So that JupyterLab's terminals find `workbench`, though the environment was never activated.
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    arguments = [
        f"--ServerApp.root_dir={root}",
        f"--LabApp.default_url=/lab/tree/{NOTEBOOKS}/{notebooks[0].name}",
        f"--port={_claim_port(port)}",
        "--allow-root",
    ]
    LabApp.launch_instance(arguments if browser else [*arguments, "--no-browser"])


def _claim_port(first: int) -> int:
    """A free port that no other `lab` has chosen. Jupyter looks for one long before it listens, so two could clash."""
    from filelock import lock_descriptor
    from jupyter_core.paths import jupyter_runtime_dir

    (folder := Path(jupyter_runtime_dir())).mkdir(parents=True, exist_ok=True, mode=0o700)
    for port in range(first, first + 50):
        # It stays open, and so locked, until this process ends.
        claim = os.open(folder / f"workbench-{port}.lock", os.O_CREAT | os.O_RDWR, 0o600)
        with suppress(OSError, OverflowError):
            socket.create_server(("localhost", port)).close()
            if lock_descriptor(claim, blocking=False):
                return port
        os.close(claim)
    return first
