"""What the commands for grading by people share: their options, and serving a widget."""

from pathlib import Path
from typing import Annotated, Any

import typer

from workbench.messages import count
from workbench.reading.files import read_text

Collection = Annotated[str, typer.Argument(metavar="COLLECTION", help="A name under data/, or a folder.")]
Annotator = Annotated[str, typer.Option(metavar="NAME", help="The name that the labels go by.")]
Plan = Annotated[
    Path | None, typer.Option("--plan", metavar="PLAN", help="Take the items of this table of query_id and doc_id.")
]
Unjudged = Annotated[
    int | None, typer.Option(metavar="DEPTH", min=1, help="Take the unjudged documents down to this rank.")
]
Sample = Annotated[int | None, typer.Option(metavar="N", min=1, help="Take only N items, drawn at random.")]
Scale = Annotated[str | None, typer.Option(help="As in 0-3 or A/B/tie. By default, the collection's.")]
Guidelines = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A text to show beside each item. By default, the collection's.")
]
Renew = Annotated[bool, typer.Option("--renew", help="Make the queue anew, not as it was first opened.")]
Browser = Annotated[bool, typer.Option(help="Open a browser, as well as printing the URL.")]
Port = Annotated[int, typer.Option(min=1, max=65000, help="The first port to try.")]


def text_of(guidelines: Path | None) -> str | None:
    return None if guidelines is None else read_text(guidelines)


def serve_like(widget: Any, collection: str, options: dict[str, Any], task: str = "", **serving: Any) -> None:
    """Serve a widget like this one. It was opened so that bad input stops the command, and not the page."""
    from workbench.widgets.rejudging.serving import serve

    task = task or f"{count(widget.items.height, 'item')} to grade"
    typer.echo(f"{task}, into {widget.path}. Ctrl+C stops.", err=True)
    widget.close()
    serve(collection, options, **serving)
