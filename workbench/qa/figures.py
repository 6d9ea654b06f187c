"""Figures of question answering across languages."""

import re
from pathlib import Path

import plotly.graph_objects as go
import polars as pl

from workbench.analysis.leaderboards.board import leaderboard
from workbench.frames import distinct_values
from workbench.messages import InputError, note
from workbench.paper.export import save_pictures
from workbench.paper.figures import systems
from workbench.paper.figures.layout import (
    has_repeats,
    keep_one,
    label_and_fit,
    new_figure,
    require_columns,
)
from workbench.paper.figures.text import hover, with_interval
from workbench.paper.figures.traces import matrix_trace
from workbench.qa import scoring
from workbench.qa.squad import LANGUAGES

_SOURCE = 'wb.leaderboard(..., by=["context_language", "question_language"])'
_NAMES = {"f1": "F1", "exact_match": "Exact match"}


def _one_measure(board: pl.DataFrame, measure: str | None) -> tuple[pl.DataFrame, str]:
    require_columns(board, _SOURCE, "system", "context_language", "question_language", "value", "low", "high")
    board, measure = keep_one(keep_one(board, "judge")[0], "measure", measure)
    if has_repeats(board, "system", "context_language", "question_language"):
        raise InputError(
            "This figure takes one row per system and pair of languages. Filter the leaderboard to one split."
        )
    order = pl.col("context_language", "question_language").cast(pl.Enum(LANGUAGES))
    return board.sort(order, maintain_order=True), _NAMES.get(measure or "", measure or "Score")


def language_matrix(board: pl.DataFrame, *, system: str | None = None, measure: str | None = None) -> go.Figure:
    """A heatmap of one system's score for each language of context and of question, from a leaderboard by both.

    >>> board = wb.leaderboard(wb.qa.scores(wb.qa.load("sample")), by=["context_language", "question_language"])
    >>> figure = wb.plot.language_matrix(board, system="sim-large", measure="f1")
    """
    board, name = _one_measure(board, measure)
    board, system = keep_one(board.drop_nulls("value"), "system", system)
    contexts, questions = (
        [code for code in LANGUAGES if code in board[c]] for c in ("context_language", "question_language")
    )
    rows = board.select("context_language", "question_language", "value", "low", "high").rows()
    trace = matrix_trace(
        [questions.index(row[1]) for row in rows],
        [contexts.index(row[0]) for row in rows],
        [row[2] / 100 for row in rows],
        [hover(f"Context {c}, question {q}", f"{name} {with_interval(*numbers)}") for c, q, *numbers in rows],
        [f"{row[2]:.1f}" for row in rows],
    )
    x = f"Question’s language ({name} of {system})"
    return label_and_fit(new_figure(trace), x=x, y="Context’s language", rows=contexts, columns=questions, aspect=0.5)


def english_gap(board: pl.DataFrame, *, measure: str | None = None) -> go.Figure:
    """A figure of how far each system falls below its English score, from a leaderboard of `wb.qa.english_gap`.

    It shows the settings where context and question share a language; if there are none, all.

    >>> gaps = wb.qa.english_gap(wb.qa.scores(wb.qa.load("sample")))
    >>> figure = wb.plot.english_gap(wb.leaderboard(gaps, by=["context_language", "question_language"]), measure="f1")
    """
    board, name = _one_measure(board, measure)
    context = pl.col("context_language")
    question = pl.col("question_language")
    same = board.filter(context == question)
    board = (
        same.with_columns(row=context) if same.height else board.with_columns(row=context + ", asked in " + question)
    )
    title = pl.lit(f"{name} less that in English on the same questions")
    figure = systems.leaderboard(board.select("value", "low", "high", system="row", judge="system", measure=title))
    return figure.update_xaxes(rangemode="tozero", zeroline=True)


def save_figures(values: pl.DataFrame, folder: Path, resamples: int, seed: int) -> None:
    """Save each system's matrix of languages, and the gap from English, for each split."""
    for (split,), part in values.group_by("split", maintain_order=True):
        prefix = f"{split}-" if split else ""
        board = leaderboard(part, by=scoring.SETTING[1:], resamples=0)
        for system in distinct_values(board, "system"):
            name = re.sub(r"[^\w.+-]", "_", system)
            save_pictures(language_matrix(board, system=system), folder / f"{prefix}matrix-{name}")
        try:
            gaps = leaderboard(scoring.english_gap(part), by=scoring.SETTING[1:], resamples=resamples, seed=seed)
        except InputError as error:
            note(str(error))
        else:
            save_pictures(english_gap(gaps), folder / f"{prefix}english-gap")
