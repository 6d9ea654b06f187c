"""`wb.rag`: rubrics for answers that are written from retrieved passages. `wb.fetch` has two public sets of them."""

from pathlib import Path
from typing import TYPE_CHECKING

from workbench.messages import choose

if TYPE_CHECKING:
    from workbench.frames import Rubric

__all__ = ["rubric"]

# What this benchmark adds to the core. `workbench.benchmarks` explains the names.
NAMES = {"rag": "workbench.rag"}
COLLECTIONS = {"mtrag": ("workbench.rag", "wb.load"), "summhay": ("workbench.rag", "wb.load")}
TABLES = {"mtrag": "workbench.rag.datasets:mtrag", "summhay": "workbench.rag.datasets:summhay"}


def rubric(*names: str) -> "Rubric":
    """Ready criteria, to pass as `criteria=` by themselves or with your own. By default, the three for whole answers.

    `grounded`, `relevant` and `complete` grade an answer. `covered` grades a nugget that the answer should have, and
    `supported` a sentence with the passage that it cites. For those two, each item is a `part` of an answer.

    >>> list(wb.rag.rubric()), wb.rag.rubric("covered")["covered"].scale.names
    (['grounded', 'relevant', 'complete'], ('missing', 'partly there', 'there'))
    """
    # Every command imports this module, and `--help` must not wait for polars.
    import tomllib

    from workbench.frames import as_rubric

    known = tomllib.loads(Path(__file__).with_name("rubrics.toml").read_text("utf-8"))["criteria"]
    names = names or ("grounded", "relevant", "complete")
    return as_rubric({name: known[choose(name, known, "criterion")] for name in names})


def __dir__() -> list[str]:
    return __all__
