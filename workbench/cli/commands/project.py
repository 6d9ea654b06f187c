"""The commands that set up a project: `init`, `fetch` and `lab`."""

import os
import sysconfig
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
        f"--port={port}",
        "--allow-root",
    ]
    LabApp.launch_instance(arguments if browser else [*arguments, "--no-browser"])
