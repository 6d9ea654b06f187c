"""Notebook 06 as it runs with a real model's name."""

import json
from pathlib import Path

import nbformat
import pytest

import workbench as wb

NOTEBOOK = Path(__file__).parents[2] / "notebooks/06-llm-judge.ipynb"


@pytest.fixture
def run_all(project, server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    server.reply = lambda body: json.dumps({"grade": len(str(body)) % 4})
    first, *cells = (cell.source for cell in nbformat.read(NOTEBOOK, 4).cells if cell.cell_type == "code")

    def run(**parameters):
        names = {"display": lambda table: None}
        exec(first, names)
        exec("\n".join(cells), names := names | parameters)
        return names

    return run


def test_the_user_names_the_winner_and_only_a_whole_pool_is_saved(run_all, server, capsys):
    options = {"model": ["small", "large"], "price": (1, 1), "against": "sim-person-1", "save": True, "name": "mine"}
    names = run_all(**options)
    assert names["trials"].select("model", "against").unique().height == 2 and "final" not in names
    assert names["plan"]["calls"][0] == len(server.bodies) and "set winner to one of" in capsys.readouterr().out
    names = run_all(**options, winner="strict, large", budget=0.03)
    assert "Nothing is saved yet" in capsys.readouterr().out and "mine" not in wb.load("sample").judges
    names = run_all(**options, winner="strict, large")
    assert names["final"].select("prompt", "model", "prompts_tried").row(0) == ("strict", "large", 8)
    assert wb.load("sample").labels.filter(judge="mine").height == wb.pool(names["data"].runs).height
    assert wb.judge_setup(wb.load("sample"), "mine")["model"] == "large"
