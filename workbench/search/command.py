"""`workbench search`: a suite's results in a terminal."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import polars as pl
import typer

import workbench as wb
from workbench import search
from workbench.cli.options import REQUIRED, flag, with_options
from workbench.cli.output import FORMAT, FormatName, print_table
from workbench.messages import InputError, count
from workbench.search.results import Results, check_folder
from workbench.search.tree import LEVELS, drops, levels

FELL, FAILED = 1, 2


@with_options(
    ratings=flag(list[Path], REQUIRED, "RATINGS...", "RRE ratings files, or their folders."),
    engine=flag(Literal["tantivy", "solr", "opensearch", "elasticsearch"], "tantivy", "--engine", "What searches."),
    url=flag(str, None, "--url URL", "The server. By default SOLR_URL or OPENSEARCH_URL."),
    measures=flag(list[str], None, "--measure -m NAME", "Repeatable. By default nDCG@10, AP, P@10 and RR."),
    definitions=flag(Literal["trec", "rre"], "trec", "--measures", "Whose formulas: trec_eval's or RRE's."),
    versions=flag(list[str], None, "--version NAME", "Run only this version. Repeatable, in order."),
    baseline=flag(str, None, "--baseline VERSION", "Measure change from this version, not the one before."),
    level=flag(Literal["corpus", "topic", "query_group", "query"], "query", "--level", "The deepest level to print."),
    leaderboard=flag(bool, False, "--leaderboard", "Print the versions with intervals and ties, not the levels."),
    fail_on_drop=flag(bool, False, "--fail-on-drop", "Exit 1 if the last version scores lower on any query."),
    tolerance=flag(float, 0.0, "--tolerance DROP", "The largest drop that passes.", min=0),
    output=flag(Path, None, "--output DIR", "Save runs, labels and texts here."),
    add_labels=flag(Path, None, "--add-labels LABELS", "Search nothing: add these labels to the ratings."),
    write_ratings=flag(Path, None, "--write-ratings FILE", "Where --add-labels writes."),
    judge=flag(str, None, "--judge NAME", "Whose labels to add, if of several."),
    depth=flag(int, None, "--depth N", "Hits to fetch. By default 10, or the largest cut-off."),
    parallel=flag(int, 8, "--parallel N", "Searches at once."),
    timeout=flag(float, 30.0, "--timeout SECONDS", "The longest wait for one search."),
    query_syntax=flag(bool, False, "--query-syntax", "The placeholders are in Lucene's syntax: do not escape it."),
    format=FORMAT,
)
def command(
    ratings: list[Path],
    baseline: str | None,
    level: str,
    leaderboard: bool,
    fail_on_drop: bool,
    tolerance: float,
    output: Path | None,
    add_labels: Path | None,
    write_ratings: Path | None,
    judge: str | None,
    format: FormatName,
    **options: Any,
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
    results = search.run(*ratings, **options)
    if output:
        results.save(output)
    fallen = drops(results.scores, baseline=baseline, tolerance=tolerance) if fail_on_drop else pl.DataFrame()
    if leaderboard:
        board = wb.leaderboard(results.scores, test="t")
        print_table(board.select("system", "measure", "value", "low", "high", "topics", "tied_with"), format)
    else:
        rows = levels(results.scores, baseline=baseline)
        rows = rows.filter(True, *(pl.col(deeper).is_null() for deeper in LEVELS[LEVELS.index(level) + 1 :]))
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
