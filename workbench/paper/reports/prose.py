"""A report's verdict and its methods paragraph, filled with what the report computed. The words are in the template."""

import hashlib
from importlib.metadata import version
from itertools import chain
from pathlib import Path

import polars as pl

from workbench.collection.loading import Collection, file_path
from workbench.judging.saved import judge_setup
from workbench.markup import macros
from workbench.paper.reports.sections import Analysis, Exhibit
from workbench.paper.tables.latex import tex
from workbench.project import SETTINGS
from workbench.resampling import MIN_TOPICS

_TEMPLATE = "paper/reports/prose.txt.j2"
# A code point that Unicode reserves for a program's own use, so no name has it.
_CITE = "\ufdd0"
_AUTHORS = {
    "jarvelin2002": "Järvelin and Kekäläinen",
    "moffat2008": "Moffat and Zobel",
    "chapelle2009": "Chapelle et al.",
    "buckley2004": "Buckley and Voorhees",
    "chu2005": "Chu and Ghahramani",
    "smucker2007": "Smucker et al.",
}


def verdict(analysis: Analysis) -> dict[str, str]:
    """Each question that the collection can answer, with its answer."""
    answers = {question: " ".join(answer(analysis).split()) for question, answer in macros(_TEMPLATE).questions.items()}
    return {question: answer for question, answer in answers.items() if answer}


def caption_of(exhibit: Exhibit, analysis: Analysis) -> str:
    return " ".join(macros("paper/reports/captions.txt.j2").caption(exhibit, analysis).split())


def provenance(collection: Collection, judge: str) -> str:
    """A sentence on the model, prompt and settings of a saved judge. It is empty for any other judge."""
    return " ".join(macros(_TEMPLATE).provenance(judge, judge_setup(collection, judge)).split())


def methods_files(collection: Collection, analyses: list[Analysis]) -> dict[str, str]:
    """The paragraph as plain text and as LaTeX, and the BibTeX entries that it cites."""

    def cite(key: str | None) -> str:
        return f"{_CITE}{key}{_CITE}" if key else ""

    judges = dict.fromkeys(judge for analysis in analyses for judge in (analysis.reference, analysis.other) if judge)
    provenances = [provenance(collection, judge) for judge in judges]
    paragraph = macros(_TEMPLATE).methods(
        collection, analyses, provenances, version("judgment-workbench"), cite, MIN_TOPICS
    )
    parts = " ".join(paragraph.split()).split(_CITE)
    prose = parts[::2]
    keys = parts[1::2]
    bibliography = Path(__file__).with_name("references.bib").read_text("utf-8")
    entries = {entry.split("{")[1].split(",")[0]: entry.strip() for entry in bibliography.split("\n\n")}
    plain_citations = [f" ({_AUTHORS.get(key) or key[:-4].title()}, {key[-4:]})" for key in keys]
    latex_citations = [rf"~\cite{{{key}}}" for key in keys]
    return {
        "methods.txt": "".join(chain(*zip(prose, [*plain_citations, "\n"], strict=True))),
        "methods.tex": "".join(chain(*zip(map(tex, prose), [*latex_citations, "\n"], strict=True))),
        "methods.bib": "\n\n".join(entries[key] for key in dict.fromkeys(keys)) + "\n",
    }


def checksums(collection: Collection) -> str:
    """The SHA-256 of every file that was read, as `sha256sum` prints them."""
    used = collection.files.filter(pl.col("kind") != "left out")
    paths = {file: file_path(collection, file) for file in [*used["file"], SETTINGS]}
    lines = (
        f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {file}\n"
        for file, path in sorted(paths.items())
        if path.exists()
    )
    return "".join(lines)
