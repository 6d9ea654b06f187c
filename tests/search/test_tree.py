import json

import polars as pl
from bs4 import BeautifulSoup

import workbench as wb
from tests.search.made_up import make_suite, query
from workbench.search import Found, Hit
from workbench.search.widget import explore_search


def part(tree, name):
    return dict(tree._screen.parts)[name]


def buttons(tree):
    return BeautifulSoup(part(tree, "tree"), "html.parser").find_all("button")


def click(tree, *names):
    for name in names:
        button = next(button for button in buttons(tree) if button.text.endswith(name))
        tree.choose(button["name"], button["value"])


def test_from_the_corpus_down_to_a_query_s_hits(write):
    tree = explore_search(wb.search.run(make_suite(write), versions=["v2", "v1"]))
    assert [button.text for button in buttons(tree)] == ["▾ trees.json", "▸ Wood"]
    click(tree, "Wood", "Trees", "trees")
    assert "tall elm tree" in part(tree, "passages") and "No hits." in part(tree, "passages")
    assert "▼ 1.000" in buttons(tree)[4].find_parent("tr").text and set(tree.selection["system"]) == {"v2"}
    tree.choose("fallen", True)
    assert [button.text for button in buttons(tree)] == ["▾ trees.json", "▾ Wood", "▾ Trees", "trees"]


def test_text_stays_text_and_long_lists_come_in_pages(write):
    class Marked:
        def search(self, asked, depth):
            return Found([Hit("<i>id", "<i>text")])

    path = write("r.json", json.dumps({"queries": [query(f"<i>{number}") for number in range(52)]}))
    tree = explore_search(wb.search.run(path, engine={"<i>v": Marked(), "broken": None}))
    click(tree, "▸ Unnamed", "▸ Unnamed", "2 more", "<i>51")
    assert part(tree, "passages").count("&lt;i&gt;") == 4 and "<i>" not in part(tree, "passages") + part(tree, "tree")
    assert "The search failed" in part(tree, "passages")


def test_the_tree_s_figure_has_the_rows_that_are_open(write):
    tree = explore_search(wb.search.run(make_suite(write), versions=["v2", "v1"]))
    above = tree.selection.filter(pl.col("query_group").is_null())
    assert {dots.name: list(dots.x) for dots in tree.figure.data} == {
        version: above.filter(system=version)["value"].to_list() for version in ("v2", "v1")
    }
    same = explore_search(wb.search.run(make_suite(write), versions=["v1"]))
    same.choose("fallen", True)
    assert not same.figure.data[0].x
