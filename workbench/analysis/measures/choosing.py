"""From what the user asks for to measures: ours by name, the rest of ir_measures', and the user's own functions.

All see the rankings in the same order, so that one rule breaks all ties.
"""

import inspect
from collections.abc import Callable, Iterator, Mapping, Set
from dataclasses import dataclass
from itertools import groupby
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from workbench.analysis.measures.hits import Hits, Judged
from workbench.analysis.measures.names import Measure, OutOfRange
from workbench.messages import InputError
from workbench.ranking import DEEPEST
from workbench.resampling import Floats, Ints

INSTALL = 'ir_measures has further measures. `make lab` installs it, and so does pip install ".[measures]" in a clone.'


@dataclass(frozen=True)
class Function:
    """`function(grades)`, or `function(grades, all_grades)` if it requires two arguments."""

    name: str
    function: Callable[..., float]
    aggregation = "mean"
    cutoff = None
    takes_threshold = False
    own_threshold = None

    def __str__(self) -> str:
        return self.name

    def values(self, hits: Hits, judged: Judged, labels: pl.DataFrame, judged_only: bool) -> Floats:
        grade_of = np.zeros(judged.pairs.rows.height + 1)  # The last stands for any document with no label.
        grade_of[labels["pair"].to_numpy()] = labels["grade"].to_numpy()
        best_first = labels.sort("grade", descending=True)
        topic = judged.topic_of_pair[best_first["pair"].to_numpy()]
        ideal_grades = dict(best_first.group_by(pl.Series(topic)).agg("grade").rows())
        values = np.full(len(hits.retrieved), np.nan)
        takes_all_grades = self._count_required_arguments() > 1
        for ranking, pairs in _iterate_rankings(hits, judged, labels, judged_only):
            system, topic_index = divmod(ranking, len(judged.topics))
            try:
                grades = grade_of[pairs].tolist()
                values[ranking] = (
                    self.function(grades, list(ideal_grades[topic_index]))
                    if takes_all_grades
                    else self.function(grades)
                )
            except Exception as error:
                error.add_note(
                    f"In the measure {self}, for {hits.systems[system]} on topic {judged.topics[topic_index]}."
                )
                raise
        return values

    def _count_required_arguments(self) -> int:
        try:
            parameters = inspect.signature(self.function).parameters.values()
        except ValueError:  # Some built-in functions, such as max, have no signature.
            return 1
        return sum(
            parameter.default is parameter.empty and parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
            for parameter in parameters
        )


@dataclass(frozen=True)
class Delegated:
    """A measure of ir_measures'."""

    measure: Any
    cutoff = None

    @classmethod
    def parse(cls, given: Any) -> "Delegated | None":
        """None if ir_measures has no such measure. Raises ImportError if it is not installed."""
        import ir_measures

        try:
            measure = ir_measures.parse_measure(given.strip() if isinstance(given, str) else given)
        except (ValueError, NameError, TypeError, KeyError, RecursionError, MemoryError):
            return None
        if not measure.params.keys() <= measure.SUPPORTED_PARAMS.keys():
            return None
        try:
            measure.validate_params()
        except AssertionError as error:
            raise InputError(f"{given}: ir_measures refuses this ({error}).") from None
        return cls(measure)

    def __str__(self) -> str:
        return str(self.measure)

    @property
    def aggregation(self) -> str:
        return "sum" if type(self.measure.aggregator()).__name__ == "SumAgg" else "mean"

    @property
    def takes_threshold(self) -> bool:
        option = self.measure.SUPPORTED_PARAMS.get("rel")
        return option is not None and option.default == 1 and "rel" not in self.measure.params

    @property
    def own_threshold(self) -> float | None:
        return self.measure.params.get("rel")

    @property
    def by_subtopic(self) -> bool:
        return type(self.measure).__module__.endswith("diversity")

    def values(self, hits: Hits, judged: Judged, labels: pl.DataFrame, judged_only: bool) -> Floats:
        import ir_measures

        if (labels["grade"] % 1 != 0).any():
            raise InputError(
                f"{self} comes from ir_measures, which needs whole grades. Round those of {labels['judge'][0]}."
            )
        threshold = int(np.ceil(labels["threshold"][0]))
        measure = self.measure(rel=threshold) if self.takes_threshold and threshold != 1 else self.measure
        n_topics = len(judged.topics)
        label_topics = judged.topic_of_pair[labels["pair"].to_numpy()]
        rows = zip(label_topics.tolist(), labels["pair"], labels["grade"], labels["subtopic"], strict=True)
        qrels = [ir_measures.Qrel(str(topic), str(pair), int(grade), subtopic) for topic, pair, grade, subtopic in rows]
        values = np.full(len(hits.retrieved), np.nan)
        try:
            evaluator = ir_measures.evaluator([measure], qrels)
        except (ValueError, TypeError, AssertionError) as error:
            raise InputError(f"{self}: ir_measures cannot compute this. {error}") from None
        for system, rankings in groupby(
            _iterate_rankings(hits, judged, labels, judged_only), lambda entry: entry[0] // n_topics
        ):
            run = {
                str(ranking % n_topics): {
                    (str(pair) if pair >= 0 else f"unjudged{position}"): float(len(pairs) - position)
                    for position, pair in enumerate(pairs.tolist())
                }
                for ranking, pairs in rankings
                if len(pairs)
            }
            try:
                for result in evaluator.iter_calc(run):
                    values[system * n_topics + int(result.query_id)] = result.value
            except ZeroDivisionError:
                raise InputError(f"{self} is undefined for {hits.systems[system]}: ir_measures divides by 0.") from None
        return values


def _iterate_rankings(
    hits: Hits, judged: Judged, labels: pl.DataFrame, judged_only: bool
) -> Iterator[tuple[int, Ints]]:
    """Each system's ranking on each of the judge's topics: its number, and each document's pair, or -1 for no label."""
    n_topics = len(judged.topics)
    is_labelled = np.zeros(judged.pairs.rows.height, bool)
    is_labelled[(labels.filter(pl.col("grade") >= 0) if judged_only else labels)["pair"].to_numpy()] = True
    labelled_hits = np.flatnonzero(is_labelled[hits.pair])
    labelled_hits = labelled_hits[np.argsort(hits.ranking[labelled_hits], kind="stable")]
    bounds = np.searchsorted(hits.ranking[labelled_hits], np.arange(len(hits.retrieved) + 1))
    judged_topics = np.unique(judged.topic_of_pair[labels["pair"].to_numpy()])
    for ranking in (np.arange(len(hits.systems))[:, None] * n_topics + judged_topics).ravel().tolist():
        ranking_hits = labelled_hits[bounds[ranking] : bounds[ranking + 1]]
        pairs = np.full(hits.retrieved[ranking], -1)
        pairs[hits.rank[ranking_hits] - 1] = hits.pair[ranking_hits]
        yield ranking, pairs[pairs >= 0] if judged_only else pairs


AnyMeasure = Measure | Delegated | Function
# A name, an object of ir_measures', or a function; a list of those; or a dict that names functions.
Measures: TypeAlias = Any


def as_measures(given: Measures) -> list[AnyMeasure]:
    """The measures asked for, each once."""
    if isinstance(given, Mapping):
        if not all(callable(entry) and not hasattr(entry, "SUPPORTED_PARAMS") for entry in given.values()):
            raise InputError('A dict of measures gives names to your own functions, as in {"mine": function}.')
        return [Function(str(name), function) for name, function in given.items()]
    if not (isinstance(given, list | tuple | Set | Iterator) or hasattr(given, "dtype")):
        return [_parse_measure(given)]
    by_name: dict[str, AnyMeasure] = {}
    for measure in (measure for entry in given for measure in as_measures(entry)):
        if by_name.setdefault(str(measure), measure) != measure:
            raise InputError(f'Two measures are called {measure}. Name them, as in {{"mine": function}}.')
    return list(by_name.values())


def _parse_measure(given: Any) -> AnyMeasure:
    if isinstance(given, AnyMeasure):
        return given
    if callable(given) and not hasattr(given, "SUPPORTED_PARAMS"):
        return Function(getattr(given, "__name__", type(given).__name__), given)
    try:
        return Measure.parse(given)
    except OutOfRange:
        raise
    except InputError as error:
        try:
            delegated = Delegated.parse(given)
        except ImportError:
            raise InputError(f"{error} {INSTALL}") from None
        if delegated is None or not 1 <= delegated.measure.params.get("cutoff", 1) <= DEEPEST:
            raise
        return delegated
