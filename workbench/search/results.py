"""What a run of a suite gives, and saving it as a collection."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from workbench.frames import LABELS, PAIR, RUNS, distinct_values
from workbench.messages import InputError, count, listing, note
from workbench.project import SETTINGS
from workbench.saving import StrPath, check_output, save_together, write_text
from workbench.search.rre import as_ratings
from workbench.search.tree import LEVELS

JUDGE = "ratings"
TREE = pl.Schema(dict.fromkeys([*LEVELS, "query_id"], str))
HITS = RUNS | pl.Schema({"engine_score": float, "passage": str})
FAILURES = pl.Schema(dict.fromkeys(["system", "query_id", "error"], str))

_FORMAT, _RECORD, _RUNS = 1, "search.json", "runs/versions.jsonl"


@dataclass(frozen=True, repr=False, eq=False)
class Results:
    """What `run` found: the suite's queries and ratings, and each version's hits, failures and scores."""

    queries: pl.DataFrame
    """`corpus, topic, query_group, query, query_id`."""
    labels: pl.DataFrame
    """The ratings, as the labels of the judge `ratings`. Those from `with_labels` keep their own judge."""
    runs: pl.DataFrame
    """A run per version, with each hit's `engine_score` and `passage`. A failed search has no rows."""
    failures: pl.DataFrame
    """`system, query_id, error`."""
    scores: pl.DataFrame
    """A scores frame, with each query's place in the tree and whether its search `failed`."""
    _score: Callable[[pl.DataFrame], pl.DataFrame]

    @property
    def versions(self) -> list[str]:
        return distinct_values(self.scores, "system")

    @property
    def unrated(self) -> pl.DataFrame:
        """The hits that nobody has rated, highest ranks first: `query_id, doc_id, query, passage`."""
        hits = self.runs.sort("rank", maintain_order=True).unique(PAIR, keep="first", maintain_order=True)
        hits = hits.join(self.labels, on=PAIR, how="anti", maintain_order="left")
        return hits.join(self.queries, on="query_id", maintain_order="left").select(*PAIR, "query", "passage")

    def with_labels(self, labels: pl.DataFrame) -> "Results":
        """The same hits scored again, with one judge's labels added to the ratings for the documents that they lack.

        >>> results = wb.search.run("data/sample/search")
        >>> results.with_labels(results.unrated.with_columns(judge=pl.lit("me"), grade=0)).unrated.height
        0
        """
        added = as_ratings(labels).select(*LABELS).join(self.labels, on=PAIR, how="anti")
        combined = pl.concat([self.labels, added], how="vertical_relaxed")
        return replace(self, labels=combined, scores=self._score(combined.with_columns(judge=pl.lit(JUDGE))))

    def __repr__(self) -> str:
        return (
            f"{count(self.queries.height, 'query')} on {listing(self.versions)}: {self.failures.height:,} failed; "
            f"{count(self.unrated.height, 'hit')} unrated."
        )

    def save(self, folder: StrPath) -> Path:
        """Write a collection that `wb.load` opens. Saving again replaces the results, and keeps labels added since."""
        folder = check_folder(folder)
        # A run cannot record a failed search, which a later evaluation would score as no hits. So leave those queries
        # out.
        runs, labels = (frame.join(self.failures, on="query_id", how="anti") for frame in (self.runs, self.labels))
        if self.failures.height and runs.is_empty() and (folder / _RUNS).exists():
            note(f"{folder} is kept, as searches failed and this run has no hits to save. Run again to replace it.")
            return folder
        if failed := self.failures["query_id"].n_unique():
            note(f"{folder}: left out {count(failed, 'query')} with a failed search. {_RECORD} lists them.")
        texts = self.runs.join(self.queries, on="query_id", maintain_order="left")
        texts = texts.unique(["corpus", "doc_id"], keep="first", maintain_order=True)
        passages = texts.select("doc_id", "passage").unique(maintain_order=True)
        if (unambiguous := passages.filter(pl.col("doc_id").is_unique())).height < passages.height:
            note(f"{folder}: left out the texts of ids that two corpora share. Save each corpus apart to judge them.")
        record = {"format": _FORMAT, "versions": self.versions, "failures": self.failures.to_dicts()}
        frames = {
            _RUNS: runs.select(*RUNS),
            "ratings.jsonl": labels.filter(judge=JUDGE),
            "queries.jsonl": self.queries.select("query_id", "query"),
            "passages.jsonl": unambiguous.filter(pl.col("passage") != ""),
        }
        with save_together():
            write_text(folder / _RECORD, json.dumps(record, ensure_ascii=False, indent=1) + "\n")
            if not (folder / SETTINGS).exists():
                scale = 'scale = "0-3"\n' if self.labels["grade"].is_in([0.0, 1.0, 2.0, 3.0]).all() else ""
                write_text(folder / SETTINGS, f'reference = "{JUDGE}"\nignore = ["{_RECORD}"]\n{scale}')
            for name in (name for name, frame in frames.items() if frame.height):
                write_text(folder / name, frames[name].write_ndjson())
        for name in (name for name, frame in frames.items() if frame.is_empty()):
            (folder / name).unlink(missing_ok=True)
        return folder


def check_folder(folder: StrPath) -> Path:
    """A folder to save in is new, or holds an earlier run."""
    path = Path(folder).expanduser()
    if path.is_file() or (
        path.is_dir() and any(file.is_file() for file in path.rglob("[!.]*")) and not _is_saved_run(path / _RECORD)
    ):
        raise InputError(f"{path}: holds other files, which saving could replace. Name a new folder.")
    check_output(path / _RECORD)
    return path


def _is_saved_run(record: Path) -> bool:
    try:
        return json.loads(record.read_bytes())["format"] == _FORMAT
    except (OSError, ValueError, LookupError, TypeError):
        return False
