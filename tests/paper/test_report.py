import hashlib
import re
import subprocess
import sys

import pytest
from playwright.sync_api import expect

import workbench as wb
from workbench.messages import collect_notes
from workbench.project import init_project


def report(root, output):
    subprocess.run([sys.executable, "-m", "workbench", "report", "sample", "--output", output], cwd=root, check=True)
    return root / output


@pytest.fixture(scope="module")
def written(tmp_path_factory, browser):
    init_project(root := tmp_path_factory.mktemp("project"))
    return report(root, "out")


def test_the_page_works_offline_and_links_every_file(written, page):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((written / "index.html").as_uri())
    expect(page.locator(".js-plotly-plot .cartesianlayer")).to_have_count(len(list(written.glob("figures/*.pdf"))))
    assert [url for url in requests if not url.startswith("data:")] == [(written / "index.html").as_uri()]
    links = {link.get_attribute("href") for link in page.locator("p a, figcaption a").all()}
    assert links | {"index.html"} == {f.relative_to(written).as_posix() for f in written.rglob("*.*")}
    assert {f"figures/rank-shift.{end}" for end in ("pdf", "svg", "png", "csv")} <= links


def test_the_methods_quote_what_was_computed(written):
    sample, text = wb.load(written.parent / "data/sample"), (written / "methods.txt").read_text("utf-8")
    kappa = wb.agreement(sample.labels).filter(judge_a="author-model", judge_b="sim-llm-generous")["kappa"][0]
    assert f"{sample.labels.height:,} labels from 6 judges on 20 topics" in text and f"κ is {kappa:.3f}" in text
    inputs = (written / "inputs.sha256").read_bytes()
    assert "(seed 0)" in text and "author-model, is itself an LLM" in text and "Cohen’s κ (Cohen, 1960)" in text
    run = hashlib.sha256((written.parent / "data/sample/runs/bm25.txt").read_bytes()).hexdigest()
    assert f"{run}  runs/bm25.txt\n" in inputs.decode()


def test_its_latex_compiles(written, tool, tmp_path):
    parts = "".join(file.read_text("utf-8") for file in sorted(written.rglob("*.tex")))
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{parts}"
        r"\bibliographystyle{plain}\bibliography{methods}\end{document}",
        "utf-8",
    )
    (tmp_path / "methods.bib").write_bytes((written / "methods.bib").read_bytes())
    tool("pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex", cwd=tmp_path)
    assert "arning" not in tool("bibtex", "paper", cwd=tmp_path)
    tool("pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex", cwd=tmp_path)
    assert len(re.findall(r"Table \d", tool("pdftotext", tmp_path / "paper.pdf", "-"))) == 6
    assert (tmp_path / "paper.bbl").read_text().count(r"\bibitem") == parts.count(r"\cite{") == 7


def test_a_second_run_gives_the_same_tables_and_data(written):
    with collect_notes():
        again = wb.report(wb.load(written.parent / "data/sample"), written.parent / "again").parent
    files = [
        f.relative_to(written)
        for f in written.rglob("*.*")
        if f.suffix not in (".pdf", ".svg", ".png") and f.name != "index.html"
    ]
    assert [f for f in files if (written / f).read_bytes() != (again / f).read_bytes()] == []
    assert len(files) > 30


def test_on_a_phone_the_verdict_is_first_and_nothing_sticks_out(written, page):
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto((written / "index.html").as_uri())
    expect(page.get_by_text("is itself an LLM").first).to_be_in_viewport()
    expect(page.locator("figure img").first).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    page.get_by_role("link", name="Files and notes").click()
    expect(page.locator("#files")).to_be_in_viewport()


def test_a_papers_own_methods_are_not_replaced(write):
    mine = write("paper/methods.tex", "Mine.")
    with pytest.raises(wb.InputError, match="not of an earlier report"):
        wb.report("sample", mine.parent)
    assert mine.read_text() == "Mine.\n"


def test_what_an_earlier_report_left_is_named(write, chrome):
    folder, old = write("c/me.txt", "t1 0 elm 1").parent, write("out/figures/leaderboard.pdf", "old")
    with collect_notes() as notes:
        wb.report(folder, old.parents[1])
    assert "Not of this report, and left as they were: figures/leaderboard.pdf." in notes and old.exists()
