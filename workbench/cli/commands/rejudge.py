from typing import Any

from workbench.analysis.correction.inputs import refuse_adaptive_options
from workbench.cli import grading_options as grading
from workbench.cli.options import ADAPTIVE, AIM, PREDICTORS, flag, with_options
from workbench.messages import InputError, listing

_ADAPTIVE_ONLY = {
    "measure": flag(str, None, "--measure -m NAME", "With --adaptive: by default, nDCG@10."),
    "judge": flag(str, None, "--judge NAME", "With --adaptive: the LLM to start from."),
    "predictors": PREDICTORS,
    "human": flag(str, None, "--human NAME", "With --adaptive: a person whose labels count too."),
} | AIM
_NOT_WITH_ADAPTIVE = ("items", "unjudged", "sample", "criteria", "show", "renew", "adjudicate", "campaign", "gap")


@with_options(
    collection=grading.COLLECTION,
    **grading.SERVING | grading.QUEUE | grading.RUBRIC,
    blind=flag(bool, True, "--blind/--no-blind", "Hide an item's other grades until it is graded."),
    adjudicate=flag(bool, False, "--adjudicate", "Show all grades first, and record a final one."),
    campaign=flag(str, None, "--campaign NAME", "Grade your items of a campaign, or with --adjudicate its disputes."),
    gap=flag(float, None, "--gap N", "Adjudicate only a campaign's items whose grades are at least this far apart."),
    adaptive=ADAPTIVE,
    **_ADAPTIVE_ONLY,
    leaderboard=flag(bool, True, "--leaderboard/--no-leaderboard", "With --adaptive: start with the systems on show."),
)
def command(adaptive: bool, leaderboard: bool, **flags: Any) -> None:
    """Serve the rejudge widget alone, and print its URL. A plan's order is kept; else the most disputed lead."""
    if not adaptive:
        refuse_adaptive_options(**{name: flags[name] for name in _ADAPTIVE_ONLY})
        grading.serve_widget(**flags)
    elif conflicting := [f"--{name}".replace("items", "plan") for name in _NOT_WITH_ADAPTIVE if flags.pop(name)]:
        raise InputError(f"--adaptive chooses the items. Leave out {listing(conflicting)}.")
    else:
        grading.serve_widget(**flags, opener="rejudge_live", leaderboard=leaderboard)
