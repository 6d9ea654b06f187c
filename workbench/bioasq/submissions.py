"""Submissions against a gold file, question by question."""

from pathlib import Path

import polars as pl

from workbench.analysis.leaderboards.board import leaderboard
from workbench.bioasq.questions import Question, read_questions
from workbench.bioasq.scoring.kinds import score_questions
from workbench.messages import InputError
from workbench.reading.detect import expand
from workbench.reading.files import name_files, other_encoding
from workbench.saving import StrPath


def scores(gold: StrPath, *submissions: StrPath, edition: int = 9, encoding: str | None = None) -> pl.DataFrame:
    """`system, kind, query_id, measure, value` for each kind of answer that a submission and the gold file both have.

    `wb.leaderboard(scores, by="kind")` gives the official evaluator's numbers. An unanswered question has a null value.
    The measures are those of Tsatsaronis et al. (2015).

    Args:
        submissions: files, or folders of them.
        edition: the challenge's number, which picks that year's rules.

    >>> wb.bioasq.scores("data/sample/bioasq/gold.json", "data/sample/bioasq/submissions")["system"].n_unique()
    2
    """
    with other_encoding(encoding):
        return score_questions(read_questions(gold), _read(submissions), edition)


def totals(values: pl.DataFrame, *, resamples: int, seed: int) -> pl.DataFrame:
    """The leaderboard of `scores` in their own order, with the `questions` in each value and those `unanswered`."""
    key = ["system", "kind", "measure"]
    board = leaderboard(values, by="kind", resamples=resamples, seed=seed)
    gaps = values.group_by(key, maintain_order=True).agg(unanswered=pl.col("value").null_count())
    rows = gaps.join(board, on=key, maintain_order="left")
    return rows.select(*key, "value", "low", "high", questions="topics", unanswered="unanswered")


def answers(gold: StrPath, *submissions: StrPath, encoding: str | None = None) -> pl.DataFrame:
    """Each exact answer beside the gold one: `system, query_id, kind, question, gold, prediction`.

    >>> wb.bioasq.answers("data/sample/bioasq/gold.json", "data/sample/bioasq/submissions").columns[-2:]
    ['gold', 'prediction']
    """
    with other_encoding(encoding):
        asked, submitted = [q for q in read_questions(gold) if q.exact_answer], _read(submissions)
    rows = []
    for system, questions in submitted.items():
        given = {question.id: _shown(question) for question in questions}
        rows += [(system, q.id, q.type, q.body, _shown(q), given.get(q.id)) for q in asked]
    texts, lists = ("system", "query_id", "kind", "question"), ("gold", "prediction")
    schema = pl.Schema({**dict.fromkeys(texts, pl.String()), **dict.fromkeys(lists, pl.List(pl.String))})
    return pl.DataFrame(rows, schema, orient="row")


def _shown(question: Question) -> list[str]:
    return [" / ".join(entry) for entry in question.exact_answer]


def _read(submissions: tuple[StrPath, ...]) -> dict[str, list[Question]]:
    files = name_files(Path(file) for file in expand(submissions))
    if not files:
        raise InputError("Name at least one submission.")
    return {name: read_questions(path) for path, name in files.items()}
