"""`workbench search`: a suite's results in a terminal."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

import polars as pl
import typer

import workbench as wb
from workbench import search
from workbench.analysis.leaderboards.board import leaderboard
from workbench.cli.output import Format, print_table
from workbench.messages import InputError, count
from workbench.search.results import Results, check_folder
from workbench.search.tree import LEVELS, down_to, drops, levels

FELL, FAILED = 1, 2


def command(
    ratings: Annotated[list[Path], typer.Argument(metavar="RATINGS...", help="RRE ratings files, or their folders.")],
    engine: Annotated[Literal["tantivy", "solr", "opensearch", "elasticsearch"], typer.Option()] = "tantivy",
    url: Annotated[str | None, typer.Option("--url", help="The server. By default SOLR_URL or OPENSEARCH_URL.")] = None,
    measure: Annotated[
        list[str] | None, typer.Option("--measure", "-m", help="Repeatable. By default nDCG@10, AP, P@10 and RR.")
    ] = None,
    definitions: Annotated[
        Literal["trec", "rre"], typer.Option("--measures", help="Whose formulas: trec_eval's or RRE's.")
    ] = "trec",
    version: Annotated[list[str] | None, typer.Option(help="Run only this version. Repeatable, in order.")] = None,
    baseline: Annotated[
        str | None, typer.Option(metavar="VERSION", help="Measure change from this version, not the one before.")
    ] = None,
    level: Annotated[
        Literal["corpus", "topic", "query_group", "query"], typer.Option(help="The deepest level to print.")
    ] = "query",
    leaderboard: Annotated[
        bool, typer.Option("--leaderboard", help="Print the versions with intervals and ties, not the levels.")
    ] = False,
    fail_on_drop: Annotated[
        bool, typer.Option("--fail-on-drop", help="Exit 1 if the last version scores lower on any query.")
    ] = False,
    tolerance: Annotated[float, typer.Option(min=0, help="The largest drop that passes.")] = 0.0,
    output: Annotated[Path | None, typer.Option(metavar="DIR", help="Save runs, labels and texts here.")] = None,
    add_labels: Annotated[
        Path | None, typer.Option(metavar="LABELS", help="Search nothing: add these labels to the ratings.")
    ] = None,
    write_ratings: Annotated[Path | None, typer.Option(metavar="FILE", help="Where --add-labels writes.")] = None,
    judge: Annotated[str | None, typer.Option(metavar="NAME", help="Whose labels to add, if of several.")] = None,
    depth: Annotated[int | None, typer.Option(help="Hits to fetch. By default 10, or the largest cut-off.")] = None,
    parallel: Annotated[int, typer.Option(metavar="N", help="Searches at once.")] = 8,
    timeout: Annotated[float, typer.Option(metavar="SECONDS", help="The longest wait for one search.")] = 30.0,
    query_syntax: Annotated[
        bool, typer.Option("--query-syntax", help="The placeholders are in Lucene's syntax: do not escape it.")
    ] = False,
    format: Format = "table",
) -> None:
    """Run rated queries against each version of a search engine, and score every level."""
    if add_labels or write_ratings:
        if not (add_labels and write_ratings and len(ratings) == 1) or fail_on_drop or output:
            raise InputError("To add labels, give only one ratings file, --add-labels and --write-ratings.")
        written = search.write_ratings(ratings[0], wb.read_labels(add_labels), write_ratings, judge=judge)
        typer.echo(f"Wrote {written}.", err=True)
        return
    if judge:
        raise InputError("--judge picks among the labels of --add-labels. A search is scored by the ratings.")
    if output:
        check_folder(output)
    results = search.run(
        *ratings,
        engine=engine,
        url=url,
        measures=measure,
        definitions=definitions,
        versions=version,
        depth=depth,
        parallel=parallel,
        timeout=timeout,
        query_syntax=query_syntax,
    )
    if output:
        results.save(output)
    fallen = drops(results.scores, baseline=baseline, tolerance=tolerance) if fail_on_drop else pl.DataFrame()
    if leaderboard:
        print_table(ranking(results.scores), format)
    else:
        rows = down_to(levels(results.scores, baseline=baseline), level)
        if format == "table":
            print_table(outline(rows), format)
        else:
            print_table(rows, format, [*LEVELS, "system", "measure", "value", "change"])
    for line in findings(results, fallen):
        typer.echo(line, err=True)
    if results.failures.height:
        raise typer.Exit(FAILED)
    if fail_on_drop and not results.scores["value"].count():
        raise InputError("No query has ratings, so --fail-on-drop has nothing to check.")
    if fallen.height:
        raise typer.Exit(FELL)


def ranking(scores: pl.DataFrame) -> pl.DataFrame:
    """The versions with their intervals, and their ties by a t-test."""
    return leaderboard(scores, test="t").select("system", "measure", "value", "low", "high", "topics", "tied_with")


def outline(rows: pl.DataFrame) -> pl.DataFrame:
    """The rows of `levels` as an indented outline, with the versions side by side."""
    lines = []
    for (*path, _), place in rows.group_by(*LEVELS, "query_id", maintain_order=True):
        names = [name for name in path if name is not None]
        title = "· " * (len(names) - 1) + (" ".join(names[-1].split()) or "(empty)")
        for (name,), part in place.group_by("measure", maintain_order=True):
            cells = {f"{row['system']} ": _cell(row) for row in part.iter_rows(named=True)}
            lines.append({"level": title, "measure": name} | cells)
            title = ""
    return pl.DataFrame(lines)


def _cell(row: dict[str, float]) -> str:
    if row["value"] is None:
        return "failed" if row["failed"] else "–"
    change = f" ({row['change']:+.4f})" if row["change"] else ""
    return f"{row['value']:.4f}{change}" + (f", {row['failed']} failed" if row["failed"] else "")


def findings(results: Results, fallen: pl.DataFrame) -> Iterator[str]:
    """A line on the whole run, one for each row of `drops`, and one for each way in which a version failed."""
    yield repr(results)
    for query, name, earlier, system, before, value, _ in fallen.rows():
        yield f"fell: {query}: {name} {before:.4f} in {earlier}, {value:.4f} in {system}"
    for (system, error), part in results.failures.group_by("system", "error", maintain_order=True):
        more = f" and {count(part.height - 1, 'other query')}" if part.height > 1 else ""
        yield f"failed: {system}: {part['query_id'][0]}{more}: {error}"
