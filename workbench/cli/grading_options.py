"""What the commands for grading by people share: their flags, and serving a widget."""

import os
from pathlib import Path
from typing import Any

import typer

from workbench.benchmarks import resolve
from workbench.cli.options import CRITERIA, REQUIRED, SEED, flag, read_criteria
from workbench.messages import count, note
from workbench.reading.files import read_text

# Each flag goes by the name of the argument that it gives.
COLLECTION = flag(
    str, REQUIRED, "COLLECTION", "A name under data/, a folder, or chat:NAME, chat-pairs:NAME or qa:NAME."
)
QUEUE = {
    "items": flag(Path, None, "--plan PLAN", "Take the items of this plan, or of any table of their ids."),
    "unjudged": flag(int, None, "--unjudged DEPTH", "Take the unjudged documents down to this rank.", min=1),
    "sample": flag(int, None, "--sample N", "Take only N items, drawn at random.", min=1),
}
RUBRIC = {
    "criteria": CRITERIA,
    "scale": flag(str, None, "--scale SCALE", "As in 0-3 or A/B/tie. By default, the collection's."),
    "guidelines": flag(
        Path, None, "--guidelines FILE", "A text to show beside each item. By default, the collection's."
    ),
    "show": flag(list[str], None, "--show COLUMN", "A column to read. Repeatable. By default, all texts."),
}
SERVING = {
    "annotator": flag(str, REQUIRED, "--annotator NAME", "The name that the labels go by."),
    "sample": QUEUE["sample"],
    "seed": SEED,
    "renew": flag(bool, False, "--renew", "Make the queue anew, not as it was first opened."),
    "browser": flag(bool, True, "--browser/--no-browser", "Open a browser, as well as printing the URL."),
    "port": flag(int, 8866, "--port N", "The first port to try.", min=1, max=65000),
}


def as_arguments(flags: dict[str, Any]) -> dict[str, Any]:
    """The flags that were given, with the rubric and the guidelines in place of their files."""
    readers: dict[str, Any] = {"criteria": read_criteria, "guidelines": read_text, "items": str}
    return {
        name: readers[name](value) if name in readers else value for name, value in flags.items() if value is not None
    }


def serve_widget(collection: str, port: int, browser: bool, opener: str = "rejudge", **flags: Any) -> None:
    """Serve the widget of `wb.rejudge`, or another `opener`. It is opened here first, to report bad input."""
    from workbench.widgets.rejudging.serving import serve

    options = as_arguments(flags)
    widget = resolve(f"workbench:{opener}")(collection, **options)
    task = f"{count(widget.items.height, 'item')} to grade" if opener == "rejudge" else "Judging live"
    typer.echo(f"{task}, into {widget.path}. Ctrl+C stops.", err=True)
    widget.close()
    options.pop("renew", None)
    if "JUPYTERHUB_SERVICE_PREFIX" in os.environ:
        note(
            "This page is for a browser on this machine, and JupyterHub's proxy does not reach it. Run this in a "
            f"notebook instead:\nimport workbench as wb\nwb.{opener}({collection!r}, **{options!r})"
        )
    serve(f"workbench:{opener}", collection, options, port=port, browser=browser)
