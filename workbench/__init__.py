"""Judgment Workbench: evaluate search and QA systems with labels from LLMs and from people.

The names in `__all__` are the public interface. The modules beneath may change between releases. Each name is imported
on first use, so that nobody waits for plotly, ipywidgets or openai without needing them.
"""

import sys
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from workbench import bioasq, chat, qa, search
    from workbench.agreement.consensus import consensus
    from workbench.agreement.contrasts import agreement_difference, human_parity
    from workbench.agreement.grades import binarize, confusion, disputed, grade_mix, leniency, shared_labels
    from workbench.agreement.overlay import overlay
    from workbench.agreement.pairs import agreement
    from workbench.agreement.panel import reliability
    from workbench.collection import Collection, load
    from workbench.correction.budget import label_budget
    from workbench.correction.estimation import estimate
    from workbench.correction.means import estimate_mean
    from workbench.correction.plans import select
    from workbench.figures import plot
    from workbench.figures.export import save
    from workbench.figures.tables import table
    from workbench.formats.labels import read_labels
    from workbench.formats.plan import write_plan
    from workbench.formats.runs import read_runs
    from workbench.formats.trec import write_qrels
    from workbench.frames import Scale
    from workbench.leaderboard.board import leaderboard
    from workbench.leaderboard.judges import compare_leaderboards, flips
    from workbench.leaderboard.significance import compare_systems
    from workbench.llm.relevance import judge
    from workbench.llm.standin import simulated_llm
    from workbench.messages import DataWarning, InputError
    from workbench.pooling import coverage, judged_at, judged_depth, pool, pool_depth, unjudged
    from workbench.scoring.evaluation import evaluate
    from workbench.scoring.reusability import leave_one_out, unique_relevant
    from workbench.widgets.board import explore_leaderboard
    from workbench.widgets.confusion import explore_confusion
    from workbench.widgets.rejudging import rejudge
    from workbench.widgets.search import explore_search

_HOMES = {
    "agreement.consensus": "consensus",
    "agreement.contrasts": "agreement_difference human_parity",
    "agreement.grades": "binarize confusion disputed grade_mix leniency shared_labels",
    "agreement.overlay": "overlay",
    "agreement.pairs": "agreement",
    "agreement.panel": "reliability",
    "collection": "Collection load",
    "correction.budget": "label_budget",
    "correction.estimation": "estimate",
    "correction.means": "estimate_mean",
    "correction.plans": "select",
    "figures.export": "save",
    "figures.tables": "table",
    "formats.labels": "read_labels",
    "formats.plan": "write_plan",
    "formats.runs": "read_runs",
    "formats.trec": "write_qrels",
    "frames": "Scale",
    "leaderboard.board": "leaderboard",
    "leaderboard.judges": "compare_leaderboards flips",
    "leaderboard.significance": "compare_systems",
    "llm.relevance": "judge",
    "llm.standin": "simulated_llm",
    "messages": "DataWarning InputError",
    "pooling": "coverage judged_at judged_depth pool pool_depth unjudged",
    "scoring.evaluation": "evaluate",
    "scoring.reusability": "leave_one_out unique_relevant",
    "widgets.board": "explore_leaderboard",
    "widgets.confusion": "explore_confusion",
    "widgets.rejudging": "rejudge",
    "widgets.search": "explore_search",
}
_HOME = {name: module for module, names in _HOMES.items() for name in names.split()}
_NAMESPACES = {"bioasq": "bioasq", "chat": "chat", "plot": "figures.plot", "qa": "qa", "search": "search"}

__all__ = [
    "Collection",
    "DataWarning",
    "InputError",
    "Scale",
    "agreement",
    "agreement_difference",
    "binarize",
    "bioasq",
    "chat",
    "compare_leaderboards",
    "compare_systems",
    "confusion",
    "consensus",
    "coverage",
    "disputed",
    "estimate",
    "estimate_mean",
    "evaluate",
    "explore_confusion",
    "explore_leaderboard",
    "explore_search",
    "flips",
    "grade_mix",
    "human_parity",
    "judge",
    "judged_at",
    "judged_depth",
    "label_budget",
    "leaderboard",
    "leave_one_out",
    "leniency",
    "load",
    "overlay",
    "plot",
    "pool",
    "pool_depth",
    "qa",
    "read_labels",
    "read_runs",
    "rejudge",
    "reliability",
    "save",
    "search",
    "select",
    "shared_labels",
    "simulated_llm",
    "table",
    "unique_relevant",
    "unjudged",
    "write_plan",
    "write_qrels",
]


class _Package(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name in _NAMESPACES:
            return import_module(f"workbench.{_NAMESPACES[name]}")
        if name not in _HOME:
            raise AttributeError(f"module 'workbench' has no attribute {name!r}")
        return getattr(import_module(f"workbench.{_HOME[name]}"), name)

    def __setattr__(self, name: str, value: Any) -> None:
        """Importing the package `workbench.agreement` must not hide the function `wb.agreement`."""
        if not (name in _HOME and isinstance(value, ModuleType)):
            super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return [*__all__, *(name for name in super().__dir__() if name.startswith("__"))]


sys.modules[__name__].__class__ = _Package
