"""A methods paragraph, filled with what the report computed, and the sources that it cites."""

import hashlib
import re
from importlib.metadata import version
from itertools import chain
from pathlib import Path

import polars as pl

from workbench.analysis.measures.choosing import as_measures
from workbench.collection.loading import Collection, file_path
from workbench.collection.settings import FILE_NAME
from workbench.frames import Scale, only_judges, relevant_from
from workbench.judging.saved import provenance
from workbench.messages import count, listing, percent
from workbench.paper.reports.sections import Analysis
from workbench.paper.reports.verdict import reference_sentence, spanned
from workbench.paper.tables.tex import tex
from workbench.resampling import MIN_TOPICS

# A code point that Unicode reserves for a program's own use, so no name has it.
CITE = "\ufdd0"
_SOURCES = {
    "nDCG": "jarvelin2002",
    "DCG": "jarvelin2002",
    "RBP": "moffat2008",
    "ERR": "chapelle2009",
    "Bpref": "buckley2004",
}
_AUTHORS = {
    "jarvelin2002": "Järvelin and Kekäläinen",
    "moffat2008": "Moffat and Zobel",
    "chapelle2009": "Chapelle et al.",
    "buckley2004": "Buckley and Voorhees",
    "smucker2007": "Smucker et al.",
}


def checksums(collection: Collection) -> str:
    """The SHA-256 of every file that was read, as `sha256sum` prints them."""
    used = collection.files.filter(pl.col("kind") != "left out")
    paths = {file: file_path(collection, file) for file in [*used["file"], FILE_NAME]}
    lines = (
        f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {file}\n"
        for file, path in sorted(paths.items())
        if path.exists()
    )
    return "".join(lines)


def methods(a: Analysis) -> str:
    """The paragraph, with each citation as its key between two `CITE` marks."""
    c, results = a.collection, a.results
    own, scale = only_judges(c.labels, [a.reference]), c.scales.get(a.reference)
    text = [
        f"We used {c.name}, which has {count(c.labels.height, 'label')} from {count(len(c.judges), 'judge')} on "
        f"{count(c.labels['query_id'].n_unique(), 'topic')}"
        + (f", and {count(len(c.systems), 'run')}." if c.systems else "."),
        reference_sentence(a),
        f"It covers {count(own.height, 'item')} on {count(own['query_id'].n_unique(), 'topic')}{_graded(scale)}.",
    ]
    text += [made for judge in (a.reference, a.other) if judge and (made := provenance(c, judge))]
    if "agreement" in results:
        text.append(f"We measured agreement by Cohen’s κ{_cite('cohen1960')}, on the items that both judges labelled.")
        for row in results["agreement"].filter(judge_b=a.other).drop_nulls("kappa").iter_rows(named=True):
            between = f"Between {a.reference} and {a.other}"
            text.append(f"{between}, κ is {spanned(row, 'kappa', '.3f')} on {count(row['n'], 'item')}.")
    if "leaderboard" in results:
        lowest = own.select(relevant_from(own)).to_series()[0]
        measures = [name + _cite(_SOURCES.get(re.split(r"[(@]", name)[0])) for name in a.measures]
        text.append(
            f"We scored the runs by {listing(measures, 99)}, ordering documents as trec_eval does. Unjudged documents "
            "count as not relevant, and a run scores 0 on a topic that it lacks."
        )
        if any(measure.takes_threshold for measure in as_measures(a.measures)):
            text.append(f"Unless a measure names its own threshold, a document is relevant from grade {lowest:g}.")
        text.append(
            f"We compared systems by two-sided paired t-tests{_cite('smucker2007')} at the 5% level, with Holm’s "
            f"correction{_cite('holm1979')} for all pairs."
        )
    if "comparison" in results:
        for row in results["comparison"].filter(judge_b=a.other).drop_nulls("tau").iter_rows(named=True):
            text.append(
                f"On the {percent(row['shared_pairs'] or 1)} of their pairs that both labelled, Kendall’s τ-b"
                f"{_cite('kendall1945')} between the {row['measure']} rankings "
                f"under {a.reference} and {a.other} is {spanned(row, 'tau', '.3f')}."
            )
    if a.resamples:
        by_items = "agreement" in results and "items" in results["agreement"]["resampled"]
        items = f", or of items where two judges share fewer than {MIN_TOPICS} topics" if by_items else ""
        text.append(
            f"Intervals are at the 95% level, from {a.resamples:,} bootstrap resamples (seed {a.seed}) of topics"
            f"{items}, and are widened to Student’s t for small samples{_cite('hesterberg2015')}."
        )
        if "leaderboard" in results:
            text.append(f"Those of measures between 0 and 1 take Wilson’s form{_cite('wilson1927')}.")
    text.append(f"Everything was computed with Judgment Workbench {version('judgment-workbench')}.")
    return " ".join(text)


def _graded(scale: Scale | None) -> str:
    if scale is None:
        return ""
    if scale.names:
        return f", graded as {listing(map(scale.name, scale.values), 99)}"
    return f", graded from {scale.values[0]:g} to {scale.values[-1]:g}"


def _cite(key: str | None) -> str:
    return f"{CITE}{key}{CITE}" if key else ""


def methods_files(paragraph: str) -> dict[str, str]:
    """The paragraph as plain text and as LaTeX, and the BibTeX entries that it cites."""
    parts = paragraph.split(CITE)
    prose, keys = parts[::2], parts[1::2]
    text = Path(__file__).with_name("references.bib").read_text("utf-8")
    entries = {entry.split("{")[1].split(",")[0]: entry.strip() for entry in text.split("\n\n")}
    plain = [f" ({_AUTHORS.get(key) or key[:-4].title()}, {key[-4:]})" for key in keys]
    cites = [rf"~\cite{{{key}}}" for key in keys]
    return {
        "methods.txt": "".join(chain(*zip(prose, [*plain, "\n"], strict=True))),
        "methods.tex": "".join(chain(*zip(map(tex, prose), [*cites, "\n"], strict=True))),
        "methods.bib": "\n\n".join(entries[key] for key in dict.fromkeys(keys)) + "\n",
    }
