"""`wb.plot`: each function takes a result frame, and returns a plotly figure."""

from typing import Any

from workbench import benchmarks

_FIGURES = {
    "agreement": ("agreement", "agreement_cost", "agreement_matrix", "confusion", "grade_mix", "topic_agreement"),
    "composing": ("panels", "relabel"),
    "few_labels": ("label_budget", "replay"),
    "pools": ("judged_at", "pool_depth"),
    "systems": ("judge_scatter", "leaderboard", "rank_shift", "significance", "topic_scores"),
}
_IMPORT_PATHS = {
    name: f"workbench.paper.figures.{module}:{name}" for module, names in _FIGURES.items() for name in names
}
_IMPORT_PATHS |= benchmarks.registered("PLOTS")

__all__ = sorted(_IMPORT_PATHS)


def __getattr__(name: str) -> Any:
    if name not in _IMPORT_PATHS:
        raise AttributeError(f"wb.plot has no attribute {name!r}")
    return benchmarks.resolve(_IMPORT_PATHS[name])


def __dir__() -> list[str]:
    return __all__
