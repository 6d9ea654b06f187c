from typing import Annotated

import typer

from workbench.collection.fetching import collections, fetch
from workbench.messages import count
from workbench.project import project_root


def command(name: Annotated[str, typer.Argument(metavar="NAME", help=f"One of {', '.join(collections())}.")]) -> None:
    """Download a public collection into this project. WORKBENCH_MIRROR names a folder to copy it from instead."""
    root = project_root()
    files = fetch(name, root)
    loader = collections()[name][1]
    typer.echo(f'{name} has {count(len(files), "file")} in {root}. Open it with {loader}("{name}").', err=True)
