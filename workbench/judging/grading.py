"""Asking a model about each item, and turning its replies into labels. Every task that judges goes through this."""

import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl
import polars.selectors as cs

from workbench.collection.criteria import NO_CRITERION
from workbench.collection.texts import lacks_text
from workbench.frames import Scale, item_key
from workbench.items import PICKING
from workbench.judging.prompts import Prompt
from workbench.llm.client import Client, Report
from workbench.llm.request import Message, Request, Result
from workbench.llm.verdicts import Verdict
from workbench.messages import InputError, count, note

_COLUMNS = (
    dict.fromkeys(["criterion"], str)
    | {"grade": float}
    | dict.fromkeys(["reasoning", "error", "reply"], str)
    | dict.fromkeys(["prompt_tokens", "completion_tokens"], int)
    | dict.fromkeys(["cost", "saved_cost", "duration"], float)
)


@dataclass
class Grading:
    """A prompt and the items to ask it about, which have every column that it reads.

    An item with a reason in `automatic_zero` gets the lowest grade, with no request. Where the wording differs from
    item to item, their column `prompt` names one of the `variants`. `settled` holds the rows that need no request.
    """

    items: pl.DataFrame
    prompt: Prompt
    completions: int = 1
    logprobs: bool = False
    max_tokens: int = 500
    variants: Mapping[str, Prompt] | None = None
    settled: dict[int, Result[Any]] = field(init=False)

    def __post_init__(self) -> None:
        if not all(isinstance(number, int) and number > 0 for number in (self.completions, self.max_tokens)):
            raise InputError("completions and max_tokens must be whole numbers, 1 or more.")
        self.scales = [criterion.scale for criterion in self.prompt.rubric.values()]
        self.temperature, self.limit = int(self.completions > 1), self.max_tokens * len(self.scales)
        # The columns that several completions and logprobs add.
        self.extras: dict[str, Any] = {"grades": pl.List(float), "spread": float} if self.completions > 1 else {}
        if self.logprobs:
            scale = self.scales[0]
            if not (NO_CRITERION in self.prompt.rubric and scale.ordered and set(scale.values) <= set(range(10))):
                raise InputError("Probabilities need grades of one digit, each a single token, and no criteria.")
            self.extras |= {f"p_{grade:g}": float for grade in scale.values}
        blank = self.items.with_row_index("#").filter(lacks_text(self.prompt.shown, self.items))["#"]
        what = "the query or the passage" if "passage" in self.prompt.shown else "the item"
        self.settled = dict.fromkeys(blank, Result("failed", error=f"{what} has no text"))
        for row, reason in enumerate(self.items.get_column("automatic_zero", default=())):
            if reason:
                self.settled[row] = Result("answered", ([Verdict(scale.values[0], reason) for scale in self.scales],))

    def messages(self, row: int) -> list[Message]:
        item = self.items.row(row, named=True)
        return (self.variants[item["prompt"]] if self.variants else self.prompt).messages(item)

    def template(self, **texts: str) -> list[Message]:
        """The messages with these texts, and with `{name}` for whatever else differs from item to item."""
        fixed = self.items.select("^guidelines$").head(1).to_dicts() or [{}]
        return self.prompt.messages({name: f"{{{name}}}" for name in self.prompt.slots} | fixed[0] | texts)

    def count_earlier_spend(self, client: Client) -> None:
        """Hold the client's budget against what batches have cost for these items, finished or not."""
        client.count_earlier_spend(map(self._request, range(self.items.height)))

    def run(self, client: Client, title: str = "") -> Report[Any]:
        rows = self._open_rows()
        report: Report[Any] = client.run(len(rows), lambda i: self._request(rows[i]), self.prompt.read, title)
        if self.logprobs and (
            without_logprobs := sum(any(not v.probabilities for (v,) in r.values) for r in report.results)
        ):
            note(f"The server gave no logprobs for the grade of {count(without_logprobs, 'item')}.")
        results = self.settled | dict(zip(rows, report.results, strict=True))
        return replace(report, results=[results[row] for row in range(self.items.height)])

    def estimate(self, client: Client) -> pl.DataFrame:
        rows = self._open_rows()
        plan = client.estimate(len(rows), lambda i: self._request(rows[i]), self.prompt.read)
        reused = sum(result.status != "failed" for result in self.settled.values())
        return plan.with_columns(pl.col("items") + len(self.settled), pl.col("reused") + reused)

    def labels(self, report: Report[Any], name: str) -> pl.DataFrame:
        """The results of `run` as labels of the judge `name`: a row for each item and criterion."""
        schema = _COLUMNS | self.extras | {"scale": str, "relevant_from": float, "status": str}
        graded = pl.DataFrame((row for result in report.results for row in self._rows(result)), schema, orient="row")
        items = self.items.select(pl.all().gather(pl.int_range(graded.height) // len(self.scales)))
        return items.select(
            pl.repeat(name, graded.height).alias("judge"),
            *item_key(items),
            *(column for column in graded if column.name != "criterion" or NO_CRITERION not in self.prompt.rubric),
            cs.by_name("system", *PICKING, "text_hash", require_all=False),
            pl.col("^automatic_zero$").is_not_null().name.replace("_zero", ""),
        ).drop(
            []
            if any(criterion.relevant_from is not None for criterion in self.prompt.rubric.values())
            else "relevant_from"
        )

    def _rows(self, result: Result[Any]) -> Iterator[list[Any]]:
        """An item's labels. Only the first has the request's tokens, cost and time, so that their sums are right."""
        usage = result.usage
        tokens = (usage.prompt_tokens, usage.completion_tokens) if usage.prompt_tokens else (None, None)
        usage_columns = [*tokens, result.cost, result.saved_cost, usage.duration or None]
        for position, (name, criterion) in enumerate(self.prompt.rubric.items()):
            scale = criterion.scale
            verdicts = [completion[position] for completion in result.values]
            missing_reason = next((why for why in verdicts if isinstance(why, str)), None)
            grade = reasoning = None
            extras: list[Any] = []
            if verdicts and not missing_reason:
                grades = [verdict.grade for verdict in verdicts]
                grade = combine(grades, scale)
                reasoning = verdicts[min(range(len(grades)), key=lambda i: abs(grades[i] - grade))].reasoning
                if self.completions > 1:
                    extras += [grades, statistics.pstdev(grades) if scale.ordered else None]
                if self.logprobs:
                    extras += map(
                        statistics.fmean, zip(*filter(None, (v.probabilities for v in verdicts)), strict=True)
                    )
            extras += [None] * (len(self.extras) - len(extras))
            last_columns = [str(scale), criterion.relevant_from, "failed" if missing_reason else result.status]
            yield [
                name,
                grade,
                reasoning,
                missing_reason or result.error,
                result.text,
                *usage_columns,
                *extras,
                *last_columns,
            ]
            usage_columns = [0] * len(usage_columns)

    def _open_rows(self) -> list[int]:
        return [row for row in range(self.items.height) if row not in self.settled]

    def _request(self, row: int) -> Request:
        top = max(5, len(self.scales[0].values)) if self.logprobs else 0
        return Request(self.messages(row), self.limit, self.temperature, self.completions, self.prompt.schema, top)


def combine(grades: Sequence[float], scale: Scale) -> float:
    """The grade nearest the mean, a tie going to the even one. On an unordered scale, the most common.

    >>> [combine(grades, Scale.parse("0-3")) for grades in ([0, 1], [1, 2], [1, 3, 3])]
    [0.0, 2.0, 2.0]
    """
    if len(grades) == 1 or not scale.ordered:
        return statistics.mode(grades)
    mean = statistics.fmean(grades)
    return min(scale.values, key=lambda value: (abs(value - mean), value % 2))
