"""`wb.rag`: rubrics for answers that are written from retrieved passages. `wb.fetch` has two public sets of them."""

import tomllib
from pathlib import Path

from workbench.frames import Rubric, as_rubric
from workbench.messages import choose

__all__ = ["rubric"]


def rubric(*names: str) -> Rubric:
    """Ready criteria, to pass as `criteria=` by themselves or with your own. By default, the three for whole answers.

    `grounded`, `relevant` and `complete` grade an answer. `covered` grades a nugget that the answer should have, and
    `supported` a sentence with the passage that it cites. For those two, each item is a `part` of an answer.

    >>> list(wb.rag.rubric()), wb.rag.rubric("covered")["covered"].scale.names
    (['grounded', 'relevant', 'complete'], ('missing', 'partly there', 'there'))
    """
    known = tomllib.loads(Path(__file__).with_name("rubrics.toml").read_text("utf-8"))["criteria"]
    names = names or ("grounded", "relevant", "complete")
    return as_rubric({name: known[choose(name, known, "criterion")] for name in names})


def __dir__() -> list[str]:
    return __all__
