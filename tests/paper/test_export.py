"""Saved figures, as poppler and a browser read them."""

import os
import re
import struct
import subprocess
import sys
from xml.etree import ElementTree

import plotly.graph_objects as go
import pytest
from pytest import approx

import workbench as wb
from tests.made import scored
from tests.paper.gallery import every_figure
from workbench.paper.chrome import _browser, render
from workbench.paper.export import save_pictures

# The height of a line of Liberation Sans or Arial, over its size.
LINE = 1.117


@pytest.fixture
def figure():
    return wb.plot.leaderboard(wb.leaderboard(scored(bm25=[0.1, 0.3], dense=[0.9, 0.5])))


def check_pdf(file, tool, points):
    info = tool("pdfinfo", file)
    assert re.search(r"Pages:\s+1\n", info)
    assert float(re.search(r"Page size:\s+([\d.]+)", info)[1]) == approx(points, abs=1)
    fonts = tool("pdffonts", file).splitlines()[2:]
    assert fonts and all("Type 3" not in font and font.split()[-5] == "yes" for font in fonts)
    assert tool("pdfimages", "-list", file).splitlines()[2:] == []


def test_every_figure_is_vector_with_embedded_fonts(chrome, tool, tmp_path):
    for name, figure in every_figure(4, 6).items():
        check_pdf(wb.save(figure, tmp_path / f"{name}.pdf"), tool, 240.2)


@pytest.mark.parametrize(
    ("width", "points"),
    [
        ("page", 504.4),
        ("acl-column", 218.3),
        ("acl-page", 453.5),
        ("ieee-column", 251.1),
        ("ieee-page", 514.1),
        ("10cm", 283.5),
        (2.5, 180),
    ],
)
def test_size_and_text_are_true(width, points, figure, chrome, tool, tmp_path):
    file = wb.save(figure, tmp_path / "a.pdf", width=width, font_size=7)
    check_pdf(file, tool, points)
    words = re.findall(r'yMin="([\d.]+)" xMax="[\d.]+" yMax="([\d.]+)">(.*?)<', tool("pdftotext", "-bbox", file, "-"))
    assert {"bm25", "dense", "AP"} <= {word for *_, word in words}
    assert [(float(bottom) - float(top)) / LINE for top, bottom, _ in words] == approx([7] * len(words), abs=0.02)


def test_japanese_names_are_not_type_3(chrome, tool, tmp_path):
    if "IPAex" not in tool("fc-list") and not os.environ.get("CI"):
        pytest.skip("needs the IPAexGothic font")
    file = wb.save(wb.plot.leaderboard(wb.leaderboard(scored(日本語の検索=[0.1, 0.3]))), tmp_path / "a.pdf")
    check_pdf(file, tool, 240.2)
    assert "日本語の検索" in tool("pdftotext", file, "-")


def test_svg_and_png_know_their_size(figure, chrome, tmp_path):
    before = figure.to_json()
    assert 'width="3.0000in"' in wb.save(figure, tmp_path / "a.svg", width=3).read_text()[:300]
    png = wb.save(figure, tmp_path / "a.png", width=3, dpi=200).read_bytes()
    assert struct.unpack(">I", png[16:20]) == (600,) and png[37:45] == b"pHYs" + struct.pack(">I", 7874)
    assert figure.to_json() == before


def test_any_plotly_figure_and_a_users_changes_are_kept(figure, chrome, tool, tmp_path):
    figure.update_layout(xaxis_title="My own words", title="A title")
    assert {"own", "title"} <= set(tool("pdftotext", wb.save(figure, tmp_path / "a.pdf"), "-").split())
    check_pdf(wb.save(go.Figure(go.Bar(y=[1, 2])), tmp_path / "b.pdf"), tool, 240.2)


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("a.jpg", {}, "figure format"),
        ("a.pdf", {"width": "wide"}, "not a size"),
        ("a.pdf", {"width": 320}, "is inches"),
        ("a.pdf", {"font_size": 6}, "7 points"),
    ],
)
def test_bad_options(name, options, cause, figure, tmp_path):
    with pytest.raises(wb.InputError, match=cause):
        wb.save(figure, tmp_path / name, **options)


def test_without_chrome(project):
    def python(*arguments):
        environment = os.environ | {"BROWSER_PATH": str(project / "no-chrome")}
        return subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True)

    code = "import workbench as wb, plotly.graph_objects as go; wb.save(go.Figure(), 'a.pdf')"
    said = python("-c", code).stderr.rpartition("NoChromeError: ")[2]
    assert said.count("\n") == 1 and "plotly_get_chrome" in said and not (project / "a.pdf").exists()
    report = python("-m", "workbench", "report", "sample", "--output", "out")
    assert report.returncode == 0 and report.stderr.count("plotly_get_chrome") == 1
    assert {file.suffix for file in (project / "out/figures").iterdir()} == {".html", ".csv"}


def test_a_chrome_that_cannot_start_is_not_called_missing(write):
    chrome = write("chrome", "#!/bin/sh", "exit 1")
    chrome.chmod(0o755)
    code = "import workbench as wb, plotly.graph_objects as go; wb.save(go.Figure(), 'a.pdf')"
    environment = os.environ | {"BROWSER_PATH": str(chrome)}
    done = subprocess.run([sys.executable, "-c", code], env=environment, cwd=chrome.parent, capture_output=True)
    assert b"NoChromeError: Chrome is installed but cannot start" in done.stderr


def test_a_control_character_in_a_label_spoils_no_picture(chrome, tmp_path):
    odd = go.Figure(layout={"title": "elm\x0bfir"})
    assert "elm fir" in ElementTree.parse(wb.save(odd, tmp_path / "a.svg")).getroot().itertext()
    assert wb.save(odd, tmp_path / "a.png", dpi=30).read_bytes().startswith(b"\x89PNG")


def test_saving_goes_on_after_a_refused_figure_and_after_chrome_has_ended(chrome, figure, tmp_path):
    with pytest.raises(wb.InputError, match=r"should be pixel values\.$"):
        render({"data": [], "layout": {"width": 0, "height": -1}}, ["svg"])
    _browser().subprocess.terminate()
    _browser().subprocess.wait()
    assert "dense" in wb.save(figure, tmp_path / "a.svg").read_text("utf-8")


def test_a_note_on_one_of_many_figures_names_it(chrome, tmp_path):
    tall = wb.plot.leaderboard(wb.leaderboard(scored(**{f"s{i}": [0.1, i / 100] for i in range(80)}), resamples=0))
    with pytest.warns(wb.DataWarning, match="^ranks: This figure is too tall"):
        save_pictures(tall, tmp_path / "ranks")
