"""Writing a report's files and its page."""

import base64
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from pathlib import Path
from typing import Literal

from workbench.analysis.measures.choosing import as_measures
from workbench.collection.loading import Collection, load
from workbench.markup import macros
from workbench.messages import InputError, choose, collect_notes, listing, note
from workbench.paper import chrome
from workbench.paper.export import figure_files, figure_html, save, web_page
from workbench.paper.reports import sections
from workbench.paper.reports.methods import checksums, methods, methods_files
from workbench.paper.reports.sections import Analysis, Exhibit
from workbench.paper.reports.verdict import verdict
from workbench.paper.tables.latex import natural_width
from workbench.paper.tables.model import Table
from workbench.reading.spreadsheet import sheet_text
from workbench.resampling import check_options
from workbench.saving import StrPath, check_output, together, write_bytes, write_text
from workbench.threads import result_of

_CHECKSUMS = "inputs.sha256"
# Each section, and how to read it.
_SECTIONS = {
    "How far do the judges agree?": (
        sections.judges,
        "κ is 1 for the same grades and 0 for chance; off a confusion matrix’s diagonal, the judges disagree.",
    ),
    "How deep are the pools?": (
        sections.pools,
        "Where a run’s curve falls below 100%, its documents have no label and count against it.",
    ),
    "Which system is better?": (
        sections.systems,
        "Go by the paired tests, not by whether intervals overlap, since a hard topic is hard for every system.",
    ),
}


def report(
    collection: Collection | StrPath,
    output: StrPath,
    *,
    measures: str | Sequence[str] = "nDCG@10",
    against: str | None = None,
    judge: str | None = None,
    venue: Literal["acm", "acl", "ieee"] = "acm",
    resamples: int = 1000,
    seed: int = 0,
) -> Path:
    """Write a collection's report into the folder `output`, and return its `index.html`.

    The page opens with a verdict on the judges. Beside it are each figure and table at the `venue`'s size, and a
    methods paragraph with its BibTeX. An earlier report stays whole until this one is.

    Args:
        against: the reference judge; by default, the collection's.
        judge: the one to look at closely; by default, the model that agrees best.

    >>> wb.report(sample, "report", measures=["nDCG@10", "RR"]).name
    'index.html'
    """
    output = Path(output).expanduser()
    choose(venue, ("acm", "acl", "ieee"), "venue")
    check_options(resamples, 0.95, seed)
    _check_folder(output)
    notes: list[str] = []
    pool = ThreadPoolExecutor(2)
    try:
        with collect_notes() as notes, together(last=output / "index.html"):
            loaded = collection if isinstance(collection, Collection) else load(collection)
            names = [measures] if isinstance(measures, str) else measures
            analysis = _analysis(
                loaded if against or judge else loaded.without_copies(), output, names, against, judge, resamples, seed
            )
            return _write(analysis, _Writer(output, venue, pool), notes)
    finally:
        pool.shutdown(cancel_futures=True)
        for message in notes:
            note(message)


def _check_folder(output: Path) -> None:
    """A paper's own folder may well have a methods.tex, and a site's an index.html."""
    check_output(output / "index.html")
    if not (output / _CHECKSUMS).exists():
        for name in ("index.html", "methods.tex", "methods.txt", "methods.bib"):
            if (output / name).exists():
                raise InputError(f"{output / name} is not of an earlier report, and would be lost. Name a new folder.")


def _note_leftovers(output: Path, written: Sequence[Path]) -> None:
    """They are not deleted, since a paper may include them."""
    found = (file for folder in ("figures", "tables") for file in (output / folder).glob("[!.]*"))
    if others := sorted(file.relative_to(output).as_posix() for file in found if file not in written):
        note(f"Not of this report, and left as they were: {listing(others, 3)}.")


def _write(analysis: Analysis, writer: "_Writer", notes: list[str]) -> Path:
    collection, output = analysis.collection, writer.output
    started = {title: writer.start(title, section(analysis)) for title, (section, _) in _SECTIONS.items()}
    parts = [(title, _SECTIONS[title][1], [writer.finish(one) for one in found]) for title, found in started.items()]
    texts = methods_files(methods(analysis)) | {_CHECKSUMS: checksums(collection)}
    files = [write_text(output / name, text) for name, text in texts.items()]
    _note_leftovers(output, writer.files)
    template = macros("paper/reports/report.html.j2")
    page = template.report(collection, verdict(analysis), parts, texts, files, notes, output)
    return write_text(output / "index.html", web_page(f"{collection.name}: judges, pools and systems", page))


def _analysis(
    collection: Collection,
    output: Path,
    measures: Sequence[str],
    against: str | None,
    judge: str | None,
    resamples: int,
    seed: int,
) -> Analysis:
    if not collection.judges:
        raise InputError(f"A report needs labels, and {collection.name} has none.")
    if output.resolve().is_relative_to(collection.path.resolve()):
        raise InputError(f"{output} is inside the collection, where its files would be read as data. Choose another.")
    reference = collection.choose_reference(against)
    other = judge and choose(judge, (name for name in collection.judges if name != reference), "other judge")
    names = [str(measure) for measure in as_measures(list(measures))]
    return Analysis(collection, reference, names, resamples, seed, other)


class _Writer:
    """Chrome draws each figure while the next are being computed."""

    def __init__(self, output: Path, venue: str, pool: ThreadPoolExecutor) -> None:
        self.output, self._venue, self._pool = output, venue, pool
        self._drawn: dict[str, Future[dict[str, bytes]]] = {}
        self._has_library = False
        self.files: list[Path] = []
        pool.submit(chrome.warm_up)

    def start(self, title: str, section: sections.Section) -> list[Exhibit | str]:
        found: list[Exhibit | str] = []
        try:
            for one in section:
                found.append(one)
                if isinstance(one, Exhibit) and not isinstance(one.content, Table):
                    width = f"{self._venue}-{'page' if one.wide else 'column'}"
                    self._drawn[one.name] = self._pool.submit(
                        copy_context().run, figure_files, one.content, width, one.name
                    )
        except InputError as error:
            found.append(f"The rest of this part cannot be computed. {error}")
            note(f"{title} {found[-1]}")
        return found

    def finish(self, exhibit: Exhibit | str) -> dict[str, object] | str:
        if isinstance(exhibit, str):
            return exhibit
        content, picture = exhibit.content, ""
        if isinstance(content, Table):
            stem, shown = self.output / "tables" / exhibit.name, content.html()
            files = [write_text(f"{stem}.tex", content.latex(f"{self._venue}-{natural_width(content, self._venue)}"))]
            files += [save(content, f"{stem}.{suffix}") for suffix in ("md", "html", "csv")]
        else:
            stem, drawn = self.output / "figures" / exhibit.name, result_of(self._drawn[exhibit.name])
            shown, self._has_library = figure_html(content, exhibit.name, with_library=not self._has_library), True
            files = [write_bytes(f"{stem}.{suffix}", data) for suffix, data in drawn.items()]
            files.append(write_text(f"{stem}.csv", sheet_text(sections.steady(exhibit.data))))
            picture = base64.b64encode(drawn.get("svg", b"")).decode()
        self.files += files
        return {"html": shown, "picture": picture, "wide": exhibit.wide, "caption": exhibit.caption, "files": files}
