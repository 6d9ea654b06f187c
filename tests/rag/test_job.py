"""From a table of answers to "is B better than A?", on the sample."""

import polars as pl
import pytest

import workbench as wb


@pytest.mark.parametrize("name", ["grounded", "relevant", "complete", "covered", "supported"])
def test_each_ready_criterion_can_be_judged(name, project):
    items = wb.load("sample-rag").items.head(2)
    labels = wb.judge(items, criteria=wb.rag.rubric(name), model="simulated", base_url=wb.simulated_llm())
    assert labels["criterion"].to_list() == [name] * 2 and labels["grade"].count() == 2


def test_the_board_goes_from_a_system_to_an_answer_and_its_reasons(project):
    board = wb.explore_leaderboard(wb.load("sample-rag"))
    for choice in (("criterion", "complete"), ("system", "v1"), ("topic", "q4")):
        board.choose(*choice)
    shown = dict(board.children[0].parts)["passages"]
    assert "The answer of v1" in shown and "sim-person" in shown and "contexts (3)" in shown
    answer = board.selection.filter(judge="sim-llm", criterion="complete").row(0, named=True)
    assert answer["output"] in shown and answer["reasoning"] in shown


def test_the_confusion_matrix_is_of_one_criterion(project):
    data = wb.load("sample-rag")
    explorer = wb.explore_confusion(data)
    for criterion in data.criteria:
        explorer.choose("criterion", criterion)
        explorer.choose("cell", "0.0 1.0")
        right = wb.confusion(data.labels, "sim-person", "sim-llm").filter(criterion=criterion, grade_a=0, grade_b=1)
        assert explorer.selection.height == right["count"][0]
        assert explorer.selection.select((pl.col("picked") == "chosen").all()).item()


def test_the_report_says_which_version_is_better(project):
    page = wb.report("sample-rag", "report", resamples=100).read_text("utf-8")
    assert "v2 beats v1 by" in page and "which may be chance" in page and "cannot be computed" not in page
    assert all((project / f"report/tables/{name}-means.csv").exists() for name in ("grounded", "relevant", "complete"))
