"""The options of adaptive judging, which `select`, `estimate` and `rejudge` share."""

from typing import Annotated

import typer

PANEL = "Adaptive judging"

Adaptive = Annotated[
    bool, typer.Option("--adaptive", help="Work round by round, from the human labels so far.", rich_help_panel=PANEL)
]
Top = Annotated[
    int | None, typer.Option(metavar="K", min=1, help="Decide only the top K systems.", rich_help_panel=PANEL)
]
Baseline = Annotated[
    str | None, typer.Option(metavar="SYSTEM", help="Decide only each system against this.", rich_help_panel=PANEL)
]
System = Annotated[
    str | None,
    typer.Option("--system", metavar="SYSTEM", help="Decide only this against the baseline.", rich_help_panel=PANEL),
]
