"""Grading query and passage texts: what `wb.judge` and `workbench judge` have in common."""

import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from workbench.frames import LABELS, PAIR, Scale
from workbench.judging.prompts import Prompt
from workbench.llm.client import Client, Report
from workbench.llm.request import Choice, Message, Request, Result
from workbench.llm.verdicts import Verdict, read_verdict
from workbench.messages import InputError, count, listing, note

_NO_TEXT: Result[Verdict] = Result("failed", error="the query or the passage has no text")
_DETAILS = {
    "grade": pl.Float64,
    "reasoning": pl.String,
    "error": pl.String,
    "reply": pl.String,
    "prompt_tokens": pl.Int64,
    "completion_tokens": pl.Int64,
    "cost": pl.Float64,
    "saved_cost": pl.Float64,
    "duration": pl.Float64,
}


@dataclass
class Grading:
    """`texts` has a `query` and a `passage` for each pair, and any column that the prompt names.

    `settled` holds the rows that need no request.
    """

    texts: pl.DataFrame
    prompt: Prompt
    completions: int = 1
    logprobs: bool = False
    max_tokens: int = 500
    settled: dict[int, Result[Verdict]] = field(init=False)

    def __post_init__(self) -> None:
        for name, value in (("completions", self.completions), ("max_tokens", self.max_tokens)):
            if not (isinstance(value, int) and value >= 1):
                raise InputError(f"{name} must be a whole number, 1 or more, not {value!r}.")
        scale = self.prompt.scale
        if self.logprobs and not (scale.ordered and set(scale.values) <= set(range(10))):
            raise InputError(f"Probabilities need grades of one digit, each a single token. The scale is {scale}.")
        self._queries, self._passages = self.texts["query"], self.texts["passage"]
        self._columns = [self.texts[name] for name in self.prompt.slots if name in self.texts.columns]
        if unknown := [f"{{{name}}}" for name in self.prompt.names if name not in [c.name for c in self._columns]]:
            note(f"The prompt is sent with {listing(unknown)} as written: the pairs have no such text to put there.")
        blank = pl.any_horizontal(~pl.col("query", "passage").str.contains(r"\S").fill_null(False))
        self.settled = dict.fromkeys(self.texts.select(blank).to_series().arg_true(), _NO_TEXT)

    @property
    def temperature(self) -> int:
        return 0 if self.completions == 1 else 1

    def template(self, query: str = "{query}", passage: str = "{passage}") -> list[Message]:
        """The messages less what differs from pair to pair."""
        fixed = {column.name: column[0] for column in self._columns if column.name == "guidelines" and column.len()}
        return self.prompt.messages(query, passage, fixed)

    def labels(self, report: Report[Verdict], name: str) -> pl.DataFrame:
        """The results of `run` as the labels of the judge `name`."""

        def row(r: Result[Verdict]) -> tuple[Any, ...]:
            grade, reasoning, extra = self.outcome(r)
            taken = (
                r.usage.prompt_tokens or None,
                r.usage.completion_tokens or None,
                r.cost,
                r.saved_cost,
                r.usage.duration or None,
            )
            return (grade, reasoning, r.error, r.text, *taken, *extra, r.status)

        schema = _DETAILS | self.extra_schema() | {"status": pl.String}
        labels = self.texts.select(PAIR).hstack(pl.DataFrame(map(row, report.results), schema, orient="row"))
        labels = labels.with_columns(judge=pl.lit(name, pl.String), scale=pl.lit(str(self.prompt.scale)))
        return labels.select(*LABELS, pl.exclude(*LABELS, "status"), "status")

    def run(self, client: Client) -> Report[Verdict]:
        rows = self._open_rows()
        report = client.run(len(rows), lambda i: self._request(rows[i]), self._verdict)
        asked = iter(report.results)
        results = [self.settled.get(row) or next(asked) for row in range(self.texts.height)]
        if self.logprobs and (bare := sum(any(not v.probabilities for v in r.values) for r in results)):
            note(f"The server gave no logprobs for the grade of {count(bare, 'pair')}.")
        return replace(report, results=results)

    def cover(self, client: Client) -> None:
        """Hold the client's budget against what batches have cost for these pairs."""
        client.cover(map(self._request, self._open_rows()))

    def estimate(self, client: Client) -> pl.DataFrame:
        rows = self._open_rows()
        plan = client.estimate(len(rows), lambda i: self._request(rows[i]), self._verdict)
        reused = sum(bool(result.values) for result in self.settled.values())
        return plan.with_columns(pl.col("items") + len(self.settled), pl.col("reused") + reused)

    def extra_schema(self) -> dict[str, pl.DataType]:
        """The columns that several completions and logprobs add."""
        spread = {"grades": pl.List(pl.Float64), "spread": pl.Float64()} if self.completions > 1 else {}
        return spread | {f"p_{grade:g}": pl.Float64() for grade in self.prompt.scale.values if self.logprobs}

    def outcome(self, result: Result[Verdict]) -> tuple[float | None, str | None, list[Any]]:
        """A pair's grade, its reasoning, and the values of the extra columns."""
        if not result.values:
            return None, None, [None] * len(self.extra_schema())
        scale, grades = self.prompt.scale, [verdict.grade for verdict in result.values]
        grade = combine(grades, scale)
        extra: list[Any] = []
        if self.completions > 1:
            extra += [grades, statistics.pstdev(grades) if scale.ordered else None]
        if self.logprobs:
            known = [verdict.probabilities for verdict in result.values if verdict.probabilities]
            extra += [statistics.fmean(p) for p in zip(*known, strict=True)] or [None] * len(scale.values)
        return grade, min(result.values, key=lambda verdict: abs(verdict.grade - grade)).reasoning, extra

    def _open_rows(self) -> list[int]:
        return [row for row in range(self.texts.height) if row not in self.settled]

    def _request(self, row: int) -> Request:
        return Request(
            self.prompt.messages(self._queries[row], self._passages[row], {c.name: c[row] for c in self._columns}),
            max_tokens=self.max_tokens,
            temperature=self.temperature,
            n=self.completions,
            schema=self.prompt.schema,
            logprobs=max(5, len(self.prompt.scale.values)) if self.logprobs else 0,
        )

    def _verdict(self, choice: Choice) -> Verdict:
        return read_verdict(choice, self.prompt.scale, self.prompt.pattern, self.prompt.form)


def combine(grades: Sequence[float], scale: Scale) -> float:
    """The grade nearest the mean, a tie going to the even one. On an unordered scale, the most common.

    >>> [combine(grades, Scale.parse("0-3")) for grades in ([0, 1], [1, 2], [1, 3, 3])]
    [0.0, 2.0, 2.0]
    """
    if len(grades) == 1 or not scale.ordered:
        return Counter(grades).most_common(1)[0][0]
    mean = statistics.fmean(grades)
    return min(scale.values, key=lambda value: (abs(value - mean), value % 2))
