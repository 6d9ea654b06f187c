"""Splitting an analysis by criterion, so that no result mixes two."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec

import polars as pl

from workbench.frames import MissingJudge
from workbench.messages import InputError, note
from workbench.reading.exchange import labels_frame
from workbench.reading.files import other_encoding

Arguments = ParamSpec("Arguments")


def by_criterion(analysis: Callable[Arguments, pl.DataFrame]) -> Callable[Arguments, pl.DataFrame]:
    """Give an analysis its `labels` as a frame, one criterion at a time, and put `criterion` before its results.

    A criterion that lacks the judges whom the analysis needs is left out, unless all do.
    """
    signature = inspect.signature(analysis)

    @wraps(analysis)
    def split(*arguments: Arguments.args, **options: Arguments.kwargs) -> pl.DataFrame:
        call = signature.bind(*arguments, **options)
        with other_encoding(call.arguments.get("encoding")):
            labels = call.arguments["labels"] = labels_frame(call.arguments["labels"])
        if "criterion" not in labels.columns or labels.is_empty():
            return analysis(*call.args, **call.kwargs)
        results, left_out = [], {}
        for (criterion,), own in labels.group_by("criterion", maintain_order=True):
            call.arguments["labels"] = own
            try:
                result = analysis(*call.args, **call.kwargs).with_columns(criterion=pl.lit(criterion, pl.String))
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

    return split
