"""Measures that see a document as relevant or not, as trec_eval defines them. Bpref: Buckley and Voorhees (2004)."""

import polars as pl

from workbench.analysis.measures.terms import GRADE, PLACE, RANK, RETRIEVED, Terms, share

_EPSILON = 1e-5  # trec_eval's smoothing.


def precision(t: Terms) -> pl.Expr:
    """Relevant documents in the top k, over k; with no cut-off, over those retrieved."""
    return share(t.seen(), RETRIEVED if t.cutoff is None else pl.lit(t.cutoff))


def recall(t: Terms) -> pl.Expr:
    """Relevant documents retrieved, over all that are relevant."""
    return share(t.seen(), t.all_relevant())


def f_measure(t: Terms, beta: float = 1.0) -> pl.Expr:
    """(1 + beta²) P R / (beta² P + R)."""
    p = precision(t)
    r = recall(t)
    return share((1 + beta**2) * p * r, beta**2 * p + r)


def average_precision(t: Terms) -> pl.Expr:
    """The sum of the precision at each relevant document, over all that are relevant."""
    return share(t.total(PLACE / RANK), t.all_relevant())


def reciprocal_rank(t: Terms) -> pl.Expr:
    """1 over the rank of the first relevant document."""
    return share(pl.lit(1.0), t.first_rank())


def success(t: Terms) -> pl.Expr:
    """1 if any relevant document is retrieved."""
    return (t.seen() > 0).cast(float)


def r_precision(t: Terms) -> pl.Expr:
    """Precision at rank R, where R documents are relevant."""
    relevant = t.all_relevant()
    return share(t.total(relevant >= RANK), relevant)


def bpref(t: Terms) -> pl.Expr:
    """How seldom a judged non-relevant document outranks a relevant one. Negative grades count as unjudged."""
    nonrelevant = ~t.relevant & (GRADE >= 0)
    relevant = t.all_relevant()
    nonrelevant_above, all_nonrelevant = (
        pl.min_horizontal(count, relevant) for count in (t.so_far(nonrelevant), t.topic(nonrelevant.sum()))
    )
    penalty = share(nonrelevant_above, all_nonrelevant)
    return share(t.total(pl.when(t.relevant).then(1 - penalty)), relevant)


def judged(t: Terms) -> pl.Expr:
    """The share of the documents retrieved that have a label."""
    return share(t.seen(), RETRIEVED.clip(upper_bound=t.cutoff) if t.cutoff else RETRIEVED)


def inferred_average_precision(t: Terms) -> pl.Expr:
    """AP estimated from a sample of the pool (Yilmaz and Aslam, 2006). A negative grade is pooled, but not judged."""
    relevant = t.so_far(t.relevant) - 1
    nonrelevant = t.so_far(~t.relevant & (GRADE >= 0))
    pooled = PLACE - 1
    precision = (1 + pooled * (relevant + _EPSILON) / (relevant + nonrelevant + 2 * _EPSILON)) / RANK
    return share(t.total(pl.when(t.relevant).then(precision)), t.all_relevant())


def interpolated_precision(t: Terms, recall: float) -> pl.Expr:
    """The best precision at any rank that reaches a level of recall, as in `IPrec@0.5`."""
    needed = (recall * t.all_relevant() + 0.9).floor()  # This is how trec_eval 9 rounds.
    return t.most(pl.when(needed <= PLACE).then(PLACE / RANK))
