"""The pieces that a measure is written in.

Every measure is a formula over sums of one term per document that it sees in the ranking, and facts about the topic.
Its `Family` says which documents it sees: the fewer, the faster. A measure only states its terms here. `evaluate`
then computes those of all runs together.
"""

from dataclasses import dataclass, field

import polars as pl

RANK = pl.col("rank")
GRADE = pl.col("grade")
RETRIEVED = pl.col("retrieved")
# For use in a term: this document's position, from 1, among those of the ranking that the measure sees.
PLACE = pl.col("place")


@dataclass
class Terms:
    cutoff: int | None
    relevant: pl.Expr
    prefix: str
    sums: list[pl.Expr] = field(default_factory=list)
    facts: list[pl.Expr] = field(default_factory=list)
    maxima: list[pl.Expr] = field(default_factory=list)
    of_labels: list[pl.Expr] = field(default_factory=list)
    counts: list[pl.Expr] = field(default_factory=list)

    def so_far(self, condition: pl.Expr) -> pl.Expr:
        """How many documents of the ranking meet the condition, down to and including this one."""
        return self._request(self.counts, "count", condition)

    def seen(self) -> pl.Expr:
        """How many documents the measure sees in the ranking, down to the cut-off."""
        return pl.col(f"{self.prefix}_seen")

    def first_rank(self) -> pl.Expr:
        """The rank of the first of those, or 0."""
        return pl.col(f"{self.prefix}_first")

    def total(self, term: pl.Expr) -> pl.Expr:
        """The sum of a term over those documents."""
        return self._request(self.sums, "sum", term.cast(float).fill_null(0.0))

    def most(self, term: pl.Expr) -> pl.Expr:
        """As `total`, but the largest term, or 0."""
        return self._request(self.maxima, "max", term.cast(float).fill_null(0.0))

    def among_labels(self, expression: pl.Expr) -> pl.Expr:
        """For use in a term: what an expression over all the topic's labels gives for this document's."""
        return self._request(self.of_labels, "label", expression.over("topic"))

    def topic(self, aggregate: pl.Expr) -> pl.Expr:
        """An aggregate of the topic's labels, which come sorted by grade, highest first."""
        return self._request(self.facts, "fact", aggregate.cast(float))

    def _request(self, requests: list[pl.Expr], kind: str, expression: pl.Expr) -> pl.Expr:
        """Ask the engine for a column, and return its name for use in the formula."""
        name = f"{self.prefix}_{kind}{len(requests)}"
        requests.append(expression.alias(name))
        return pl.col(name)

    def within(self, rank: pl.Expr) -> pl.Expr:
        return rank > 0 if self.cutoff is None else rank <= self.cutoff

    def all_relevant(self) -> pl.Expr:
        return self.topic(self.relevant.sum())


def share(top: pl.Expr, bottom: pl.Expr) -> pl.Expr:
    """A ratio that is 0 where there is nothing to divide by, as in trec_eval."""
    return pl.when(bottom > 0).then(top / bottom).otherwise(0.0)
