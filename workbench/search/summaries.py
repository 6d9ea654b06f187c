"""A suite's results for reading in a terminal."""

from collections.abc import Iterator

import polars as pl

from workbench.analysis.leaderboards.board import leaderboard
from workbench.messages import count
from workbench.search.results import Results
from workbench.search.tree import LEVELS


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
