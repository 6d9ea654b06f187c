"""Writing a report's files and its page."""

import base64
import re
import zlib
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import replace
from pathlib import Path
from typing import get_args

from workbench.analysis.measures.choosing import as_measures
from workbench.collection.criteria import split_by_criterion
from workbench.collection.loading import Collection, load
from workbench.frames import refuse_imputed
from workbench.markup import macros
from workbench.messages import InputError, choose, collect_notes, listing, note
from workbench.paper import chrome
from workbench.paper.export import figure_files, figure_html, save, web_page, whole_svg
from workbench.paper.figures.layout import CUT_SHORT
from workbench.paper.reports import sections
from workbench.paper.reports.prose import caption_of, checksums, methods_files, verdict
from workbench.paper.reports.sections import Analysis, Exhibit
from workbench.paper.sizes import Venue
from workbench.paper.tables.latex import natural_width
from workbench.paper.tables.model import PaperTable
from workbench.reading.spreadsheet import sheet_text
from workbench.resampling import check_options
from workbench.saving import StrPath, check_output, save_together, write_bytes, write_text
from workbench.threads import result_of

_CHECKSUMS = "inputs.sha256"
_SECTIONS = {
    "How far do the judges agree?": sections.judges,
    "How deep are the pools?": sections.pools,
    "Which system is better?": sections.systems,
}


def report(
    collection: Collection | StrPath,
    output: StrPath,
    *,
    measures: str | Sequence[str] = "nDCG@10",
    against: str | None = None,
    judge: str | None = None,
    venue: Venue = "acm",
    resamples: int = 1000,
    seed: int = 0,
) -> Path:
    """Write a collection's report into the folder `output`, and return its `index.html`.

    The page opens with a verdict on the judges. Beside it are each figure and table at the `venue`'s size, and a
    methods paragraph with its BibTeX. An earlier report stays intact until this one is complete. Each criterion gets a
    verdict and sections of its own. If the reference graded only pairs that were picked, live or by a plan, the
    leaderboard is that of `wb.impute`.

    Args:
        against: the reference judge; by default, the collection's.
        judge: the one to look at closely; by default, the model that agrees best.

    >>> wb.report(sample, "report", measures=["nDCG@10", "RR"]).name
    'index.html'
    """
    output = Path(output).expanduser()
    choose(venue, get_args(Venue), "venue")
    check_options(resamples, 0.95, seed)
    _check_folder(output)
    notes: list[str] = []
    pool = ThreadPoolExecutor(2)
    try:
        with collect_notes() as notes, save_together(last=output / "index.html"):
            loaded = collection if isinstance(collection, Collection) else load(collection)
            refuse_imputed(loaded.labels)
            if output.resolve().is_relative_to(loaded.path.resolve()):
                raise InputError(
                    f"{output} is inside the collection, where its files would be read as data. Choose another."
                )
            loaded = loaded if against or judge else loaded.without_copies()
            names = [str(measure) for measure in as_measures(measures)]
            analyses = _plan_analyses(loaded, names, against, judge, resamples, seed)
            return _write(loaded, analyses, _Writer(output, venue, pool), notes)
    finally:
        pool.shutdown(cancel_futures=True)
        for message in notes:
            note(message)


def _check_folder(output: Path) -> None:
    """Refuse to overwrite a methods.tex or an index.html that is not from an earlier report."""
    check_output(output / "index.html")
    if not (output / _CHECKSUMS).exists():
        for name in ("index.html", "methods.tex", "methods.txt", "methods.bib"):
            if (output / name).exists():
                raise InputError(f"{output / name} is not of an earlier report, and would be lost. Name a new folder.")


def _note_leftovers(output: Path, written: Sequence[Path]) -> None:
    """Warn of figures and tables that this report did not write. They are kept, since a paper may include them."""
    existing = (file for folder in ("figures", "tables") for file in (output / folder).glob("[!.]*"))
    if leftovers := sorted(file.relative_to(output).as_posix() for file in existing if file not in written):
        note(f"Not of this report, and left as they were: {listing(leftovers, 3)}.")


def _write(collection: Collection, analyses: list[Analysis], writer: "_Writer", notes: list[str]) -> Path:
    output = writer.output
    started = [
        (analysis.criterion, title, writer.start(title, section(analysis), analysis))
        for analysis in analyses
        for title, section in _SECTIONS.items()
    ]
    parts = [
        (criterion, title, list(map(writer.finish, exhibits))) for criterion, title, exhibits in started if exhibits
    ]
    texts = methods_files(collection, analyses) | {_CHECKSUMS: checksums(collection)}
    files = [write_text(output / name, text) for name, text in texts.items()]
    _note_leftovers(output, writer.files)
    verdicts = {analysis.criterion: verdict(analysis) for analysis in analyses}
    page = macros("paper/reports/report.html.j2").report(collection, verdicts, parts, texts, files, notes, output)
    return write_text(output / "index.html", web_page(f"{collection.name}: judges, pools and systems", page))


def _plan_analyses(
    collection: Collection, measures: list[str], against: str | None, judge: str | None, resamples: int, seed: int
) -> list[Analysis]:
    """An `Analysis` for each criterion that the reference graded."""
    if not collection.judges:
        raise InputError(f"A report needs labels, and {collection.name} has none.")
    reference = collection.choose_reference(against)
    other = judge and choose(judge, (name for name in collection.judges if name != reference), "other judge")
    parts = split_by_criterion(collection)
    if ungraded := [name or "no criterion" for name, part in parts.items() if reference not in part.judges]:
        note(f"The report leaves out {listing(ungraded)}, which {reference} did not grade.")
    return [
        Analysis(part, reference, measures, resamples, seed, other, criterion)
        for criterion, part in parts.items()
        if reference in part.judges
    ]


class _Writer:
    """Chrome draws each figure while the next are being computed."""

    def __init__(self, output: Path, venue: str, pool: ThreadPoolExecutor) -> None:
        self.output = output
        self._venue = venue
        self._pool = pool
        self._drawn: dict[str, Future[tuple[dict[str, bytes], bytes]]] = {}
        self._has_library = False
        self._criteria: dict[str, str] = {}
        self.files: list[Path] = []
        pool.submit(chrome.warm_up)

    def start(self, title: str, section: sections.Section, analysis: Analysis) -> list[Exhibit | str]:
        criterion = analysis.criterion
        exhibits: list[Exhibit | str] = []
        # Two criteria whose names differ only in their punctuation or case must not share a file.
        prefix = re.sub(r"\W+", "-", criterion.lower()) + "-" if criterion else ""
        prefix += (
            "" if self._criteria.setdefault(prefix, criterion) == criterion else f"{zlib.crc32(criterion.encode())}-"
        )
        try:
            for entry in section:
                if isinstance(entry, Exhibit):
                    entry = replace(entry, name=prefix + entry.name, caption=caption_of(entry, analysis))
                    if not isinstance(entry.content, PaperTable):
                        self._drawn[entry.name] = self._pool.submit(copy_context().run, self._draw, entry)
                exhibits.append(entry)
        except InputError as error:
            exhibits.append(f"The rest of this part cannot be computed. {error}")
            note(f"{title} {exhibits[-1]}")
        return exhibits

    def _draw(self, exhibit: Exhibit) -> tuple[dict[str, bytes], bytes]:
        """The files for a paper, and the picture for a phone, which has room for every row."""
        width = f"{self._venue}-{'page' if exhibit.wide else 'column'}"
        files = figure_files(exhibit.content, width, exhibit.name)
        is_truncated = CUT_SHORT.encode() in (picture := files.get("svg", b""))
        return files, whole_svg(exhibit.content, width) if is_truncated else picture

    def finish(self, exhibit: Exhibit | str) -> dict[str, object] | str:
        if isinstance(exhibit, str):
            return exhibit
        content = exhibit.content
        picture = ""
        if isinstance(content, PaperTable):
            content = replace(content, caption=exhibit.caption)
            stem = self.output / "tables" / exhibit.name
            html = content.html()
            files = [
                write_text(
                    f"{stem}.tex", content.latex(f"{self._venue}-{natural_width(content.layout(), self._venue)}")
                )
            ]
            files += [save(content, f"{stem}.{suffix}") for suffix in ("md", "html", "csv")]
        else:
            stem = self.output / "figures" / exhibit.name
            rendered, svg = result_of(self._drawn[exhibit.name])
            html = figure_html(content, exhibit.name, with_library=not self._has_library)
            self._has_library = True
            files = [write_bytes(f"{stem}.{suffix}", data) for suffix, data in rendered.items()]
            files.append(write_text(f"{stem}.csv", sheet_text(sections.round_floats(exhibit.data))))
            picture = base64.b64encode(svg).decode()
        self.files += files
        return {"html": html, "picture": picture, "exhibit": exhibit, "files": files}
