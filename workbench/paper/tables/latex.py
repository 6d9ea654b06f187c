"""A table as LaTeX that needs only booktabs and fits its width and the page, with any text printed as typed."""

import re
import unicodedata

from workbench.messages import listing, note
from workbench.paper.sizes import POINTS_PER_INCH, inches, page_height
from workbench.paper.tables.fitting import LEADING, SMALL, Cell, Layout, fit_to_width, points, wrap

_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi mathit{o} pi rho varsigma sigma tau "
    "upsilon phi chi psi omega"
)
_CAPITALS = "A B Gamma Delta E Z H Theta I K Lambda M N Xi O Pi P - Sigma T Upsilon Phi X Psi Omega"
_UNSUPPORTED_LETTERS = "ĦħĸĿŀŉŦŧſ"
_COMMANDS = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{chr(0x3B1 + i): f"$\\{name}$" for i, name in enumerate(_GREEK.split())},
    **{
        chr(0x391 + i): name if len(name) == 1 else f"$\\{name}$"
        for i, name in enumerate(_CAPITALS.split())
        if name != "-"
    },
    # LaTeX's oldest encoding, which is still its default, lacks these.
    **{character: rf"{{\fontencoding{{T1}}\selectfont {character}}}" for character in "ÐðÞþĐđŊŋĄąĘęĮįŲų«»"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': "''",
    # After a row's \\ or a rule, these would be read as its arguments.
    "[": "{[}",
    "*": "{*}",
    "†": r"$\dagger$",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
    "‘": "{`}",
    "“": "``",
    "”": "''",
    "−": "$-$",
    "→": r"$\rightarrow$",
    "≥": r"$\geq$",
    "≤": r"$\leq$",
    "’": "'",
    "–": "{--}",
    "—": "{---}",
    "…": r"\ldots{}",
}


def tex(text: str) -> str:
    r"""
    >>> print(tex("bm25_rm3 & 50% #1"))
    bm25\_rm3 \& 50\% \#1
    """
    text = re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", unicodedata.normalize("NFC", text))
    if any(ord(letter) > 0x17F or letter in _UNSUPPORTED_LETTERS for letter in text if letter not in _COMMANDS):
        note(f"pdflatex cannot set {text!r} by itself: use XeLaTeX or LuaLaTeX with a font that has its script.")
    return "".join(_COMMANDS.get(character, character) for character in re.sub(r"-(?=-)", "-\0", text)).replace(
        "\0", "{}"
    )


# Anything wider than this spans both columns of a page.
_WIDEST_COLUMN = 260


def latex(plain: Layout, caption: str, legend: tuple[str, ...], width: str | float | None) -> str:
    page = inches("page") * POINTS_PER_INCH
    if width is None and not caption:
        if plain.width() > page:
            note(f"This table is about {plain.width() - page:.0f} pt wider than a page. wb.save fits it to a width.")
        return _format_tabular(plain, list(range(len(plain.header))), list(range(len(plain.rows))), legend) + "\n"
    if width is None:
        width = natural_width(plain)
    max_width = inches(width) * POINTS_PER_INCH
    layout = fit_to_width(plain, max_width)
    _note_overrun(layout, max_width)
    whole_caption = " ".join(filter(None, [caption, *legend]))
    # Venues set a caption at up to 11 pt, and some in bold.
    caption_height = 14 * (2 + points(whole_caption, 9) * 1.25 // max_width) + 20
    pages = _paginate(layout, max_width, max(page_height(width) * POINTS_PER_INCH - caption_height, 200))
    size = rf"\fontsize{{{layout.size}}}{{{layout.size * LEADING:.1f}}}\selectfont"
    style = rf"{size}\setlength{{\tabcolsep}}{{{layout.gap / 2:g}pt}}"
    if not caption:
        if len(pages) > 1:
            note(f"This table is too tall for one float. Give it a caption, and it becomes {len(pages)} of them.")
        parts = [part for page_parts in pages for part in page_parts]
        legends = [()] * (len(parts) - 1) + [legend]
        blocks = [_format_tabular(layout, *part, part_legend) for part, part_legend in zip(parts, legends, strict=True)]
        return f"{{{style}%\n" + "\n\\par\\medskip\\noindent\n".join(blocks) + "}\n"
    environment = "table*" if max_width > _WIDEST_COLUMN and "lncs" not in str(width).lower() else "table"
    lines = []
    for number, parts in enumerate(pages):
        title = rf"\caption{{{tex(whole_caption)}}}"
        if number:
            title = r"\addtocounter{table}{-1}\caption[]{(continued)}"
        blocks = [_format_tabular(layout, columns, rows, ()) for columns, rows in parts]
        lines += [
            rf"\begin{{{environment}}}",
            r"\centering",
            title + r"\smallskip",
            style,
            "\n\\par\\medskip\n".join(blocks),
        ]
        lines.append(rf"\end{{{environment}}}")
    return "\n".join([*lines, ""])


def natural_width(plain: Layout, venue: str = "acm") -> str:
    fits = plain.compact().width() <= inches(f"{venue}-column") * POINTS_PER_INCH
    return "column" if fits else "page"


def _note_overrun(layout: Layout, max_width: float) -> None:
    widest = max(layout.column_parts(max_width), key=layout.width)
    if (excess := layout.width(widest) - max_width) > 0:
        names = listing(layout.header[i].replace("\n", " ") for i in widest if layout.header[i])
        remedies = ["drop a column", "use fewer digits", "choose a wider width"]
        if any(row[i].interval for row in layout.rows for i in widest):
            remedies.insert(0, "pass intervals=False")
        note(
            f"The table overruns its width by up to {excess + 0.5:.0f} pt, with only {names}: {', or '.join(remedies)}."
        )


def _paginate(layout: Layout, max_width: float, max_height: float) -> list[list[tuple[list[int], list[int]]]]:
    """For each float, the columns and rows of each of its parts."""
    pages: list[list[tuple[list[int], list[int]]]] = []
    groups = layout.groups
    remaining_height = 0.0
    for columns in layout.column_parts(max_width):
        heights = [layout.height(columns, row) for row in range(len(layout.rows))]
        group_title_height = layout.size * LEADING + 6 if groups else 0
        for row in range(1, len(groups)):
            heights[row] += group_title_height if groups[row] != groups[row - 1] else 0
        header_height = layout.height(columns) + group_title_height
        if not pages or header_height + sum(heights) > remaining_height:
            pages.append([])
            remaining_height = max_height
        # Parts of even height, so that the last has more than a row or two.
        even_height = sum(heights) / (1 + sum(heights) // max(max_height - header_height - max(heights, default=0), 1))
        rows: list[int] = []
        pages[-1].append((columns, rows))
        remaining_height = remaining_height - header_height
        filled = 0.0
        for row, height in enumerate(heights):
            if rows and (height > remaining_height or filled >= even_height):
                rows = []
                remaining_height = max_height - header_height
                filled = 0
                pages.append([(columns, rows)])
            rows.append(row)
            remaining_height = remaining_height - height
            filled = filled + height
    return pages


def _format_tabular(layout: Layout, columns: list[int], rows: list[int], legend: tuple[str, ...]) -> str:
    alignments = ["r" if layout.numeric[i] else "l" for i in columns]
    lines = [rf"\begin{{tabular}}{{@{{}}{''.join(alignments)}@{{}}}}", r"\toprule", *_format_spanners(layout, columns)]
    headings = (
        _stack_lines(list(map(tex, layout.headings[i])), alignment, "b")
        for i, alignment in zip(columns, alignments, strict=True)
    )
    lines += [" & ".join(headings) + r" \\", r"\midrule"]

    def full_width_rows(words: str, style: str) -> list[str]:
        max_width = max(layout.width(columns) * 0.9, 60)
        return [
            rf"\multicolumn{{{len(columns)}}}{{@{{}}l@{{}}}}{{{style}{tex(s)}}} \\"
            for s in wrap(words, max_width, layout.size)
        ]

    for row in rows:
        if layout.groups and (row == rows[0] or layout.groups[row] != layout.groups[row - 1]):
            lines += [] if row == rows[0] else [r"\midrule"]
            lines += full_width_rows(layout.groups[row], r"\itshape ") if layout.groups[row] else []
        lines.append(" & ".join(_format_cell(layout, layout.rows[row][i], i) for i in columns) + r" \\")
    notes = [line for words in legend for line in full_width_rows(words, "")]
    return "\n".join([*lines, r"\bottomrule", *notes, r"\end{tabular}"])


def _format_spanners(layout: Layout, columns: list[int]) -> list[str]:
    cells = []
    rules = []
    start = 1
    for lines, span in layout.spans(columns):
        end = start + span - 1
        side = ("@{}" if start == 1 else "") + "c" + ("@{}" if end == len(columns) else "")
        cells.append(rf"\multicolumn{{{span}}}{{{side}}}{{{_stack_lines(list(map(tex, lines)), 'c', 'b')}}}")
        if any(lines):
            rules.append(rf"\cmidrule({'l' if end == len(columns) else 'lr'}){{{start}-{end}}}")
        start = end + 1
    return [" & ".join(cells) + r" \\", "".join(rules)] if rules else []


def _format_cell(layout: Layout, cell: Cell, column: int) -> str:
    numeric = layout.numeric[column]
    lines = []
    for line in map(tex, layout.lines(cell, column)):
        text = re.sub("^-", "$-$", line) if numeric else line
        text = rf"\textbf{{{text}}}" if cell.bold else text
        lines.append(rf"\underline{{\smash{{{text}}}}}" if cell.underlined else text)
    if layout.marks[column]:
        lines[-1] += rf"\makebox[{layout.marks[column]:.1f}pt][l]{{\textsuperscript{{{tex(layout.mark(cell))}}}}}"
    if cell.interval and not layout.beneath:
        lines[-1] += f" {_format_small(cell.interval)}"
    return _stack_lines([*lines, *map(_format_small, layout.under(cell))], "r" if numeric else "l", "t")


def _format_small(words: str) -> str:
    signed = re.sub("(?<!-)-(?!-)", "$-$", tex(words))
    return rf"{{\fontsize{{{SMALL}}}{{8}}\selectfont {signed}}}"


def _stack_lines(lines: list[str], alignment: str, baseline: str) -> str:
    if len(lines) == 1:
        return lines[0]
    return rf"\begin{{tabular}}[{baseline}]{{@{{}}{alignment}@{{}}}}" + r"\\".join(lines) + r"\end{tabular}"
