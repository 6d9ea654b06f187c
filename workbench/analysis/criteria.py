"""Running an analysis on each criterion, so that no result mixes two, and on each draw of imputed labels."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec

import polars as pl

from workbench.analysis.rubins_rules import count_draws, pool_results, with_basis
from workbench.frames import MissingJudge, judge_names
from workbench.messages import InputError, note
from workbench.reading.exchange import labels_frame
from workbench.reading.files import other_encoding

Arguments = ParamSpec("Arguments")
Analysis = Callable[[pl.DataFrame], pl.DataFrame]


def by_criterion(analysis: Callable[Arguments, pl.DataFrame]) -> Callable[Arguments, pl.DataFrame]:
    """Give an analysis its `labels` as a frame, one criterion at a time, and put `criterion` before its results.

    A criterion that lacks the judges whom the analysis needs is left out, unless all do. Of imputed labels,
    `evaluate` and `binarize` keep the draws apart, and `agreement` pools them. `frames.as_labels` refuses them in any
    other analysis.
    """
    signature = inspect.signature(analysis)

    @wraps(analysis)
    def run_by_criterion(*arguments: Arguments.args, **options: Arguments.kwargs) -> pl.DataFrame:
        call = signature.bind(*arguments, **options)
        call.apply_defaults()

        def analyse(labels: pl.DataFrame) -> pl.DataFrame:
            call.arguments["labels"] = labels
            return analysis(*call.args, **call.kwargs)

        def analyse_draws(labels: pl.DataFrame) -> pl.DataFrame:
            if "draw" in labels and labels["draw"].count():
                if analysis.__name__ in ("evaluate", "binarize"):
                    return with_basis(_keep_draws_apart(analyse, labels), labels)
                if analysis.__name__ == "agreement":
                    return with_basis(_pool_agreement(analyse, labels, call.arguments["confidence"]), labels)
            return analyse(labels)

        with other_encoding(call.arguments.get("encoding")):
            labels = labels_frame(call.arguments["labels"])
        if "criterion" not in labels or labels.is_empty():
            return analyse_draws(labels)
        results = []
        left_out = {}
        for (criterion,), criterion_labels in labels.group_by("criterion", maintain_order=True):
            try:
                result = analyse_draws(criterion_labels).with_columns(criterion=pl.lit(criterion, pl.String))
                results.append(result.select("criterion", pl.exclude("criterion")))
            except MissingJudge as error:
                left_out[criterion] = error
            except InputError as error:
                raise InputError(f"For the criterion {criterion}: {error}") from None
        if not results:
            raise next(iter(left_out.values()))
        for criterion, reason in left_out.items():
            note(f"The criterion {criterion} is left out. {reason}")
        return pl.concat(results, how="diagonal_relaxed")

    return run_by_criterion


def _keep_draws_apart(analyse: Analysis, labels: pl.DataFrame) -> pl.DataFrame:
    """Analyse each draw as a separate judge, so that the runs are read only once, then restore the column `draw`."""
    labels = labels.with_columns(name=pl.concat_str("judge", "draw", separator=", draw ", ignore_nulls=True))
    names = labels.select("name", "judge", "draw").unique()
    result = analyse(labels.with_columns(judge="name").drop("name", "draw", "imputed_from", strict=False))
    judge = pl.col("judge")
    return result.with_columns(
        judge.replace_strict(names["name"], names[column]).alias(column) for column in ("judge", "draw")
    )


def _pool_agreement(analyse: Analysis, labels: pl.DataFrame, confidence: float) -> pl.DataFrame:
    count_draws(labels.drop_nulls("draw"))
    # The order of the judges decides that of the rows, which must be the same in every draw.
    labels = labels.sort(pl.col("judge").cast(pl.Enum(judge_names(labels))))
    results = [
        analyse(labels.filter(pl.col("draw").fill_null(draw) == draw).drop("draw", "imputed_from", strict=False))
        for draw in labels["draw"].drop_nulls().unique().sort()
    ]
    units = results[0].select(pl.when(resampled="items").then("n").otherwise("topics")).to_numpy()[:, 0]
    return pool_results(results, units, confidence)
