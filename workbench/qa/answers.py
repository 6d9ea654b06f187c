"""Systems' answers as a frame, and having an LLM or a person grade them."""

from pathlib import Path
from typing import Any

import polars as pl

from workbench.collection.loading import Collection, collect_items
from workbench.frames import PAIR, Scale, as_labels
from workbench.messages import InputError
from workbench.project import places_of
from workbench.qa.scoring import match_labels, matched
from workbench.qa.squad import read_answers
from workbench.reading.files import other_encoding
from workbench.saving import StrPath

_SCALE = Scale((0, 1), ("Wrong", "Correct"))
_GUIDELINES = "Correct: it means the same as a gold answer, in whatever words.\nWrong: anything else."
_TASK = "Text: {context}\n\nQuestion: {question}\n\nRight answers: {gold_answers}"


def load(
    dataset: StrPath = "sample",
    predictions: StrPath | None = None,
    *,
    language: str | None = None,
    encoding: str | None = None,
) -> pl.DataFrame:
    """Each system's `prediction` beside each `question`, its `context` and its `gold` answers.

    Args:
        dataset: a file, a folder of MLQA- or XQuAD-named files, or a name under `data/`.
        predictions: a file or a folder. By default, the dataset's folder `predictions`.
        language: the answers' language, where the files' names do not give it.

    >>> load("sample")["context_language"].unique().sort().to_list()
    ['de', 'en', 'es']
    """
    with other_encoding(encoding):
        if (path := next(filter(Path.exists, places_of(dataset)), None)) is None:
            raise InputError(f"There is no dataset, file or folder {str(dataset)!r}. `workbench fetch xquad` gets one.")
        path = path / "qa" if (path / "qa").is_dir() else path
        if predictions is not None:
            predictions = next(filter(Path.exists, places_of(predictions)[1:]), predictions)
        elif not (path / "predictions").is_dir():
            raise InputError(f"{path} has no folder predictions. Make one, or name the predictions too.")
        folder = path.resolve() if path.is_dir() else path.resolve().parent
        name = folder.parent.name if folder.name == "qa" else folder.name
        return read_answers(path, predictions or path / "predictions", language).with_columns(dataset=pl.lit(name))


def labels(answers: pl.DataFrame, *, f1_from: float = 0.5) -> pl.DataFrame:
    """Labels on 0-1 for the agreement tools: exact match, F1 from a threshold, and whoever used `rejudge`.

    >>> wb.qa.labels(wb.qa.load("sample"))["judge"].unique(maintain_order=True).to_list()
    ['exact_match', 'f1>=0.5']
    """
    return as_collection(answers, f1_from=f1_from).labels


def as_collection(answers: pl.DataFrame | StrPath, *, f1_from: float = 0.5) -> Collection:
    """The answers' `items` and `labels`, for campaigns and explorers. `wb.load` and the commands know it as `qa:NAME`.

    >>> wb.qa.as_collection("sample").judges
    ['exact_match', 'f1>=0.5']
    """
    answers = answers if isinstance(answers, pl.DataFrame) else load(answers)
    names = set(answers.get_column("dataset", default=["answers"]))
    if len(names) != 1:
        raise InputError(f"People's labels are kept per dataset, and these answers are of {len(names)}.")
    # Sort by how near F1 is to 0.5, so that after the disputed answers a queue has those that exact match most likely
    # misjudges.
    rows = items(matched(answers).sort((pl.col("f1") - 0.5).abs(), maintain_order=True))
    return collect_items(f"{names.pop()}-qa", rows, match_labels(answers, f1_from), _SCALE, _GUIDELINES)


def side_by_side(answers: pl.DataFrame, labels: pl.DataFrame | None = None) -> pl.DataFrame:
    """The answers with their `exact_match` and `f1` from 0 to 1, and a column for each further judge in `labels`.

    >>> wb.qa.side_by_side(wb.qa.load("sample")).columns[-3:]
    ['exact_match', 'f1', 'doc_id']
    """
    rows = matched(answers)
    for (name,), judge_labels in [] if labels is None else as_labels(labels).group_by("judge", maintain_order=True):
        if name not in rows:
            rows = rows.join(
                judge_labels.select(*PAIR, pl.col("grade").alias(name)), on=PAIR, how="left", maintain_order="left"
            )
    return rows


def items(answers: pl.DataFrame) -> pl.DataFrame:
    """The answers as items, for `wb.judge`, `wb.try_prompts` and whatever else takes items.

    Their texts are `question`, `answer`, `gold_answers` and `context`. An empty or missing answer has a reason in
    `automatic_zero`, so that no model is asked about it.

    >>> wb.qa.items(wb.qa.load("sample")).columns[:5]
    ['query_id', 'doc_id', 'system', 'question', 'answer']
    """
    answer = pl.col("prediction").fill_null("").alias("answer")
    gold = pl.col("gold").list.join(" | ")
    zero = pl.when(~answer.str.contains(r"\S")).then(pl.lit("No answer"))
    return matched(answers).select(
        *PAIR, "system", "question", answer, gold_answers=gold, context="context", automatic_zero=zero
    )


def judge(answers: pl.DataFrame, *, model: str, name: str | None = None, **options: Any) -> pl.DataFrame:
    """An LLM's labels of the answers, as wrong (0) or correct (1). An empty or missing one gets an `automatic` 0.

    `options` are those of `wb.judge`, such as `criteria`, `budget` and `dry_run`. In your own prompt or examples,
    `query` is the context with the question and the gold answers, and `passage` is the answer.

    >>> plan = wb.qa.judge(wb.qa.load("sample"), model="any-model", dry_run=True)
    """
    from workbench.judging import pipeline

    rows = items(answers)
    prompt = Path(__file__).with_name("prompt.txt").read_text("utf-8")
    if not options.get("criteria"):
        if "prompt" in options or "query" in getattr(options.get("examples"), "columns", ()):
            prompt = prompt.replace(_TASK, "{query}").replace("{answer}", "{passage}")
            rows = rows.with_columns(query=pl.format(_TASK), passage="answer")
        options = {"prompt": prompt, "scale": _SCALE} | options
    return pipeline.judge(rows, model=model, name=name, **options)


def rejudge(answers: pl.DataFrame, *, annotator: str, **options: Any) -> Any:
    """The widget of `wb.rejudge`, on the answers. `labels` then has the annotator too.

    Those on which exact match and F1 differ come first, and every third is drawn at random.

    `options` are those of `wb.rejudge`, such as `sample` and `blind`.

    >>> wb.qa.rejudge(wb.qa.load("sample"), annotator="me", sample=5).items.height
    5
    """
    from workbench.widgets.rejudging import session

    # No queue is kept, since each call may bring other answers.
    options["renew"] = not options.get("campaign")
    return session.rejudge(as_collection(answers), annotator=annotator, **options)
