"""Every query of some ratings files against every version."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, Literal

import polars as pl

from workbench.frames import LABELS
from workbench.messages import InputError, choose, count, listing, note
from workbench.project import places_of
from workbench.reading.files import data_files, name_files, other_encoding
from workbench.saving import StrPath
from workbench.search.engine import Engine, Found, Query, SearchError
from workbench.search.engines import embedded, opensearch, solr
from workbench.search.engines.http import SearchOptions
from workbench.search.results import FAILURES, HITS, JUDGE, TREE, Results
from workbench.search.rre import grades_of, read_ratings
from workbench.search.scores import parse_measures, score_queries
from workbench.search.suite import Suite
from workbench.threads import in_threads

Opener = Callable[[Suite, str, SearchOptions], AbstractContextManager[Engine]]

_ENGINES: dict[str, tuple[Callable[[Query, SearchOptions], Any], Opener]] = {
    "tantivy": (embedded.request, embedded.open_version),
    "solr": (solr.request, solr.open_version),
    "opensearch": (opensearch.request, opensearch.open_version),
    "elasticsearch": (opensearch.request, partial(opensearch.open_version, prefix="ELASTICSEARCH")),
}


def run(
    *ratings: StrPath,
    engine: str | Mapping[str, Engine] = "tantivy",
    url: str | None = None,
    measures: str | Sequence[str] | None = None,
    definitions: Literal["trec", "rre"] = "trec",
    versions: Sequence[str] | None = None,
    depth: int | None = None,
    parallel: int = 8,
    timeout: float = 30.0,
    query_syntax: bool = False,
    encoding: str | None = None,
) -> Results:
    """Run ratings files, or folders of them, against each version of an engine, and score every query.

    Returns `Results`, with the frames `scores`, `runs`, `labels`, `queries`, `failures` and `unrated`.

    A placeholder with no value is an error. How a value is sent depends on where in the template it lands:

        in a JSON string                   as that text
        outside quotes, as in "from": $n   as a JSON value if it is one, else as a string
        in Solr's q, or part of fq or bq   with Lucene's operators escaped; in a phrase, only quotes and backslashes
        in query_string                    the same, and with spaces for < and >, which cannot be escaped
        as a whole fq, or a whole query    as typed, if the template names the parser dismax or edismax for the query

    Errors, timeouts, partial results and repeated ids all count as failed searches. A busy or dropped request is tried
    three times, and a server that is silent five times running is asked no more.

    Args:
        engine: tantivy, solr, opensearch or elasticsearch; or your own engines, by the name of their version.
        definitions: whose formulas the measures follow, trec_eval's or RRE's.
        versions: only these, in this order. By default, all the folders of `configuration_sets`.
        depth: the hits to fetch. By default 10, or the measures' largest cut-off.
        timeout: the longest wait for one search, in seconds.
        query_syntax: the placeholders are written in Lucene's syntax, so leave its operators working.
        encoding: that of the suite's files that are not UTF-8, UTF-16 or UTF-32. By default, Windows-1252.

    >>> wb.search.run("data/sample/search").versions
    ['v1-plain', 'v2-stemmed', 'v3-stopwords']
    """
    parsed_measures = parse_measures(measures, definitions)
    largest_cutoff = max(measure.cutoff or 0 for measure in parsed_measures)
    depth = max(10, largest_cutoff) if depth is None else depth
    if depth < 1 or not 1 <= parallel <= 100 or not timeout > 0:
        raise InputError("The depth must be 1 or more, parallel from 1 to 100, and the timeout above 0.")
    if depth < largest_cutoff:
        note(f"Only {count(depth, 'hit')} are fetched, and a measure looks at {largest_cutoff}.")
    with other_encoding(encoding):
        suites = _read_suites(ratings)
        if isinstance(engine, str):
            choose(engine, _ENGINES, "engine")
            version_names = _choose_versions(suites, versions)
        else:
            version_names = [choose(name, engine, "version") for name in dict.fromkeys(versions or engine)]
        if not version_names:
            raise InputError("There is no version to run.")
        ids = _query_ids(suites)
        tree, labels = _build_tree_and_labels(suites, ids)
        outcomes = _search(
            suites, ids, version_names, engine, SearchOptions(url, timeout, query_syntax), depth, parallel
        )
    return _build_results(tree, labels, version_names, outcomes, parsed_measures)


def _search(
    suites: list[Suite],
    ids: list[list[str]],
    versions: list[str],
    engine: str | Mapping[str, Engine],
    options: SearchOptions,
    depth: int,
    parallel: int,
) -> dict[tuple[str, str], Found | str]:
    """What each version found for each query, or why it failed."""
    build_query = partial(Suite.query, needs_template=isinstance(engine, str))
    plan = [
        (
            suite,
            version,
            dict(zip(suite_ids, (build_query(suite, q, version) for q in suite.ratings.queries), strict=True)),
        )
        for version in versions
        for suite, suite_ids in zip(suites, ids, strict=True)
    ]
    if isinstance(engine, str):
        check, opener = _ENGINES[engine]
        # Check every template before any index is made.
        for query in (query for _, _, queries in plan for query in queries.values()):
            check(query, options)

    outcomes: dict[tuple[str, str], Found | str] = {}
    for suite, version, queries in plan:
        try:
            with opener(suite, version, options) if isinstance(engine, str) else nullcontext(engine[version]) as opened:
                results = in_threads(partial(_try_search, opened, depth), list(queries.values()), parallel)
        except SearchError as error:
            if not outcomes:
                raise InputError(f"Version {version}: {error}.") from None
            results = [str(error)] * len(queries)
        outcomes |= {(version, query_id): result for query_id, result in zip(queries, results, strict=True)}
    return outcomes


def _try_search(engine: Engine, depth: int, query: Query) -> Found | str:
    """The hits, or why there are none to score."""
    try:
        found = engine.search(query, depth)
        hits = list(found.hits)[:depth]
        if repeated := [doc for doc, times in Counter(str(hit.doc_id) for hit in hits).items() if times > 1]:
            return f"the hits have the id {repeated[0]} twice"
        return Found(hits, max(found.total or 0, len(found.hits)))
    except InputError:
        raise
    except SearchError as error:
        return str(error)
    except Exception as error:
        return f"{type(error).__name__}: {error}"


def _read_suites(sources: Sequence[StrPath]) -> list[Suite]:
    """A suite's folder stands for its ratings, and any other for the files in it."""
    files: dict[Path, Path] = {}
    for source in sources:
        path = next(filter(Path.exists, places_of(source)[1:]), Path(source))
        path = next((path / name for name in ("ratings", "ratings.json") if (path / name).exists()), path)
        files |= {file.resolve(): file for file in data_files(path)}
    if not files:
        raise InputError("Name at least one ratings file.")
    return [Suite(read_ratings(file)) for file in files.values()]


def _choose_versions(suites: list[Suite], named: Sequence[str] | None) -> list[str]:
    first = suites[0]
    for suite in suites:
        for name in named or []:
            choose(name, suite.versions, "version")
        if not named and suite.versions != first.versions:
            raise InputError(
                f"{first.ratings.path} has the versions {listing(first.versions)}, but {suite.ratings.path} has "
                f"{listing(suite.versions)}. Run them apart, or name versions that both have."
            )
    return list(dict.fromkeys(named or first.versions))


def _query_ids(suites: list[Suite]) -> list[list[str]]:
    """Each file's ids. One that two files share gets its file's name in front."""
    times = Counter(query.query_id for suite in suites for query in suite.ratings.queries)
    names = name_files(suite.ratings.path for suite in suites)
    if shared := {name: number for name, number in times.items() if number > 1}:
        note(f"Several files have {listing(shared, 2)}, so those ids start with the file's name.")
    return [
        [
            f"{names[suite.ratings.path]}/{q.query_id}" if q.query_id in shared else q.query_id
            for q in suite.ratings.queries
        ]
        for suite in suites
    ]


def _build_tree_and_labels(suites: list[Suite], ids: list[list[str]]) -> tuple[pl.DataFrame, pl.DataFrame]:
    places = []
    labels = []
    for suite, suite_ids in zip(suites, ids, strict=True):
        for query_id, query in zip(suite_ids, suite.ratings.queries, strict=True):
            places.append((suite.name, query.topic, query.query_group, query.text, query_id))
            labels += [(JUDGE, query_id, *rated) for rated in grades_of(query, suite.ratings.path).items()]
    return pl.DataFrame(places, TREE, orient="row"), pl.DataFrame(labels, LABELS, orient="row")


def _build_results(
    tree: pl.DataFrame,
    labels: pl.DataFrame,
    versions: list[str],
    outcomes: dict[tuple[str, str], Found | str],
    measures: list[Any],
) -> Results:
    answered = {key: found for key, found in outcomes.items() if isinstance(found, Found)}
    # `score` follows the rank, so that the engine's order survives ties and sorting by other fields.
    rows = (
        (*key, str(hit.doc_id), rank, 1 / rank, hit.score, hit.text)
        for key, found in answered.items()
        for rank, hit in enumerate(found.hits, 1)
    )
    hits = pl.DataFrame(rows, HITS, orient="row")
    errors = [(*key, reason) for key, reason in outcomes.items() if isinstance(reason, str)]
    failures = pl.DataFrame(errors, FAILURES, orient="row")
    if errors:
        reason = Counter(failures["error"]).most_common(1)[0][0]
        note(f"{len(errors):,} of {len(outcomes):,} searches failed, and have no score. Most often: {reason}.")
    score = partial(score_queries, tree, versions, answered, hits, measures)
    return Results(tree, labels, hits, failures, score(labels), score)
