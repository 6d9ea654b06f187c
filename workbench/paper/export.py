"""Saving figures at their true size in print, and tables in a paper's formats."""

import math
import re
import struct
import zlib
from pathlib import Path
from typing import Any

import plotly.graph_objects as go
import polars as pl

from workbench.markup import macros
from workbench.messages import InputError, choose, collect_notes, note
from workbench.paper import chrome
from workbench.paper.figures.composing import fit_any
from workbench.paper.sizes import PIXELS_PER_INCH, inches, page_height
from workbench.paper.tables.model import PaperTable
from workbench.paper.tables.results import table
from workbench.saving import StrPath, write_bytes, write_text

SMALLEST_FONT, _DEFAULT_FONT_SIZE = 7.0, 7.5

_TABLE_FORMATS = {
    ".tex": PaperTable.latex,
    ".md": PaperTable.markdown,
    ".html": PaperTable.html,
    ".csv": PaperTable.csv,
}
_FIGURE_FORMATS = (".pdf", ".svg", ".png", ".html")
# The inches that a caption of three lines takes.
_CAPTION_INCHES = 0.7


def save(
    figure: go.Figure | PaperTable | pl.DataFrame,
    path: StrPath,
    *,
    width: str | float = "column",
    height: str | float | None = None,
    font_size: float = 7.5,
    dpi: int = 300,
) -> Path:
    """Write a figure as PDF, SVG, PNG or self-contained HTML, or a table as .tex, .md, .html or .csv.

    The figure is laid out again for its size, so include it unscaled. The one passed in is not changed.
    Sizes are true to within 1 pt. Long names are wrapped, or cut in the middle in a way that keeps them distinct. A
    crowded matrix numbers its columns after its rows. What is too tall for a page is split or cut, and says so.

    A LaTeX table takes these steps until it fits: 8 pt type for 9; wrapped headings; intervals and long lists of marks
    beneath their values, and wrapped names; columns split into parts. Widths are reckoned in Computer Modern, so a
    venue's narrower font leaves room to spare. In that font, letters such as ą and Þ need `lmodern` or cm-super to
    avoid a Type 3 font. Returns the path.

    Args:
        width: `column` or `page` (ACM's); `acl-column`, `ieee-page`, `lncs` and so on; a length such as `8.5cm` or
            `241pt`; or a number of inches.
        height: a length. By default, what the labels need, up to a page.
        font_size: in points as printed; 7 at least.
        dpi: the resolution of a PNG.

    >>> wb.save(wb.table(wb.leaderboard(scores)), "results.tex").name
    'results.tex'
    """
    suffix = Path(path).suffix.lower()
    if isinstance(figure, pl.DataFrame):
        figure = table(figure)
    if isinstance(figure, PaperTable):
        render = _TABLE_FORMATS[choose(suffix, _TABLE_FORMATS, "table format")]
        text = figure.latex(width) if suffix == ".tex" else render(figure)
        # The byte order mark tells Excel that a CSV is UTF-8.
        bom = "\ufeff" if suffix == ".csv" and not text.isascii() else ""
        return write_text(path, web_page(Path(path).stem, text) if suffix == ".html" else bom + text)
    if not isinstance(figure, go.Figure | go.FigureWidget):
        raise InputError(f"wb.save takes a plotly figure, a wb.table or a frame, not a {type(figure).__name__}.")
    choose(suffix, _FIGURE_FORMATS, "figure format")
    if font_size < SMALLEST_FONT or not 30 <= dpi <= 2400:
        raise InputError(f"font_size must be {SMALLEST_FONT:g} points or more, and dpi from 30 to 2400.")
    sized = _fit_to_print(figure, width, height, font_size)
    if suffix == ".html":
        return write_text(path, web_page(Path(path).stem, figure_html(sized, "figure", with_library=True)))
    return write_bytes(path, _render_pictures(sized.to_dict(), [suffix[1:]], dpi)[suffix[1:]])


def _fit_to_print(figure: go.Figure, width: str | float, height: str | float | None, font_size: float) -> go.Figure:
    max_height = (page_height(width) - _CAPTION_INCHES) * PIXELS_PER_INCH if height is None else math.inf
    sized = fit_any(figure, int(inches(width) * PIXELS_PER_INCH + 0.05), font_size * PIXELS_PER_INCH / 72, max_height)
    if height is not None:
        sized.update_layout(height=round(inches(height) * PIXELS_PER_INCH))
    elif sized.layout.height > max_height + 1:
        note(f"This figure is {sized.layout.height / PIXELS_PER_INCH:.1f} inches tall, too much for a page.")
    return sized


def figure_files(figure: go.Figure, width: str, name: str) -> dict[str, bytes]:
    """The figure as `pdf`, `svg` and `png`; without Chrome, as `html`. It is one of many, so notes give its `name`."""
    with collect_notes() as notes:
        sized = _fit_to_print(figure, width, None, _DEFAULT_FONT_SIZE)
    for message in notes:
        note(f"{name}: {message}")
    try:
        return _render_pictures(sized.to_dict(), ["pdf", "svg", "png"], 300)
    except chrome.NoChromeError as error:
        note(f"The figures are written as HTML only. {error}")
        return {"html": web_page("Figure", figure_html(sized, "figure", with_library=True)).encode()}


def whole_svg(figure: go.Figure, width: str) -> bytes:
    """The figure with all its rows, however tall that makes it."""
    sized = fit_any(figure, int(inches(width) * PIXELS_PER_INCH), _DEFAULT_FONT_SIZE * PIXELS_PER_INCH / 72, math.inf)
    return _render_pictures(sized.to_dict(), ["svg"], 300)["svg"]


def save_pictures(figure: go.Figure, stem: Path) -> list[Path]:
    files = figure_files(figure, "column", stem.name)
    return [write_bytes(f"{stem}.{suffix}", data) for suffix, data in files.items()]


def _render_pictures(figure: dict[str, Any], formats: list[str], dpi: int) -> dict[str, bytes]:
    width, height = (figure["layout"][side] / PIXELS_PER_INCH for side in ("width", "height"))
    files = chrome.render(figure, formats, dpi / PIXELS_PER_INCH)
    if "png" in files:
        files["png"] = _with_resolution(files["png"], dpi)
    if "svg" in files:
        size = f'width="{width:.4f}in" height="{height:.4f}in"'.encode()
        files["svg"] = re.sub(rb'width="[\d.]+" height="[\d.]+"', size, files["svg"], count=1)
    if b"/Subtype /Type3" in files.get("pdf", b""):
        note("The PDF has a Type 3 font, which publishers refuse. For Japanese, install IPAexGothic and save again.")
    return files


def _with_resolution(png: bytes, dpi: int) -> bytes:
    """Add a pHYs chunk after the header, from which LaTeX and word processors take the picture's size."""
    per_metre = round(dpi / 0.0254)
    chunk = b"pHYs" + struct.pack(">IIB", per_metre, per_metre, 1)
    return png[:33] + struct.pack(">I", 9) + chunk + struct.pack(">I", zlib.crc32(chunk)) + png[33:]


def figure_html(figure: go.Figure, name: str, *, with_library: bool) -> str:
    config = {"displaylogo": False, "responsive": False}
    return figure.to_html(full_html=False, include_plotlyjs=with_library, div_id=name, config=config)


def web_page(title: str, body: str) -> str:
    return macros("paper/page.html.j2").page(title, body)
