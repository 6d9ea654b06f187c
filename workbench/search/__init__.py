"""Search suites: RRE ratings run against versions of a search engine. The names in `__all__` are public."""

from workbench.formats.rre import write_ratings
from workbench.scoring.levels import drops, levels
from workbench.search.engine import Found, Hit, Query
from workbench.search.running import run

__all__ = ["Found", "Hit", "Query", "drops", "levels", "run", "write_ratings"]


def __dir__() -> list[str]:
    return __all__
