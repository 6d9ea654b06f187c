"""A search suite as a tree: from a corpus down to one query's hits, with the versions side by side."""

import json
from typing import Any, NamedTuple

import ipywidgets as widgets
import plotly.graph_objects as go
import polars as pl

from workbench import markup
from workbench.frames import distinct_values
from workbench.messages import InputError, count, listing
from workbench.paper.figures.systems import dot_rows
from workbench.search.results import Results
from workbench.search.tree import LEVELS, levels
from workbench.widgets.exploring.passages import grade_mark
from workbench.widgets.exploring.view import HTML, View

# A corpus, topic, query group and query id, as far down as a row of the tree is.
Place = tuple[str, ...]

_PAGE = 50
_HTML = markup.macros("search/widget.html.j2")


class TreeRow(NamedTuple):
    """A row of the tree, with each version's scores. Clicking it chooses `place` under `name`."""

    name: str
    place: Place
    title: str
    rows: dict[str, dict[str, Any]]
    is_query: bool = False


def explore_search(results: Results) -> widgets.Widget:
    """A widget of `wb.search.run`'s scores as a tree. Click a row to open it, and a query for each version's hits.

    Its `selection` is the open query's hits, or else the tree's rows for the measure on show. Its `figure` has
    each version's score on the rows that are open.

    >>> tree = wb.explore_search(wb.search.run("data/sample/search"))
    """
    if not isinstance(results, Results):
        raise InputError("Give this the results of wb.search.run(...).")
    return SearchTree(results)


class SearchTree(View):
    def __init__(self, results: Results) -> None:
        self._results = results
        self._rows = levels(results.scores)
        self._measures = distinct_values(self._rows, "measure")
        # How many children each open place shows.
        self._open: dict[Place, int] = {(): _PAGE} | {(name,): _PAGE for name in results.queries["corpus"].unique()}
        super().__init__(measure=self._measures[0], fallen=False, query=None)

    def __repr__(self) -> str:
        return f"Run this cell to explore {count(self._results.queries.height, 'query')} as a tree."

    @property
    def selection(self) -> pl.DataFrame:
        if self.chosen["query"] is None:
            return self._rows.filter(measure=self.chosen["measure"])
        return self._results.runs.filter(query_id=self.chosen["query"])

    @property
    def figure(self) -> go.Figure:
        lines = [line for line in self._below(()) if line.rows]
        names = [line.title if line.is_query else f"{line.place[-1]} (all)" for line in lines]
        values = {
            version: [line.rows.get(version, {}).get("value") for line in lines] for version in self._results.versions
        }
        return dot_rows(names, values, self.chosen["measure"])

    def _take(self, name: str, value: Any) -> None:
        if name not in ("place", "more"):
            super()._take(name, value)
            return
        place = tuple(json.loads(value))
        if name == "more":
            self._open[place] = self._open.get(place, 0) + _PAGE
        elif len(place) == len(LEVELS):
            self.chosen["query"] = place[-1]
        elif not self._open.pop(place, 0):
            self._open[place] = _PAGE

    def _draw(self) -> dict[str, str]:
        self._scores: dict[Place, dict[str, dict[str, Any]]] = {}
        for row in self._rows.filter(measure=self.chosen["measure"]).iter_rows(named=True):
            place = tuple(row[level] for level in (*LEVELS[:3], "query_id") if row[level] is not None)
            self._scores.setdefault(place, {})[row["system"]] = row
        self._children: dict[Place, dict[Place, None]] = {}
        for place, rows in self._scores.items():
            worse = any(row["failed"] or (row["change"] or 0) < 0 for row in rows.values())
            if len(place) == len(LEVELS) and (worse or not self.chosen["fallen"]):
                for depth in range(len(place)):
                    self._children.setdefault(place[:depth], {})[place[: depth + 1]] = None
        lines = self._below(())
        query = self.chosen["query"]
        return {
            "controls": HTML.menu("Measure", "measure", self._measures, self.chosen["measure"])
            + HTML.check("Only queries that fell or failed", "fallen", self.chosen["fallen"]),
            "tree": _HTML.tree(self._results.versions, lines, query)
            if lines
            else HTML.sentences(["No query fell or failed."]),
            "passages": "" if query is None else _hits_by_version(self._results, query),
        }

    def _below(self, parent: Place) -> list[TreeRow]:
        children = list(self._children.get(parent, {}))
        visible = self._open.get(parent, 0)
        lines = []
        for place in children[:visible]:
            rows = self._scores[place]
            is_query = len(place) == len(LEVELS)
            title = f"{'▾' if place in self._open else '▸'} {place[-1]}"
            if is_query:
                title = next(iter(rows.values()))["query"]
            lines += [TreeRow("place", place, title, rows, is_query), *self._below(place)]
        if 0 < visible < len(children):
            lines.append(TreeRow("more", parent, f"… {len(children) - visible:,} more", {}))
        return lines


def _hits_by_version(results: Results, query_id: str) -> str:
    grades = dict(results.labels.filter(query_id=query_id).select("doc_id", "grade").rows())
    errors = dict(results.failures.filter(query_id=query_id).select("system", "error").rows())
    top = max(results.labels["grade"], default=0)
    columns = []
    for version in results.versions:
        texts = dict(results.runs.filter(query_id=query_id, system=version).select("doc_id", "passage").rows())
        hits = [(grade_mark(grades.get(doc), top), text, doc) for doc, text in texts.items()]
        missed = listing(doc for doc, grade in grades.items() if grade > 0 and doc not in texts)
        columns.append({"version": version, "hits": hits, "error": errors.get(version), "missed": missed})
    return _HTML.hits(query_id, columns)
