"""Everything fits a venue's page, or says that it does not. pdflatex is the judge."""

import re

import numpy as np
import polars as pl
import pytest

import workbench as wb
from tests.made import scored
from tests.paper.gallery import LONG, every_figure
from workbench.messages import collect_notes
from workbench.paper.figures import text
from workbench.paper.figures.composing import fit_any
from workbench.paper.tables.latex import tex

# The type's size, and the text's width, gutter and height.
VENUES = {
    "acm": (10, "506.295pt", "24pt", "626pt"),
    "acl": (11, "16cm", "0.6cm", "24.7cm"),
    "ieee": (10, "516pt", "12pt", "672pt"),
}


@pytest.fixture
def compiled(tool, tmp_path):
    def run(body, venue="acm"):
        size, width, gutter, height = VENUES[venue]
        (tmp_path / "paper.tex").write_text(
            rf"\documentclass[twocolumn,{size}pt]{{article}}\usepackage{{booktabs,graphicx}}\textwidth={width}"
            rf"\columnsep={gutter}\textheight={height}\paperwidth=12in\paperheight=14in\emergencystretch=3em"
            rf"\begin{{document}}{body}\end{{document}}",
            "utf-8",
        )
        log = tool("pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex", cwd=tmp_path)
        assert re.findall(r"Overfull.*|Float too large.*", log) == []
        return tool("pdftotext", "-layout", tmp_path / "paper.pdf", "-")

    return run


def everywhere(tables, compiled):
    for venue in VENUES:
        with collect_notes() as notes:
            parts = [table.latex(f"{venue}-{width}") for table in tables for width in ("column", "page")]
        printed = compiled(r"\clearpage ".join(parts), venue)
        assert notes == []
        for cell in (cell for table in tables for row in table.rows for cell in row):
            assert not re.fullmatch(r"\d\.\d+", cell.text) or cell.text in printed


@pytest.mark.filterwarnings("ignore::workbench.DataWarning")
def test_trec_dl_2021_and_llmjudge(datasets, compiled):
    dl, llmjudge = wb.load(datasets / "trec-dl-2021"), wb.load(datasets / "llmjudge")
    scores = wb.evaluate(dl.runs, dl.labels.filter(judge=dl.reference), ["nDCG@10", "AP(rel=2)", "RR(rel=2)"])
    pairs = wb.agreement(llmjudge.labels, against=llmjudge.reference).drop("note", "resampled", "judge_a")
    tables = [
        wb.table(wb.leaderboard(scores, test="t"), caption="Means."),
        wb.results_table(scores, letters=True),
        wb.table(pairs, caption="Agreement."),
    ]
    everywhere(tables, compiled)


def test_long_names_groups_and_spanners(compiled):
    rng = np.random.default_rng(0)
    names = [LONG[number % 2].format(number) for number in range(24)]
    scores = pl.concat(scored(m, **{name: rng.random(20) for name in names}) for m in ("nDCG@10", "P(rel=2)@10"))
    both = {"A collection with a long name": scores, "WMW": scores}
    groups = {"Sparse": names[:10], "Dense & late": names[10:]}
    everywhere([wb.results_table(both, systems=groups, baseline=names[0], intervals=True)], compiled)


def test_an_overrun_is_said(tmp_path):
    table = wb.table(pl.DataFrame({"judge": ["a"], "kappa": [0.5], "kappa_low": [0.1], "kappa_high": [0.9]}), digits=15)
    with pytest.warns(wb.DataWarning, match=r"overruns its width by up to \d+ pt.*intervals=False"):
        wb.save(table, tmp_path / "t.tex", width="3cm")


def test_every_latin_and_greek_letter_compiles_or_has_a_note(compiled):
    settable = []
    for letter in map(chr, [*range(0xA1, 0x180), *range(0x391, 0x3CA)]):
        with collect_notes() as notes:
            source = tex(letter)
        settable += [] if notes else [source]
    assert len(settable) > 250
    assert "browski" in compiled(" ".join([*settable, tex("Dąbrowski Þór Σ")]))


def test_a_rank_does_not_hide_a_collision():
    names = [f"a long name that differs in the middle, at {word}, and then goes on in the same way" for word in "xyz"]
    left = text.shorten([f"{name}  {rank}" for rank, name in enumerate(names, 1)], 12)
    assert len({text.split_rank(label)[1] for label in left}) == 3 and max(map(text.ems, left)) <= 12


def test_a_tall_figure_is_cut_and_says_so(chrome, compiled, tmp_path):
    figure = wb.plot.leaderboard(wb.leaderboard(scored(**{f"s{i}": np.linspace(0, i / 90, 20) for i in range(90)})))
    with pytest.warns(wb.DataWarning, match=r"The first \d\d of 90 rows"):
        wb.save(figure, tmp_path / "tall.pdf")
    printed = compiled(r"\begin{figure}\noindent\includegraphics{tall.pdf}\caption{Tall.}\end{figure}")
    assert "of 90 rows are shown" in printed and "s89" in printed and "s3\n" not in printed


@pytest.mark.filterwarnings("ignore::workbench.DataWarning")
def test_panels_have_letters_one_legend_and_the_author_s_words(chrome, tool, tmp_path):
    figures = every_figure(3, 4)
    board = wb.plot.relabel(figures["leaderboard"], {"run_0": "BM25 <b>", "judge-0": "NIST"}, x="Quality")
    whole = wb.plot.panels([board, board, *list(figures.values())[:2]], titles=["One", "Two", "Three", "Four"])
    printed = tool("pdftotext", wb.save(whole, tmp_path / "panels.pdf", width="page"), "-")
    assert [printed.count(words) for words in ("NIST", "BM25 <b>", "Quality", "(a) One", "(d) Four")] == [1, 2, 2, 1, 1]
    assert len(fit_any(wb.plot.panels(list(figures.values())), 670, 10, 9999).data) == sum(
        len(f.data) for f in figures.values()
    )
    with pytest.raises(wb.InputError, match="would both be printed as"):
        wb.plot.relabel(figures["leaderboard"], {"run_0": "run_1"})


def test_a_long_word_stays_whole_in_a_wrapped_heading():
    names = ["trustworthiness", *(f"category {number}" for number in range(14))]
    latex = wb.table(pl.DataFrame({name: [1.0] for name in names}), caption="Scores.").latex(width="page")
    assert "Trustworthiness" in latex


def test_a_judge_over_one_narrow_column_keeps_its_words_whole():
    scores = pl.DataFrame(
        {"judge": ["reference", "claude"], "system": "a", "query_id": "1", "measure": "AP", "value": 0.5}
    )
    latex = wb.results_table(scores.with_columns(shared_pairs=0.7)).latex()
    assert all(word in latex for word in ("reference", "claude", "(shared", "pairs,"))
