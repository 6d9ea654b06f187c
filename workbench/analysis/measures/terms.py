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
# For use in a term: how many documents the measure has seen in the ranking, down to and with this one.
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
        """How many documents of the ranking meet the condition, down to and with this one."""
        name = f"{self.prefix}_count{len(self.counts)}"
        self.counts.append(condition.alias(name))
        return pl.col(name)

    def seen(self) -> pl.Expr:
        """How many documents the measure sees in the ranking, down to the cut-off."""
        return pl.col(f"{self.prefix}_seen")

    def first_rank(self) -> pl.Expr:
        """The rank of the first of those, or 0."""
        return pl.col(f"{self.prefix}_first")

    def total(self, term: pl.Expr) -> pl.Expr:
        """The sum of a term over those documents."""
        name = f"{self.prefix}_sum{len(self.sums)}"
        self.sums.append(term.cast(pl.Float64).fill_null(0.0).alias(name))
        return pl.col(name)

    def most(self, term: pl.Expr) -> pl.Expr:
        """As `total`, but the largest term, or 0."""
        name = f"{self.prefix}_max{len(self.maxima)}"
        self.maxima.append(term.cast(pl.Float64).fill_null(0.0).alias(name))
        return pl.col(name)

    def among_labels(self, expression: pl.Expr) -> pl.Expr:
        """For use in a term: what an expression over all the topic's labels gives for this document's."""
        name = f"{self.prefix}_label{len(self.of_labels)}"
        self.of_labels.append(expression.over("topic").alias(name))
        return pl.col(name)

    def topic(self, aggregate: pl.Expr) -> pl.Expr:
        """An aggregate of the topic's labels, which come sorted by grade, highest first."""
        name = f"{self.prefix}_fact{len(self.facts)}"
        self.facts.append(aggregate.cast(pl.Float64).alias(name))
        return pl.col(name)

    def within(self, rank: pl.Expr) -> pl.Expr:
        return rank > 0 if self.cutoff is None else rank <= self.cutoff

    def all_relevant(self) -> pl.Expr:
        return self.topic(self.relevant.sum())


def share(top: pl.Expr, bottom: pl.Expr) -> pl.Expr:
    """A ratio that is 0 where there is nothing to divide by, as in trec_eval."""
    return pl.when(bottom > 0).then(top / bottom).otherwise(0.0)
